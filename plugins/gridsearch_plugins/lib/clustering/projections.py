"""The linear algebra that the hash functions share."""

import numpy as np

from gridsearch_core.plugin import Array, Model, PluginError

from .products import project


def product(left: Array, right: Array) -> Array:
    """`left @ right` in float32, on the calling thread."""
    if spare := -len(right) % 4:
        left, right = np.pad(left, ((0, 0), (0, spare))), np.pad(right, ((0, spare), (0, 0)))
    return project(np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32))


def covariance(left: Array, right: Array) -> Array:
    """The mean of the rows' outer products, made symmetric."""
    total = product(left.T, right).astype(float)
    return np.asarray((total + total.T) / (2 * max(1, len(left))))


def top_eigenvectors(matrix: Array, count: int) -> Array:
    """As columns, from the largest eigenvalue down."""
    return np.linalg.eigh(matrix)[1][:, : -count - 1 : -1]


def require_dimensions(sample: Array, bits: int) -> None:
    if bits > sample.shape[1]:
        raise PluginError(f"Vectors of {sample.shape[1]} numbers give at most as many learned bits, not {bits}.")


def cut_at_medians(sample: Array, directions: Array) -> Model:
    """So that each bit is as often 0 as 1."""
    return {"directions": directions.astype(np.float32, "C"), "cuts": np.median(product(sample, directions), axis=0)}
