"""The weak spatial check of one shift."""

from gridsearch_core.plugin import Array, Points

from ..lib.geometry.complex_points import as_complex, similarity, spans
from ..lib.geometry.spatial_check import PairCheck


class ShiftConsistency(PairCheck):
    """Counts the matches that move by one shift, so it does not find turned objects.

    A query is rescaled before it is described, so the shift is taken at the zoom of the match that proposes it.
    """

    def needs(self) -> set[str]:
        return super().needs() | {"scale"}

    def fit(self, query: Points, stored: Points, size: float) -> tuple[Array, Array]:
        here, there = as_complex(query), as_complex(stored)
        zoom = (stored.scale / query.scale)[: self.hypotheses, None]
        errors = abs(spans(there, len(zoom)) - zoom * spans(here, len(zoom)))
        agreeing = errors < self.tolerance * size * zoom
        best = int(agreeing.sum(axis=1).argmax())
        inliers = agreeing[best]
        return similarity(zoom[best, 0], here[inliers], there[inliers]), inliers
