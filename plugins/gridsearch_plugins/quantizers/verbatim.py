"""No quantization, for descriptors of which a picture has one or a few."""

import numpy as np

from gridsearch_core.plugin import Array, Codes, Model, Quantizer


class Verbatim(Quantizer):
    """Stores each vector as it is, all under one term."""

    def provides(self) -> set[str]:
        return {"decoding"}

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        return Codes(np.zeros(len(vectors), np.int64), payload=vectors)

    def decode(self, codes: Codes, model: Model) -> Array:
        assert codes.payload is not None
        return codes.payload
