"""From a fit's inliers to evidence, and from evidence to a confidence that means the same in every search."""

from collections.abc import Set

import numpy as np

from gridsearch_core.plugin import Array, Box

from .fits import Fits, turns_of

MATCH = 0.5
# Among P pictures without the object, about (_CHANCE * P**_GROWTH / evidence) ** TAIL reach some evidence by accident.
# Measured on photographs, in collections of 1 to 1,766: docs/reference/confidence.md has the method.
_CHANCE, _GROWTH, TAIL = 3.2, 0.11, 4.0
_ACCIDENTS_AT_MATCH = 0.01
# Accidental fits take any angle and either polarity, while most true ones are upright and not inverted.
_TURNED, _SWAPPED = 0.75, 0.85
_SPREAD_POWER = 0.2
_RIM = 0.2  # of the outline, on each side: that leaves 36% of its area inside
_ENOUGH_INSIDE = 0.2  # of the inliers
# Where points lack a scale, an angle or both, any fit has this many more inliers for nothing. By the number lacking.
_FREE_INLIERS = (0, 1, 3)
_CROWD = 600  # matches in one picture double them: a wrong one lands within the tolerance once in about 200


def evidence_of(fits: Fits, outline: Box, lacks: Set[str] = frozenset()) -> tuple[Array, Array]:
    """The inliers' weight, less if they huddle in one part of the object, as those of one shared letter do.

    Also how much of that is proof. Inliers around the rim alone show the same frame or backdrop, not the same object.
    """
    count = np.maximum(fits.inliers.ravel(), 1)
    fit = np.repeat(np.arange(len(count)), fits.inliers.ravel())
    x, y = ((fits.all_pairs[:, :2] - outline[:2]) / [outline[2] - outline[0], outline[3] - outline[1]]).T
    mx, my, xx, xy, yy = (np.bincount(fit, values, len(count)) / count for values in (x, y, x * x, x * y, y * y))
    # 1 for inliers all over the outline, whose variance is 1/12 each way.
    spread = 12 * np.sqrt((xx - mx * mx + 1e-3) * (yy - my * my + 1e-3) - (xy - mx * my) ** 2)
    prior = _TURNED ** np.minimum(turns_of(fits.transform) / (np.pi / 2), 1) * _SWAPPED**fits.swapped
    evidence = fits.score * np.minimum(spread, 1).reshape(fits.score.shape) ** _SPREAD_POWER * prior
    if lacks:
        free = _FREE_INLIERS[len(lacks)] * (1 + fits.tried[:, None] / _CROWD)
        evidence *= np.maximum(fits.inliers - free, 0.5) / count.reshape(evidence.shape)
    inner = np.bincount(fit, np.maximum(abs(x - 0.5), abs(y - 0.5)) < 0.5 - _RIM, len(count)) / count
    return evidence, evidence * np.minimum(inner / _ENOUGH_INSIDE, 1).reshape(evidence.shape) ** 2


def chance_evidence(pictures: float) -> float:
    """What one picture a search reaches by accident."""
    return float(_CHANCE * pictures**_GROWTH)


def evidence_behind(confidence: Array) -> Array:
    """The inverse of `confidence_of`, in units of `chance_evidence`."""
    return np.asarray((confidence / (_ACCIDENTS_AT_MATCH * np.maximum(1 - confidence, 1e-9))) ** (1 / TAIL))


def confidence_of(evidence: Array, pictures: float) -> Array:
    """1 / (1 + 100 a), where a is the number of hits this good that a search for an absent object gives."""
    accidents = (chance_evidence(pictures) / np.maximum(evidence, 1e-3)) ** TAIL
    return np.asarray(1 / (1 + accidents / _ACCIDENTS_AT_MATCH))


def odds_of(confidence: Array) -> Array:
    """As logarithms."""
    return np.asarray(np.log((confidence + 1e-15) / (1 - confidence + 1e-15)))


def chance_of(odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30))))
