"""The peaks of the Hessian in a Gaussian pyramid (Lindeberg, 1998)."""

import math

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, above, larger, load, splat, store
from ..simd import lowest_bit
from .object_area import ObjectArea
from .scale_space import LEVELS, STEPS, Pyramid

# The response is det(H) + this * trace(H)². The determinant finds round blobs, and the trace strokes and corners.
_TRACE = 0.3
_GAINS = (2 ** (4 * np.arange(LEVELS) / STEPS)).astype(np.float32)  # sigma ** 4, which makes levels comparable
_LARGEST = 2 ** ((LEVELS - 1.5) / STEPS)  # sigma of a peak, in its octave's pixels
_PIXELS_A_PEAK = 16  # few pictures are busier


def hessian_peaks(pyramid: Pyramid, threshold: float, wanted: ObjectArea | None = None) -> Array:
    """(n, 5): x, y and sigma in the picture's pixels, the contrast in grey values, and the Laplacian."""
    found = [np.zeros((0, 5), np.float32)]
    for number, octave in enumerate(pyramid.layout.tolist()):
        zoom, (_, height, width) = 2**number, octave
        box = wanted.bounds(_LARGEST * zoom) if wanted else (0, 0, width * zoom, height * zoom)
        # A peak moves by up to a pixel when it is placed, and needs two pixels on each side.
        x0, y0, x1, y1 = (math.floor(edge / zoom) for edge in box)
        window = max(2, x0 - 1), max(2, y0 - 1), min(width - 2, x1 + 2), min(height - 2, y1 + 2)
        peaks, count = found[0], 1 + height * width // _PIXELS_A_PEAK
        while count > len(peaks):
            peaks = np.empty((count, 5), np.float32)
            count = _peaks(pyramid.pixels, tuple(octave), window, min(number, 1), float(threshold**2), peaks)
        peaks[:count, :3] *= zoom
        found.append(peaks[:count])
    peaks = np.concatenate(found)
    return peaks[wanted.touches(peaks[:, :2] + 0.5, peaks[:, 2])] if wanted else peaks


@kernel
def _respond(pixels: Array, row: int, length: int, width: int, gain: float, responses: Array, to: int) -> None:
    """For so many pixels of a row, from this place on."""
    for x in range(0, length, WIDTH):
        here, up, down = row + x, row + x - width, row + x + width
        twice = splat(2) * load(pixels, here)
        xx, yy = load(pixels, here - 1) + load(pixels, here + 1) - twice, load(pixels, up) + load(pixels, down) - twice
        xy = splat(0.25) * (
            load(pixels, up - 1) - load(pixels, up + 1) - load(pixels, down - 1) + load(pixels, down + 1)
        )
        store(responses, to + x, splat(gain) * (xx * yy - xy * xy + splat(_TRACE) * (xx + yy) * (xx + yy)))


@kernel
def _peaks(
    pixels: Array, octave: tuple[int, ...], window: tuple[int, ...], first: int, threshold: float, found: Array
) -> int:
    """Within a window of one octave, from the level `first` on. It counts even those that do not fit into `found`."""
    (start, height, width), (x0, y0, x1, y1) = octave, window
    # Only three rows of each level's response are kept, in turn, and so they stay in the processor's cache.
    stride, count = width + WIDTH, 0
    ring = LEVELS * stride
    responses = np.zeros(3 * ring, np.float32)
    for y in range(y0 - 2, y1):
        for k in range(first, LEVELS):
            row = start + (k * height + y + 1) * width + x0 - 1
            _respond(pixels, row, x1 - x0 + 2, width, _GAINS[k], responses, (y + 1) % 3 * ring + k * stride + x0 - 1)
        up, down = ((y + 2) % 3 - y % 3) * ring, ((y + 1) % 3 - y % 3) * ring
        for k in range(first + 1, LEVELS - 1 if y >= y0 else 0):
            for left in range(x0, x1, WIDTH):
                at = y % 3 * ring + k * stride + left
                values, most = load(responses, at), splat(threshold)
                for step in (1, stride):
                    most = larger(most, larger(load(responses, at - step), load(responses, at + step)))
                most = larger(most, larger(load(responses, at + up), load(responses, at + down)))
                lanes = above(values, most) & (1 << min(WIDTH, x1 - left)) - 1
                if not lanes:
                    continue
                for n in range(9):
                    near = n // 3 * ring + (k + n % 3 - 1) * stride + left
                    most = larger(
                        most,
                        larger(load(responses, near), larger(load(responses, near - 1), load(responses, near + 1))),
                    )
                lanes &= ~above(most, values)
                while lanes:
                    lane = lowest_bit(lanes)
                    lanes &= lanes - 1
                    dx, dy, dk, value = _summit(responses, at + lane, up, down, stride)
                    if value < 0:
                        continue
                    n, p = min(count, len(found) - 1), start + (k * height + y) * width + left + lane
                    found[n, 0], found[n, 1] = left + lane + dx, y + dy
                    found[n, 2], found[n, 3] = 2 ** ((k + dk) / STEPS), value
                    found[n, 4] = pixels[p - 1] + pixels[p + 1] + pixels[p - width] + pixels[p + width] - 4 * pixels[p]
                    count += 1
    return count


@kernel
def _summit(r: Array, at: int, up: int, down: int, coarser: int) -> tuple[float, float, float, float]:
    """A parabola through the neighbours places a peak between pixels and levels. Its contrast is -1 on a ridge."""
    value, left, right, top, bottom = r[at], r[at - 1], r[at + 1], r[at + up], r[at + down]
    less, more = r[at - coarser], r[at + coarser]
    dx, dy, xx, yy = (right - left) / 2, (bottom - top) / 2, right + left - 2 * value, bottom + top - 2 * value
    xy = (r[at + up - 1] - r[at + up + 1] - r[at + down - 1] + r[at + down + 1]) / 4
    det = xx * yy - xy * xy
    return (
        min(max((xy * dy - yy * dx) / det, -1), 1),
        min(max((xy * dx - xx * dy) / det, -1), 1),
        (more - less) / (2 * (2 * value - more - less)),
        math.sqrt(value) if det > 0 else -1.0,
    )
