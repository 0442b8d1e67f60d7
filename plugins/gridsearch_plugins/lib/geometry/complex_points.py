"""Points as complex numbers, where a turn and a zoom are one factor."""

import numpy as np

from gridsearch_core.plugin import Array, Points


def as_complex(points: Points) -> Array:
    return np.asarray(points.xy[:, 0] + 1j * points.xy[:, 1])


def spans(points: Array, count: int) -> Array:
    """From each of the first `count` points to all."""
    return np.asarray(points - points[:count, None])


def complex_median(numbers: Array) -> complex:
    return complex(*np.median([numbers.real, numbers.imag], axis=1))


def similarity(factor: complex, here: Array, there: Array) -> Array:
    shift = complex_median(there - factor * here)
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]])
