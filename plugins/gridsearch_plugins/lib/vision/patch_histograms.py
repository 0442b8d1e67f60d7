"""Orientations and SIFT histograms, measured on patches sampled from a pyramid."""

import math

import numpy as np

from gridsearch_core.plugin import Array, kernel

_ORIENTATION_SIDE = 16
_ORIENTATION_BINS = 36
_SIDE = 32  # of a descriptor's patch: its four cells, and half a cell of falling weight on each side


def _gaussian(side: int, sigmas_to_edge: float) -> Array:
    return np.exp(-0.5 * ((np.arange(side) + 0.5 - side / 2) / (side / 2) * sigmas_to_edge) ** 2)


def _cell_weights() -> Array:
    """(4, side): how much each row of a patch adds to each row of cells. Columns are alike."""
    in_cells = (np.arange(_SIDE) + 0.5) * 5 / _SIDE - 1
    return np.asarray(np.maximum(1 - abs(in_cells - np.arange(4)[:, None]), 0) * _gaussian(_SIDE, 1.25), np.float32)


_CELL_WEIGHTS = _cell_weights()
_WINDOW = np.outer(*[_gaussian(_ORIENTATION_SIDE, 2.5)] * 2).astype(np.float32).ravel()


@kernel
def _sample(image: Array, x: float, y: float, step: float, angle: float, patch: Array, places: Array) -> None:
    """Bilinear, around (x, y), with the patch's x axis at `angle`. Beyond the picture its edge repeats."""
    f, side, (height, width) = np.float32, len(patch), image.shape
    ax, ay, middle = f(step * math.cos(angle)), f(step * math.sin(angle)), f((side - 1) / 2)
    pixels, stride = image.ravel(), np.uint32(width)
    right, bottom = f(width - 1.001), f(height - 1.001)
    at, shares = places[0].view(np.uint32), places[1:]
    for row in range(side):
        x0, y0 = f(x) - middle * ax - (f(row) - middle) * ay, f(y) - middle * ay + (f(row) - middle) * ax
        for i in range(side):
            u, v = min(max(x0 + f(i) * ax, f(0)), right), min(max(y0 + f(i) * ay, f(0)), bottom)
            left, top = np.floor(u), np.floor(v)
            at[i], shares[0, i], shares[1, i] = np.int32(top) * np.int32(width) + np.int32(left), u - left, v - top
        out = patch[row]
        for i in range(side):
            p, q = np.uint64(at[i]), np.uint64(at[i]) + np.uint64(stride)
            upper = pixels[p] + shares[0, i] * (pixels[p + np.uint64(1)] - pixels[p])
            lower = pixels[q] + shares[0, i] * (pixels[q + np.uint64(1)] - pixels[q])
            out[i] = upper + shares[1, i] * (lower - upper)


@kernel
def _gradients(patch: Array, length: Array, turns: Array, dx: Array, dy: Array) -> None:
    """Of the patch's interior: the length, and the direction from 0 to 1, from x towards y."""
    f, side = np.float32, len(patch) - 2
    for row in range(side):
        above, here, below = patch[row], patch[row + 1], patch[row + 2]
        across, down = dx[row * side :], dy[row * side :]
        for i in range(side):
            across[i], down[i] = here[i + 2] - here[i], below[i + 1] - above[i + 1]
    for i in range(side * side):
        x, y = abs(dx[i]), abs(dy[i])
        ratio = min(x, y) / (max(x, y) + f(1e-12))
        turn = ratio * (f(0.125) + f(0.04345) * (f(1) - ratio))  # atan(ratio) / 2 pi, to a quarter of a degree
        turn = f(0.25) - turn if y > x else turn
        turn = f(0.5) - turn if dx[i] < 0 else turn
        length[i], turns[i] = np.sqrt(x * x + y * y), f(1) - turn if dy[i] < 0 else turn


@kernel
def orientations(levels: Array, level: Array, xy: Array, radius: Array, second: Array) -> Array:
    """(n, 2): the strongest gradient direction within each radius, and the next if it reaches this share, or NaN."""
    side, bins = _ORIENTATION_SIDE, _ORIENTATION_BINS
    angles = np.full((len(xy), 2), np.nan, np.float32)
    patch, places = np.empty((side + 2, side + 2), np.float32), np.empty((3, side + 2), np.float32)
    work = np.empty((4, side * side), np.float32)
    raw, smooth = np.empty(bins + 2, np.float32), np.empty(bins, np.float32)
    for n in range(len(xy)):
        _sample(levels[level[n]], xy[n, 0], xy[n, 1], 2 * radius[n] / side, 0.0, patch, places)
        _gradients(patch, work[0], work[1], work[2], work[3])
        raw[:] = 0
        for i in range(side * side):
            place, weight = work[1, i] * np.float32(bins), work[0, i] * _WINDOW[i]
            lower = np.uint64(place)
            share = place - np.float32(lower)
            raw[lower] += weight * (np.float32(1) - share)
            raw[lower + np.uint64(1)] += weight * share
        raw[0] += raw[bins]
        for _ in range(2):
            for b in range(bins):
                smooth[b] = raw[b - 1 if b else bins - 1] + raw[b] + raw[b + 1 if b < bins - 1 else 0]
            for b in range(bins):
                raw[b] = smooth[b - 1] + smooth[b] + smooth[b + 1 - bins]
        best = runner_up = 0.0
        for b in range(bins):
            before, value, after = raw[b - 1 if b else bins - 1], raw[b], raw[b + 1 if b < bins - 1 else 0]
            if value > before and value >= after and value > runner_up:
                angle = (b + (after - before) / (2 * (2 * value - before - after))) * 2 * np.pi / bins
                if value > best:
                    angles[n, 1], angles[n, 0], runner_up, best = angles[n, 0], angle, best, value
                else:
                    angles[n, 1], runner_up = angle, value
        if runner_up < second[n] * best:
            angles[n, 1] = np.nan
    return angles


@kernel
def histograms(levels: Array, level: Array, xy: Array, cell: Array, angle: Array) -> Array:
    """(n, 128), not normalized, with the bins in OpenCV's order. `cell` is the side of one of the 4 x 4 cells."""
    f, side = np.float32, _SIDE
    out = np.empty((len(xy), 128), np.float32)
    patch, places = np.empty((side + 2, side + 2), np.float32), np.empty((3, side + 2), np.float32)
    work, channel = np.empty((4, side * side), np.float32), np.empty(side * side, np.float32)
    pooled, length, turns = np.empty(side, np.float32), work[0], work[1]
    for n in range(len(xy)):
        _sample(levels[level[n]], xy[n, 0], xy[n, 1], 5 * cell[n] / side, np.float64(angle[n]), patch, places)
        _gradients(patch, length, turns, work[2], work[3])
        for direction in range(8):
            centre = f((8 - direction) % 8)  # OpenCV's directions turn the other way
            for i in range(side * side):
                away = abs(f(8) * turns[i] - centre)
                channel[i] = length[i] * max(f(1) - min(away, f(8) - away), f(0))
            for cell_row in range(4):
                first = cell_row * side // 5
                for i in range(side):
                    total = f(0)
                    for row in range(13):  # no cell reaches further
                        total += (
                            _CELL_WEIGHTS[cell_row, np.uint64(first + row)]
                            * channel[np.uint64((first + row) * side + i)]
                        )
                    pooled[i] = total
                for cell_column in range(4):
                    total = f(0)
                    for i in range(side):
                        total += _CELL_WEIGHTS[cell_column, i] * pooled[i]
                    out[n, (4 * cell_row + cell_column) * 8 + direction] = total
    return out
