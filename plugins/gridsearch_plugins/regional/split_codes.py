"""A quantizer's codes in two fields: the words find pictures, and the payloads are then read picture by picture."""

import numpy as np

from gridsearch_core.plugin import Array, Codes, Grid, Points, RegionalFeature, Rows


class BareWords(RegionalFeature):
    """Each feature's word in its cell, without the payload."""

    features: str

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert codes is not None
        return Rows(codes.term, codes.feature)


class Payloads(RegionalFeature):
    """Each feature's payload under one term, so that a picture's lie side by side."""

    features: str

    def provides(self) -> set[str]:
        return {"payloads"}

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert codes is not None
        return Rows(np.zeros_like(codes.term), codes.feature, codes.payload)
