"""How much the hits of one example resemble it, and one another."""

from typing import NamedTuple

import numpy as np

from gridsearch_core.plugin import Array

from .copies import placings_of
from .sightings import Sightings

_MOST_WITNESSES = 200
_IDENTICAL = 0.999  # a hit learns nothing from itself, or from a copy of its picture
_SAME_SHAPE, _SAME_PLACE = 0.005, 0.5  # in the log of a picture's aspect, and as intersection over union


class Cosines(NamedTuple):
    direct: Array
    """(hits,): with the example."""
    mutual: Array
    """(hits, witnesses), and 0 between identical ones."""


class Likenesses:
    """Hits are compared with the best witnesses only, so that time and memory grow no faster than their number."""

    def __init__(self, seen: Sightings) -> None:
        self.witnesses = np.flatnonzero(seen.is_witness)[:_MOST_WITNESSES]
        self._descriptors, self._columns = seen.descriptors, np.append(0, 1 + self.witnesses)
        self._products = seen.descriptors @ seen.descriptors[self._columns].T
        self._squares = np.vecdot(seen.descriptors, seen.descriptors)
        self.plain = self._products[1:, 0]
        """The cosine of each with the example, with nothing taken off."""
        self.is_other_shot = ~of_one_shot(seen.marks, seen.marks[self.witnesses])
        """(hits, witnesses)."""

    def without(self, weights: Array) -> Cosines:
        """Once the sum of the hits' descriptors, with these weights, is taken off every descriptor."""
        shared = weights.astype(np.float32) @ self._descriptors[1:]
        # (a - s)·(b - s) = a·b - (a·s - s·s / 2) - (b·s - s·s / 2)
        loss = self._descriptors @ shared - shared @ shared / 2
        scale = 1 / np.sqrt(np.maximum(self._squares - 2 * loss, np.float32(1e-6)))
        cosines = (self._products - loss[:, None] - loss[self._columns]) * scale[:, None] * scale[self._columns]
        return Cosines(cosines[1:, 0], cosines[1:, 1:] * (self._products[1:, 1:] < _IDENTICAL))


def best_two(likenesses: Array, least: Array) -> Array:
    """The mean of the two highest in each row, where `least` stands in for any that is lower or missing."""
    return np.asarray(np.sort(np.column_stack([likenesses, least, least]), axis=1)[:, -2:].mean(axis=1))


def of_one_shot(ours: Array, theirs: Array) -> Array:
    """By their marks: whether two hits are at much the same place in pictures of one shape, as a video's frames are."""
    left, top, right, bottom, aspect = placings_of(ours).T[..., None]
    x0, y0, x1, y1, other = placings_of(theirs).T
    across, down = np.minimum(right, x1) - np.maximum(left, x0), np.minimum(bottom, y1) - np.maximum(top, y0)
    shared = np.maximum(across, 0) * np.maximum(down, 0)
    union = (right - left) * (bottom - top) + (x1 - x0) * (y1 - y0) - shared
    return np.asarray((shared > _SAME_PLACE * union) & (abs(aspect - other) < _SAME_SHAPE))
