"""A model's vectors as features."""

import numpy as np

from gridsearch_core.plugin import Array, Features, Points

_FLAT = 2  # grey levels


def is_flat(pixels: Array) -> bool:
    """A model would describe such a query too, and find every flat wall."""
    return bool(max(np.ptp(pixels[..., channel]) for channel in range(3)) <= _FLAT)


def as_directions(vectors: Array) -> Array:
    """Only a vector's direction counts, so each is scaled to fill a byte."""
    return np.asarray(np.rint(127 * vectors / abs(vectors).max(axis=1, keepdims=True)).astype(np.int8))


def grid_features(tokens: Array, size: Array) -> Features:
    """Row by row, for a grid of (rows, columns, d) that is stretched over a picture of this width and height."""
    rows, columns, length = tokens.shape
    side = size / (columns, rows)
    xy = (np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).reshape(-1, 2) + 0.5) * side
    points = Points(xy.astype(np.float32), np.full(len(xy), side.max() / 2, np.float32), np.zeros(len(xy), np.float32))
    return Features(points, as_directions(tokens.reshape(-1, length)))
