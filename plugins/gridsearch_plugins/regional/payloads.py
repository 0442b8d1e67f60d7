"""A quantizer's payloads alone, to be read picture by picture."""

import numpy as np

from gridsearch_core.plugin import Array, Codes, Grid, Points, RegionalFeature, Rows


class Payloads(RegionalFeature):
    """Each feature's payload under one term, so that a picture's lie side by side."""

    features: str

    def provides(self) -> set[str]:
        return {"payloads"}

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert codes is not None
        return Rows(np.zeros_like(codes.term), codes.feature, codes.payload)
