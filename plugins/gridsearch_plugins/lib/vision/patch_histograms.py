"""Orientations and SIFT histograms, measured on patches sampled from a pyramid.

For each point, the kernels take a row of `planes`, which says where its image starts in `pixels`, and its height and
width, and a row of `places`, with its x, y and scale in that image.
"""

import math

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, absolute, bilinear, larger, load, root, smaller, splat, store, total, where_above

_ORIENTATION_SIDE = 16
_ORIENTATION_BINS = 36
_SIDE = 32  # of a descriptor's patch: its four cells, and half a cell of falling weight on each side


def _gaussian(side: int, sigmas_to_edge: float) -> Array:
    return np.exp(-0.5 * ((np.arange(side) + 0.5 - side / 2) / (side / 2) * sigmas_to_edge) ** 2)


def _cell_weights() -> Array:
    """(4, side): how much each row of a patch adds to each row of cells. Columns are alike."""
    in_cells = (np.arange(_SIDE) + 0.5) * 5 / _SIDE - 1
    return np.asarray(np.maximum(1 - abs(in_cells - np.arange(4)[:, None]), 0) * _gaussian(_SIDE, 1.25), np.float32)


def _grid(side: int) -> Array:
    """(2, n): y and x from the centre of a square with one more sample all round, padded to a multiple of `WIDTH`."""
    places = np.indices((side + 2, side + 2)).reshape(2, -1) - (side + 1) / 2
    return np.ascontiguousarray(np.pad(places, ((0, 0), (0, -places.shape[1] % WIDTH))), np.float32)


_CELL_WEIGHTS = _cell_weights()
_WINDOW = np.outer(*[_gaussian(_ORIENTATION_SIDE, 2.5)] * 2).astype(np.float32).ravel()
_GRID, _ORIENTATION_GRID = _grid(_SIDE), _grid(_ORIENTATION_SIDE)


@kernel
def _gradients(
    pixels: Array, plane: Array, place: Array, extent: float, angle: float, side: int, grid: Array, work: Array
) -> None:
    """On a square that is `extent` scales wide, with its x axis at `angle`. Beyond the picture its edge repeats.

    `work` gets their lengths, then their directions from 0 to 1, from x towards y, then the samples of `grid`.
    Callers cast `side`, or numba would compile this once for each constant.
    """
    step, samples, patch, zero = extent * place[2] / side, grid.shape[1], 2 * side * side, splat(0)
    cos, sin, x, y = splat(step * math.cos(angle)), splat(step * math.sin(angle)), splat(place[0]), splat(place[1])
    start, width, right, bottom = plane[0], plane[2], splat(plane[2] - 1.001), splat(plane[1] - 1.001)
    for i in range(0, samples, WIDTH):
        v, u = load(grid, i), load(grid, samples + i)
        u, v = smaller(larger(x + u * cos - v * sin, zero), right), smaller(larger(y + u * sin + v * cos, zero), bottom)
        store(work, patch + i, bilinear(pixels, start, width, u, v))
    for i in range(0, side * side, WIDTH):
        here = patch + i + 2 * (i // side) + side + 3
        dx, dy = load(work, here + 1) - load(work, here - 1), load(work, here + side + 2) - load(work, here - side - 2)
        u, v = absolute(dx), absolute(dy)
        ratio = smaller(u, v) / (larger(u, v) + splat(1e-12))
        turn = ratio * (splat(0.125) + splat(0.04345) * (splat(1) - ratio))  # atan(ratio) / 2 pi, to a quarter degree
        turn = where_above(v, u, splat(0.25) - turn, turn)
        turn = where_above(zero, dx, splat(0.5) - turn, turn)
        store(work, i, root(u * u + v * v))
        store(work, side * side + i, where_above(zero, dy, splat(1) - turn, turn))


@kernel
def orientations(pixels: Array, planes: Array, places: Array, radius: float, second: float) -> Array:
    """(n, 2): the strongest gradient direction within so many scales, and the next if it reaches this share, or NaN."""
    side, bins = _ORIENTATION_SIDE, _ORIENTATION_BINS
    angles, work = np.empty((len(places), 2), np.float32), np.empty(4 * side * side, np.float32)
    # Bin b is at b + 1, and each end is repeated beyond the other.
    votes = np.zeros(4 * WIDTH, np.float32)
    for n in range(len(places)):
        _gradients(pixels, planes[n], places[n], 2 * radius, 0.0, int(np.int64(side)), _ORIENTATION_GRID, work)
        for b in range(0, bins, WIDTH):
            store(votes, b, splat(0))
        for i in range(side * side):
            place, weight = work[side * side + i] * np.float32(bins), work[i] * _WINDOW[i]
            lower = np.uint32(place)
            upper = weight * (place - np.float32(lower))
            votes[lower + np.uint32(1)] += weight - upper
            votes[lower + np.uint32(2)] += upper
        votes[1] += votes[bins + 1]
        for _ in range(4):
            before, votes[bins + 1] = votes[bins], votes[1]
            for b in range(1, bins + 1):
                before, votes[b] = votes[b], before + votes[b] + votes[b + 1]
        votes[0], votes[bins + 1] = votes[bins], votes[1]
        best, runner_up, first, other = 0.0, 0.0, np.nan, np.nan
        for b in range(bins):
            before, value, after = votes[b], votes[b + 1], votes[b + 2]
            if value > before and value >= after and value > runner_up:
                angle = (b + (after - before) / (2 * (2 * value - before - after))) * 2 * np.pi / bins
                if value > best:
                    other, first, runner_up, best = first, angle, best, value
                else:
                    other, runner_up = angle, value
        angles[n, 0], angles[n, 1] = first, np.nan if runner_up < second * best else other
    return angles


@kernel
def histograms(pixels: Array, planes: Array, places: Array, cell: float, angle: Array) -> Array:
    """(n, 128), not normalized, with the bins in OpenCV's order. Each of the 4 x 4 cells is `cell` scales wide."""
    side, weights = _SIDE, _CELL_WEIGHTS
    out, work = np.empty((len(places), 128), np.float32), np.empty(4 * side * side, np.float32)
    pooled = np.empty(4 * side, np.float32)
    for n in range(len(places)):
        _gradients(pixels, planes[n], places[n], 5 * cell, np.float64(angle[n]), int(np.int64(side)), _GRID, work)
        for direction in range(8):
            centre = splat((8 - direction) % 8)  # OpenCV's directions turn the other way
            for x in range(0, side, WIDTH):
                a = b = c = d = splat(0)
                for y in range(side):
                    away = absolute(splat(8) * load(work, (side + y) * side + x) - centre)
                    vote = load(work, y * side + x) * larger(absolute(away - splat(4)) - splat(3), splat(0))
                    a, b = a + splat(weights[0, y]) * vote, b + splat(weights[1, y]) * vote
                    c, d = c + splat(weights[2, y]) * vote, d + splat(weights[3, y]) * vote
                store(pooled, x, a)
                store(pooled, side + x, b)
                store(pooled, 2 * side + x, c)
                store(pooled, 3 * side + x, d)
            for number in range(16):
                row, column = number // 4 * side, number % 4 * side
                left, right = load(pooled, row), load(pooled, row + WIDTH)
                out[n, 8 * number + direction] = total(
                    left * load(weights, column) + right * load(weights, column + WIDTH)
                )
    return out
