"""The two weak spatial checks: one shift, and one change of scale. Points are complex numbers here."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Points

from .spatial_check import PairCheck


class ShiftConsistency(PairCheck):
    """Counts the matches that move by one shift, so it does not find turned objects.

    A query is rescaled before it is described, so the shift is taken at the zoom of the match that proposes it.
    """

    def fit(self, query: Points, stored: Points, size: float) -> tuple[Array, Array]:
        here, there = _complex(query), _complex(stored)
        zoom = (stored.scale / query.scale)[: self.hypotheses, None]
        errors = abs(_spans(there, len(zoom)) - zoom * _spans(here, len(zoom)))
        agreeing = errors < self.tolerance * size * zoom
        best = int(agreeing.sum(axis=1).argmax())
        inliers = agreeing[best]
        return _transform(zoom[best, 0], here[inliers], there[inliers]), inliers


class ScaleConsistency(PairCheck):
    """Counts the matches whose sizes, and distances from a proposing match, change by one ratio, at any angle."""

    ratio: float = pydantic.Field(1.3, gt=1, le=100)
    """By how much an inlier's own change of size may differ."""

    def fit(self, query: Points, stored: Points, size: float) -> tuple[Array, Array]:
        here, there, zooms = _complex(query), _complex(stored), stored.scale / query.scale
        zoom = zooms[: self.hypotheses, None]
        before, after = _spans(here, len(zoom)), _spans(there, len(zoom))
        agreeing = abs(abs(after) - zoom * abs(before)) < self.tolerance * size * zoom
        agreeing &= (zooms < zoom * self.ratio) & (zoom < zooms * self.ratio)
        best = int(agreeing.sum(axis=1).argmax())
        inliers = agreeing[best]
        # The check leaves the angle open, so the transform takes the one by which most spans turn.
        apart = inliers & (before[best] != 0)
        turn = np.angle(_median(after[best, apart] / before[best, apart])) if apart.any() else 0
        return _transform(np.median(zooms[inliers]) * np.exp(1j * turn), here[inliers], there[inliers]), inliers


def _complex(points: Points) -> Array:
    return np.asarray(points.xy[:, 0] + 1j * points.xy[:, 1])


def _spans(points: Array, count: int) -> Array:
    """From each of the first `count` points to all."""
    return np.asarray(points - points[:count, None])


def _median(numbers: Array) -> complex:
    return complex(*np.median([numbers.real, numbers.imag], axis=1))


def _transform(factor: complex, here: Array, there: Array) -> Array:
    shift = _median(there - factor * here)
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]])
