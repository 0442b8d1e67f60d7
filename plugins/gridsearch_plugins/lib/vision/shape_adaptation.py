"""Affine shape adaptation (Baumberg, 2000; Mikolajczyk and Schmid, 2004), and patches seen through a shape."""

import math

import numpy as np

from gridsearch_core.plugin import Array, kernel

_SIDE = 19
_WINDOW = np.exp(-0.5 * np.sum(np.square(np.indices((_SIDE, _SIDE)) - _SIDE // 2), axis=0) / (_SIDE / 5) ** 2).astype(
    "f4"
)
_ITERATIONS = 12
_ROUND_ENOUGH = 0.9  # the smaller second moment, as a share of the larger


@kernel
def _warp(image: Array, x: float, y: float, step: float, shape: Array, patch: Array) -> None:
    """Bilinear: patch[v, u] is the image at (x, y) + step * shape @ (u, v), counted from the patch's centre."""
    f, one, side, (height, width) = np.float32, np.uint64(1), len(patch), image.shape
    a, b, c, d = f(step * shape[0, 0]), f(step * shape[0, 1]), f(step * shape[1, 0]), f(step * shape[1, 1])
    middle, right, bottom = f((side - 1) / 2), f(width - 1.001), f(height - 1.001)
    for row in range(side):
        x0, y0 = f(x) - middle * a + (f(row) - middle) * b, f(y) - middle * c + (f(row) - middle) * d
        for i in range(side):
            u, v = min(max(x0 + f(i) * a, f(0)), right), min(max(y0 + f(i) * c, f(0)), bottom)
            left, top = np.uint64(np.int32(u)), np.uint64(np.int32(v))
            across, down = u - np.floor(u), v - np.floor(v)
            upper = image[top, left] + across * (image[top, left + one] - image[top, left])
            lower = image[top + one, left] + across * (image[top + one, left + one] - image[top + one, left])
            patch[row, i] = upper + down * (lower - upper)


@kernel
def warped_patches(levels: Array, level: Array, xy: Array, step: Array, shape: Array, side: int) -> Array:
    patches = np.empty((len(xy), side, side), np.float32)
    for n in range(len(xy)):
        _warp(levels[level[n]], xy[n, 0], xy[n, 1], np.float64(step[n]), shape[n], patches[n])
    return patches


@kernel
def _second_moments(patch: Array) -> tuple[float, float, float]:
    xx = xy = yy = np.float32(0)
    for row in range(_SIDE):
        for i in range(_SIDE):
            dx, dy = patch[row + 1, i + 2] - patch[row + 1, i], patch[row + 2, i + 1] - patch[row, i + 1]
            weight = _WINDOW[row, i]
            xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
    return float(xx), float(xy), float(yy)


@kernel
def adapted_shapes(levels: Array, level: Array, xy: Array, radius: Array, max_elongation: float) -> Array:
    """(n, 2, 2): the symmetric stretch of determinant 1 through which the gradients around each point are alike in
    all directions. NaN where there is none, as on an edge."""
    shapes = np.full((len(xy), 2, 2), np.nan, np.float32)
    patch, shape = np.empty((_SIDE + 2, _SIDE + 2), np.float32), np.empty((2, 2), np.float32)
    for n in range(len(xy)):
        a, b, c = 1.0, 0.0, 1.0  # the shape S is [[a, b], [b, c]]
        for _ in range(_ITERATIONS):
            shape[0, 0], shape[0, 1], shape[1, 0], shape[1, 1] = a, b, b, c
            _warp(levels[level[n]], xy[n, 0], xy[n, 1], 2.0 * radius[n] / _SIDE, shape, patch)
            xx, mixed, yy = _second_moments(patch)
            det = np.float64(xx) * yy - np.float64(mixed) * mixed
            if det <= 0:
                break
            if 4 * det / (xx + yy) ** 2 >= 4 * _ROUND_ENOUGH / (1 + _ROUND_ENOUGH) ** 2:
                shapes[n] = shape
                break
            # With second moments M, the next shape is the root of E = S M⁻¹ S, scaled to determinant 1.
            root = math.sqrt(det)
            p = (a * a * yy - 2 * a * b * mixed + b * b * xx) / root
            q = (a * b * yy - (a * c + b * b) * mixed + b * c * xx) / root
            r = (b * b * yy - 2 * b * c * mixed + c * c * xx) / root
            if p + r > max_elongation + 1 / max_elongation:  # E's eigenvalues are the elongation and its inverse
                break
            norm = math.sqrt(p + r + 2)
            a, b, c = (p + 1) / norm, q / norm, (r + 1) / norm
    return shapes
