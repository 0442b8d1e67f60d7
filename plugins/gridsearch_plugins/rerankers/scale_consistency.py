"""The weak spatial check of one change of scale."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Points

from ..lib.geometry.complex_points import as_complex, complex_median, similarity, spans
from ..lib.geometry.spatial_check import PairCheck


class ScaleConsistency(PairCheck):
    """Counts the matches whose sizes, and distances from a proposing match, change by one ratio, at any angle."""

    ratio: float = pydantic.Field(1.3, gt=1, le=100)
    """By how much an inlier's own change of size may differ."""

    def needs(self) -> set[str]:
        return super().needs() | {"scale"}

    def fit(self, query: Points, stored: Points, size: float) -> tuple[Array, Array]:
        here, there, zooms = as_complex(query), as_complex(stored), stored.scale / query.scale
        zoom = zooms[: self.hypotheses, None]
        before, after = spans(here, len(zoom)), spans(there, len(zoom))
        agreeing = abs(abs(after) - zoom * abs(before)) < self.tolerance * size * zoom
        agreeing &= (zooms < zoom * self.ratio) & (zoom < zooms * self.ratio)
        best = int(agreeing.sum(axis=1).argmax())
        inliers = agreeing[best]
        # The check leaves the angle open, so the transform takes the one by which most spans turn.
        apart = inliers & (before[best] != 0)
        turn = np.angle(complex_median(after[best, apart] / before[best, apart])) if apart.any() else 0
        return similarity(np.median(zooms[inliers]) * np.exp(1j * turn), here[inliers], there[inliers]), inliers
