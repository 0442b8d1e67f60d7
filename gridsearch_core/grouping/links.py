"""What two pictures share. Pictures are numbers of one view, and boxes are in their working pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.boxes import area, intersection
from ..base.results import Box

Places = dict[int, Box]
"""A group: the box in each of its pictures."""

ALIKE = 0.55
"""Pictures are views of one thing if this much of each overlaps the other. It is above a half, so that no picture is
a view of two things that lie side by side in it."""
SAME_PLACE = 0.5
"""Two boxes are of one thing if they have this much in `common`."""
# Evenly over the unit square, to measure how much of a picture lies in another.
_LATTICE = (np.mgrid[:16, :16].reshape(2, -1).T + 0.5) / 16
_STRAYS = 0.03  # of matched points on each side, which lie off the object
_BEYOND_POINTS = 0.08  # of their extent: an object reaches a little past its outermost points


class End(NamedTuple):
    picture: int
    box: Box
    """What is shared."""
    overlap: float
    """The share of the picture that falls inside the other, when one is laid on the other."""


class Link(NamedTuple):
    """A match between two pictures."""

    source: End
    target: End
    strength: int
    """The number of matched points."""
    confidence: float = 1.0
    is_copy: bool = False
    """Whether the pictures are the same all over."""
    is_backed: bool = True
    """False if like parts, such as rows of windows, could account for it."""

    @property
    def is_alike(self) -> bool:
        return min(self.source.overlap, self.target.overlap) >= ALIKE


def moved(points: Array, transform: Array) -> Array:
    there = points @ transform[:, :2].T + transform[:, 2]
    return np.asarray(there[:, :2] / np.maximum(there[:, 2:], 1e-9))


def carried(box: Box, transform: Array, size: Array) -> Box:
    """The box round what becomes of `box`, cut to a picture of this size."""
    x0, y0, x1, y1 = box
    corners = moved(np.array([[x0, y0], [x1, y0], [x0, y1], [x1, y1]], float), transform)
    return cut(corners.min(axis=0), corners.max(axis=0), size)


def extent(points: Array, size: Array) -> Box:
    """Of the object on which these points lie."""
    low, high = np.quantile(points, [_STRAYS, 1 - _STRAYS], axis=0)
    return cut(low - _BEYOND_POINTS * (high - low), high + _BEYOND_POINTS * (high - low), size)


def rescaled(box: Box, size: Sequence[int] | Array, new_size: Sequence[int] | Array) -> Box:
    x, y = float(new_size[0] / size[0]), float(new_size[1] / size[1])
    return box[0] * x, box[1] * y, box[2] * x, box[3] * y


def whole(size: Array) -> Box:
    return 0.0, 0.0, float(size[0]), float(size[1])


def overlap_under(transform: Array, size: Array, other_size: Array) -> float:
    there = moved(_LATTICE * size, transform)
    return float(((there >= 0) & (there <= other_size)).all(axis=1).mean())


def covered(one: Box, other: Box) -> float:
    """The share of the first box that lies in the second."""
    return area(intersection(one, other)) / max(area(one), 1e-9)


def common(one: Box, other: Box) -> float:
    """The share of the smaller box that lies in the larger."""
    return max(covered(one, other), covered(other, one))


def overlaps(boxes: Array) -> Array:
    """The intersection over the union of each two."""
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    both = sides.clip(0).prod(axis=-1)
    return np.asarray(both / np.maximum(both.diagonal() + both.diagonal()[:, None] - both, 1e-9))


def cut(low: Sequence[float] | Array, high: Sequence[float] | Array, size: Array) -> Box:
    (x0, y0), (x1, y1) = np.clip(np.array([low, high], float), 0, size).tolist()
    return x0, y0, x1, y1
