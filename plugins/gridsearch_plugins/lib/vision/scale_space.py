"""A Gaussian pyramid."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, load, splat, store

STEPS = 3  # levels an octave
LEVELS = STEPS + 3  # level k of an octave has a blur of 2 ** (k / STEPS) of that octave's pixels
_CAMERA_BLUR = 0.5
_SMALLEST_SIDE = 12


@dataclass(frozen=True)
class Pyramid:
    """Pixel (x, y) of octave n is pixel (x, y) * 2**n of the picture."""

    pixels: Array
    """Of all octaves in turn, and then `WIDTH` more, so that a kernel's last step along a row may overshoot it."""
    layout: Array
    """(octaves, 3): where each starts in `pixels`, its height and its width."""
    octaves: list[Array]
    """Each (levels, height, width), as views of `pixels`. Level 0 of every octave but the first is not filled."""

    @classmethod
    def of(cls, grey: Array) -> "Pyramid":
        layout, end, (height, width) = [], 0, grey.shape
        while min(height, width) >= _SMALLEST_SIDE:
            layout.append((end, height, width))
            end, height, width = end + LEVELS * height * width, (height + 1) // 2, (width + 1) // 2
        pixels, given = np.empty(end + WIDTH, np.float32), grey
        pixels[end:] = 0
        octaves: list[Array] = []
        for start, height, width in layout:
            area = height * width
            levels = pixels[start : start + LEVELS * area].reshape(LEVELS, height, width)
            # The picture itself waits in the level that is filled last.
            source, first = (1, 2) if octaves else (LEVELS - 1, 0)
            levels[source] = given
            for level in range(first, LEVELS):
                _blur(pixels, start + source * area, start + level * area, height, width, _weights(level))
                source = level
            octaves.append(levels)
            given = levels[1 + STEPS, ::2, ::2]
        return cls(pixels, np.array(layout, np.int64).reshape(-1, 3), octaves)

    def level_for(self, blur: Array) -> tuple[Array, Array]:
        """The octave and level whose blur, in the picture's pixels, is nearest."""
        step = np.rint(STEPS * np.log2(blur)).astype(np.int64).clip(0, STEPS * len(self.octaves) + 2)
        octave = ((step - 1) // STEPS).clip(0, len(self.octaves) - 1)
        return octave, step - STEPS * octave

    def placed(self, points: Array, blur: float) -> tuple[Array, Array]:
        """For rows that start with x, y and a scale: the level with `blur` times that scale, as a row like those of
        `layout`, and the three in its pixels."""
        octave, level = self.level_for(points[:, 2] * blur)
        planes = self.layout[octave]
        planes[:, 0] += level * planes[:, 1] * planes[:, 2]
        return planes, points[:, :3] * (0.5**octave).astype(np.float32)[:, None]


@cache
def _weights(level: int) -> Array:
    """Of the Gaussian that makes this level from the one before, from its centre outwards."""
    before = 2 ** ((level - 1) / STEPS) if level else _CAMERA_BLUR
    sigma = math.sqrt(4 ** (level / STEPS) - before**2)
    half = np.exp(-0.5 * (np.arange(math.ceil(3 * sigma) + 1) / sigma) ** 2)
    return np.asarray(half / (2 * half.sum() - 1), np.float32)


@kernel
def _blur(pixels: Array, source: int, target: int, height: int, width: int, weights: Array) -> None:
    """From one place in `pixels` to another. The edge repeats. Up to `WIDTH` values after the target are spoilt."""
    reach = len(weights) - 1
    row = np.zeros(width + 2 * reach + WIDTH, np.float32)
    for y in range(height):
        for x in range(0, width, WIDTH):
            total = splat(weights[0]) * load(pixels, source + y * width + x)
            for k in range(1, reach + 1):
                above, below = source + max(y - k, 0) * width, source + min(y + k, height - 1) * width
                total += splat(weights[k]) * (load(pixels, above + x) + load(pixels, below + x))
            store(row, reach + x, total)
        store(row, reach + width, splat(row[reach + width - 1]))
        for k in range(reach):
            row[k] = row[reach]
        for x in range(0, width, WIDTH):
            total = splat(weights[0]) * load(row, reach + x)
            for k in range(1, reach + 1):
                total += splat(weights[k]) * (load(row, reach + x - k) + load(row, reach + x + k))
            store(pixels, target + y * width + x, total)
