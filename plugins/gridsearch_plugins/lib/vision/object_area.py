"""The part of a query's view that shows the object."""

import cv2
import numpy as np

from gridsearch_core.plugin import Array

_REACH = 1.4  # of a feature's scale, to the sides of a square around it


class ObjectArea:
    def __init__(self, mask: Array) -> None:
        """`mask` has bytes: 1 on the object, and 0 elsewhere."""
        self.mask, self._sums, self._box = mask, np.asarray(cv2.integral(mask)), cv2.boundingRect(mask)

    def bounds(self, scale: float) -> tuple[float, float, float, float]:
        """No feature of up to this scale that touches the object lies outside this box."""
        (x, y, width, height), reach = self._box, _REACH * scale
        return x - reach, y - reach, x + width + reach, y + height + reach

    def touches(self, xy: Array, scale: Array) -> Array:
        """Whether each feature belongs to the object. The hole in a letter O is transparent, yet its feature does."""
        (x, y), reach, (height, width) = xy.astype(int).T, (_REACH * scale).astype(int), self.mask.shape
        left, right = (x - reach).clip(0, width), (x + reach + 1).clip(0, width)
        top, bottom = (y - reach).clip(0, height), (y + reach + 1).clip(0, height)
        sums = self._sums
        return np.asarray(sums[bottom, right] - sums[bottom, left] > sums[top, right] - sums[top, left])
