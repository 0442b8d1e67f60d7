"""Measuring boxes."""

from .results import Box


def area(box: Box) -> float:
    """0 for one that is inside out, as the `intersection` of two boxes that lie apart is."""
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def intersection(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
