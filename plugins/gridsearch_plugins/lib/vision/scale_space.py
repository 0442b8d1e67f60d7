"""A Gaussian pyramid, and the peaks of the Hessian in it (Lindeberg, 1998)."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gridsearch_core.plugin import Array, kernel

STEPS = 3  # levels an octave
_CAMERA_BLUR = 0.5
_SMALLEST_SIDE = 12
# The response is det(H) + this * trace(H)². The determinant finds round blobs, and the trace strokes and corners.
_TRACE = np.float32(0.3)
_LEVELS = STEPS + 3  # level k of an octave has a blur of 2 ** (k / STEPS) of that octave's pixels


@dataclass(frozen=True)
class Pyramid:
    """Pixel (x, y) of octave n is pixel (x, y) * 2**n of the picture."""

    octaves: list[Array]
    """Each (levels, height, width). Level 0 of every octave but the first is not filled."""

    @classmethod
    def of(cls, grey: Array) -> "Pyramid":
        octaves: list[Array] = []
        start, blur, first = grey.astype(np.float32), _CAMERA_BLUR, 0
        while min(start.shape) >= _SMALLEST_SIDE:
            levels = np.empty((_LEVELS, *start.shape), np.float32)
            for level in range(first, _LEVELS):
                wanted = 2 ** (level / STEPS)
                if octaves and level == first:
                    levels[level] = start
                else:
                    more = math.sqrt(wanted**2 - blur**2)
                    taps = 2 * math.ceil(3 * more) + 1
                    cv2.GaussianBlur(start, (taps, taps), more, dst=levels[level], borderType=cv2.BORDER_REPLICATE)
                start, blur = levels[level], wanted
            octaves.append(levels)
            start, first = levels[1 + STEPS, ::2, ::2], 1
        return cls(octaves)

    def peaks(self, threshold: float) -> Array:
        """(n, 5): x, y and sigma in the picture's pixels, the contrast in grey values, and the Laplacian."""
        found = [np.zeros((0, 5), np.float32)]
        for number, levels in enumerate(self.octaves):
            first = min(number, 1)
            peaks = _peaks(levels[first:], first, np.float32(threshold**2))
            peaks[:, :3] *= 2**number
            found.append(peaks)
        return np.concatenate(found)

    def level_for(self, blur: Array) -> tuple[Array, Array]:
        """The octave and level whose blur, in the picture's pixels, is nearest."""
        step = np.rint(STEPS * np.log2(blur)).astype(np.int64).clip(0, STEPS * len(self.octaves) + 2)
        octave = ((step - 1) // STEPS).clip(0, len(self.octaves) - 1)
        return octave, step - STEPS * octave


@kernel
def _respond(image: Array, gain: np.float32, out: Array) -> None:
    two, quarter = np.float32(2), np.float32(0.25)
    for y in range(1, image.shape[0] - 1):
        above, row, below, result = image[y - 1], image[y], image[y + 1], out[y]
        for x in range(len(row) - 2):
            xx, yy = row[x] + row[x + 2] - two * row[x + 1], above[x + 1] + below[x + 1] - two * row[x + 1]
            xy = quarter * (above[x] - above[x + 2] - below[x] + below[x + 2])
            result[x + 1] = gain * (xx * yy - xy * xy + _TRACE * (xx + yy) * (xx + yy))


@kernel
def _is_peak(response: Array, k: int, y: int, x: int) -> bool:
    value = response[k % 3, y, x]
    for layer in range(3):
        for v in range(y - 1, y + 2):
            for u in range(x - 1, x + 2):
                if response[layer, v, u] > value:
                    return False
    return True


@kernel
def _peaks(levels: Array, first_level: int, threshold: np.float32) -> Array:
    count, height, width = levels.shape
    response = np.zeros((3, height, width), np.float32)  # three levels in turn
    found, held = np.empty((256, 5), np.float32), 0
    flags = np.zeros(width, np.bool_)
    for top in range(count):
        # The factor of sigma ** 4 makes levels comparable.
        _respond(levels[top], np.float32(2 ** (4 * (top + first_level) / STEPS)), response[top % 3])
        k = top - 1
        finer, here, coarser = response[(k + 2) % 3], response[k % 3], response[top % 3]
        for y in range(2, height - 2 if k > 0 else 0):
            above, row, below, less, more = here[y - 1], here[y], here[y + 1], finer[y], coarser[y]
            for x in range(width - 4):
                around = max(max(row[x + 1], row[x + 3]), max(above[x + 2], below[x + 2]))
                flags[x] = row[x + 2] > max(max(around, threshold), max(less[x + 2], more[x + 2]))
            for x in range(2, width - 2):
                if not flags[x - 2] or not _is_peak(response, k, y, x):
                    continue
                # A parabola through the neighbours places the peak between pixels, and between levels.
                value = row[x]
                dx, dy = (row[x + 1] - row[x - 1]) / 2, (below[x] - above[x]) / 2
                xx, yy = row[x + 1] + row[x - 1] - 2 * value, below[x] + above[x] - 2 * value
                xy = (above[x - 1] - above[x + 1] - below[x - 1] + below[x + 1]) / 4
                det = xx * yy - xy * xy
                if det <= 0:
                    continue
                if held == len(found):
                    found = np.concatenate((found, found))
                between = (more[x] - less[x]) / (2 * (2 * value - more[x] - less[x]))
                image = levels[k]
                found[held, 0] = x + min(max((xy * dy - yy * dx) / det, -1), 1)
                found[held, 1] = y + min(max((xy * dx - xx * dy) / det, -1), 1)
                found[held, 2], found[held, 3] = 2 ** ((k + first_level + between) / STEPS), math.sqrt(value)
                found[held, 4] = image[y, x - 1] + image[y, x + 1] + image[y - 1, x] + image[y + 1, x] - 4 * image[y, x]
                held += 1
    return found[:held]
