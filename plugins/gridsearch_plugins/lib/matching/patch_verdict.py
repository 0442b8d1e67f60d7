"""One box and one confidence from what keypoints and patches each say about a picture.

A strength is evidence in units of what one picture a search reaches by accident.
"""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Candidate

from ..geometry.confidence import chance_evidence

# A similarity is evidence as far as it is above all three of: a floor, the shortlist's middle with a margin, and what
# the verified matches reach less a margin. The last keeps out look-alikes. docs/reference/confidence.md has the method.
FLOOR, _ABOVE_MIDDLE, _BELOW_MATCHES = 0.33, 0.1, 0.2
_STRENGTH_PER_SIMILARITY = 7.5
_CALIBRATED_PICTURES = 1766

_WORTHLESS, _TRUSTED = 0.3, 1.5  # strengths of a fit. Between them its place counts only if the patches agree.
_SAME_PLACE, _SAME_BOX = 0.05, 0.25  # intersection over union
_PULL, _EXACT = 0.4, 10.0  # the patches' share in a box, and the fit's strength at which that has fallen to half


def patch_strength(similarity: Array, matched: Array, middle: float, against: Array, pictures: int) -> Array:
    """`against` is the similarity to negative examples, and `pictures` the size of the collection."""
    base = max(FLOOR, middle + _ABOVE_MIDDLE, np.median(similarity[matched]) - _BELOW_MATCHES if matched.any() else 0)
    rate = _STRENGTH_PER_SIMILARITY * min(1, chance_evidence(_CALIBRATED_PICTURES) / chance_evidence(pictures))
    return np.asarray(rate * np.maximum(similarity - np.maximum(base, against), 0))


def reconciled(
    fits: Sequence[Candidate | None], fit_strength: Array, boxes: Array, strength: Array, sizes: Array
) -> tuple[Array, Array, Array]:
    """Each picture's box, the strength of the evidence for that place, and whether its fit is part of it.

    A fit to few keypoints has a doubtful extent, and patches are coarse, so where they agree the box is a mean.
    """
    fitted = np.array([fit.box if fit and fit.transform is not None else (0, 0, 0, 0) for fit in fits], float)
    fitted = fitted.clip(0, np.tile(sizes, 2))
    shared = (np.minimum(boxes[:, 2:], fitted[:, 2:]) - np.maximum(boxes[:, :2], fitted[:, :2])).clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (fitted[:, 2:] - fitted[:, :2]).prod(axis=1)
    overlap = shared / (areas - shared)
    agree = (overlap > _SAME_PLACE) & (fit_strength > _WORTHLESS)
    stays = agree | (fit_strength >= _TRUSTED)
    pull = np.where(stays, (overlap > _SAME_BOX) * _PULL / (1 + (fit_strength / _EXACT) ** 2), 1)
    pull[~fitted.any(axis=1)] = 1
    return fitted + pull[:, None] * (boxes - fitted), stays * fit_strength + (agree | ~stays) * strength, stays
