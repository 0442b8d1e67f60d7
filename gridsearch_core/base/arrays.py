"""Helpers for ragged arrays: runs of rows laid end to end, with the start of each run."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def starts_of(lengths: ArrayLike) -> Array:
    """Where runs of these lengths start when laid end to end, and then where the last one stops."""
    lengths = np.asarray(lengths)
    starts = np.zeros(lengths.size + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def ranges(starts: Array, stops: Array) -> Array:
    """`arange(start, stop)` for each pair, laid end to end."""
    starts = starts.astype(np.int64, copy=False)
    lengths = stops.astype(np.int64, copy=False) - starts
    offsets = starts_of(lengths)
    return np.asarray(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths))


def narrowest(counts: Array) -> Array:
    """Non-negative integers in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)
