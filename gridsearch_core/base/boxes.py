"""Measuring boxes, and carrying them by a transform."""

import numpy as np

from .arrays import Array
from .results import Box, Transform


def area(box: Box) -> float:
    """0 for one that is inside out, as the `intersection` of two boxes that lie apart is."""
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def intersection(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def corners_of(box: Box) -> Array:
    """(4, 2), clockwise from the top left."""
    x0, y0, x1, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)


def transformed(points: Array, transform: Transform | Array) -> Array:
    carried = np.column_stack([points, np.ones(len(points))]) @ np.transpose(transform)
    return np.asarray(carried[:, :2] / carried[:, 2:])
