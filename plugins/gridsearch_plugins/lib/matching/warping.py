"""Affine warps of many small grey crops in one call. OpenCV spends more on setting up each than on its pixels."""

import math
from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Crop, kernel, starts_of

from ..floats import WIDTH, bilinear, larger, load, smaller, splat, store

_LEAST_BLUR, _MOST_AREA = 0.4, 100
_MOST_REACH = 12  # of the widest blur, which is twice its sigma
_COUNTING = np.arange(WIDTH, dtype=np.float32)


def warped(crops: Sequence[Crop], to_picture: Array, size: tuple[int, int]) -> Array:
    """(crops, height, width) bytes. `to_picture` is (crops, 2, 3), from a patch to its picture's working pixels.

    A crop that shrinks is blurred first, against aliasing. Beyond its rim, its last pixels go on.
    """
    boxes, shapes = np.array([crop.box for crop in crops]), np.array([crop.pixels.shape[::-1] for crop in crops])
    # Pixels are counted from the centre of the first, and boxes from its corner.
    to_crop = to_picture @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    to_crop[..., 2] -= boxes[:, :2]
    to_crop *= (shapes / (boxes[:, 2:] - boxes[:, :2]))[..., None]
    to_crop[..., 2] -= 0.5
    to_crop = np.fmin(np.fmax(to_crop, -1e9), 1e9).astype(np.float32)  # also in place of NaN
    areas = abs(to_crop[:, 0, 0] * to_crop[:, 1, 1] - to_crop[:, 0, 1] * to_crop[:, 1, 0])
    blurs = 0.55 * np.sqrt(np.clip(areas - 0.3, 0, _MOST_AREA))
    pixels = np.concatenate([*(crop.pixels for crop in crops), np.zeros(WIDTH, np.uint8)], axis=None)
    patches, (widest, highest) = np.empty((len(crops), size[1], size[0]), np.uint8), shapes.max(axis=0).tolist()
    _warp(pixels, starts_of(shapes.prod(axis=1)), shapes, to_crop, blurs, (highest + 1) * (widest + WIDTH), patches)
    return patches


@kernel
def _blur(pixels: Array, start: int, width: int, height: int, sigma: float, line: Array, out: Array) -> None:
    """Into rows that are `WIDTH` longer."""
    reach, weights = 0, np.empty(2 * _MOST_REACH + 1, np.float32)
    weights[0] = total = 1.0
    if sigma > _LEAST_BLUR:
        reach, total = int(2 * sigma + 0.5), 0.0
        for k in range(2 * reach + 1):
            weights[k] = math.exp(-0.5 * (k - reach) * (k - reach) / (sigma * sigma))
            total += weights[k]
    for y in range(height):
        for x in range(0, width, WIDTH):
            down = splat(0)
            for k in range(2 * reach + 1):
                down += splat(weights[k]) * load(pixels, start + min(max(y + k - reach, 0), height - 1) * width + x)
            store(line, reach + x, down)
        for k in range(reach):
            line[k], line[reach + width + k] = line[reach], line[reach + width - 1]
        for x in range(0, width, WIDTH):
            across = splat(0)
            for k in range(2 * reach + 1):
                across += splat(weights[k]) * load(line, x + k)
            store(out, y * (width + WIDTH) + x, across * splat(1 / (total * total)))


@kernel
def _warp(pixels: Array, starts: Array, shapes: Array, to_crop: Array, blurs: Array, room: int, patches: Array) -> None:
    count, rows, columns = patches.shape
    blurred, line = np.zeros(room, np.float32), np.zeros(room + columns + 2 * _MOST_REACH, np.float32)
    zero, counting = splat(0), load(_COUNTING, 0)
    for n in range(count):
        width, height = shapes[n, 0], shapes[n, 1]
        _blur(pixels, starts[n], width, height, blurs[n], line, blurred)
        right, bottom, step_x, step_y = (
            splat(width - 1),
            splat(height - 1),
            splat(to_crop[n, 0, 0]),
            splat(to_crop[n, 1, 0]),
        )
        for row in range(rows):
            first_x, first_y = (
                splat(to_crop[n, 0, 1] * row + to_crop[n, 0, 2]),
                splat(to_crop[n, 1, 1] * row + to_crop[n, 1, 2]),
            )
            for k in range(0, columns, WIDTH):
                x = smaller(larger(first_x + step_x * (counting + splat(k)), zero), right)
                y = smaller(larger(first_y + step_y * (counting + splat(k)), zero), bottom)
                store(line, k, bilinear(blurred, 0, width + WIDTH, x, y) + splat(0.5))
            for k in range(columns):
                patches[n, row, k] = np.int32(line[k])
