"""A model's vectors as features."""

import cv2
import numpy as np

from gridsearch_core.plugin import Array, Features, Points

_FLAT, _EDGE = 2, 10  # grey levels
_PATCH = 8  # pixels, at which edges are looked for


def is_flat(pixels: Array) -> bool:
    """A model would describe such a query too, and find every flat wall."""
    return bool(max(np.ptp(pixels[..., channel]) for channel in range(3)) <= _FLAT)


def are_blank(pixels: Array, rows: int, columns: int) -> Array:
    """(rows, columns) bool: the patches that have no edge in or beside them.

    A transformer uses those as spare room for what it has seen elsewhere, so an object would be found in them.
    """
    small = cv2.resize(pixels, (columns * _PATCH, rows * _PATCH), interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.asarray(steps.reshape(rows, _PATCH, columns, -1).max(axis=(1, 3)) < _EDGE)


def as_directions(vectors: Array) -> Array:
    """Only a vector's direction counts, so each is scaled to fill a byte."""
    return np.asarray(np.rint(127 * vectors / abs(vectors).max(axis=1, keepdims=True).clip(1e-20)).astype(np.int8))


def grid_features(tokens: Array, size: Array) -> Features:
    """Row by row, for a grid of (rows, columns, d) that is stretched over a picture of this width and height."""
    rows, columns, length = tokens.shape
    side = size / (columns, rows)
    xy = (np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).reshape(-1, 2) + 0.5) * side
    points = Points(xy.astype(np.float32), np.full(len(xy), side.max() / 2, np.float32), np.zeros(len(xy), np.float32))
    return Features(points, as_directions(tokens.reshape(-1, length)))
