"""Descriptors kept whole, for nearest-neighbour matching with no quantization error in the distances."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model, PostingLists, kernel

from ..lib.clustering.kmeans import to_bytes
from ..lib.simd import centred_dot, width_of
from .hkm import HierarchicalKMeans


class RawDescriptors(HierarchicalKMeans):
    """Stores each descriptor under its word. Distances are exact, but only the probed words are searched."""

    query_words: int = Field(16, ge=1, le=256)
    """The nearest words that each query feature is looked up in."""
    signature_bits: Literal[0] = 0

    def provides(self) -> set[str]:
        return {"distances", "decoding"}

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        codes, points = super().encode(vectors, model, is_query), to_bytes(vectors, model["range"])
        return replace(codes, payload=points if codes.feature is None else points[codes.feature])

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        assert lists.payload is not None
        return _squared_distances(payload, lists.starts, lists.stops, lists.payload, width_of(payload.shape[1]))

    def decode(self, codes: Codes, model: Model) -> Array:
        assert codes.payload is not None
        low, step = model["range"]
        return np.asarray(codes.payload[:, : self.dimensions(model)] * step + low)


@kernel
def _squared_distances(query: Array, starts: Array, stops: Array, stored: Array, width: tuple[int, ...]) -> Array:
    out = np.empty((stops - starts).sum(), np.float32)
    at = 0
    for i in range(len(starts)):
        own = centred_dot(query, i, query, i, width)
        for j in range(starts[i], stops[i]):
            # |q - s|² = (q - 128)·(q - s) + (s - 128)·(s - q)
            theirs = centred_dot(stored, j, stored, j, width) - centred_dot(stored, j, query, i, width)
            out[at] = own - centred_dot(query, i, stored, j, width) + theirs
            at += 1
    return out
