"""Laying a strip over another that may be stretched and bent: its windows move, but each stays near its neighbour."""

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, larger, load, root, splat, store
from ..vision.lettering import COLUMN

SPAN = 3
"""The columns of a window, which is then about as wide as a letter. One starts at each column."""
ASIDE, UP = WIDTH, 4
"""The margins of the other strip, in pixels, which are how far a window can move."""
BEND = 0.06
"""The correlation that it costs to move a window one pixel from its neighbour, in either direction."""
_DOWN, _ACROSS = 2 * UP + 1, 2 * ASIDE
_NEVER = -1e9


def follow(ours: Array, theirs: Array, weights: Array, reach: int) -> tuple[Array, Array, Array]:
    """The places with the highest sum of weighted correlations less bends, by Viterbi's algorithm.

    `ours` is (channels, height, width), and `theirs` (hits, channels, height + 2 UP, width + 2 ASIDE), both float32.
    A window moves less than `ASIDE`, and at most `reach`, to either side. A hit's tones may be swapped as a whole.
    Returns each hit's sum, each window's correlation, and its (x, y), which is (ASIDE, UP) if it has not moved.
    """
    hits, windows = len(theirs), len(weights)
    barred = np.where(abs(np.arange(_ACROSS) - ASIDE) > reach, _NEVER, 0).astype(np.float32)
    merits, correlations, places = np.full(hits, _NEVER), np.empty((hits, windows)), np.empty((hits, windows, 2), int)
    # The sums have a rim that no path enters, so that a place's neighbours can be read without a test.
    sums = np.full((windows + 1, _DOWN + 2, _ACROSS + 2), _NEVER, np.float32)
    sums[0] = 0
    room = np.zeros((2, windows + SPAN - 1, _DOWN, _ACROSS), np.float32)
    _follow(ours, theirs, weights.astype(np.float32), barred, room, sums, merits, correlations, places)
    return merits, correlations, places


@kernel
def _correlate(ours: Array, theirs: Array, hit: int, room: Array) -> None:
    """Leaves in `room[0]` the correlation of each window at each place."""
    (channels, height, width), (rows, length) = ours.shape, theirs.shape[2:]
    columns, step = width // COLUMN, _DOWN * _ACROSS
    for column in range(columns):
        for down in range(_DOWN):
            left = right = left_energy = right_energy = splat(0)
            for channel in range(channels):
                for y in range(height):
                    first = ((hit * channels + channel) * rows + y + down) * length
                    for x in range(column * COLUMN, (column + 1) * COLUMN):
                        own, a, b = splat(ours[channel, y, x]), load(theirs, first + x), load(theirs, first + x + WIDTH)
                        left, right = left + own * a, right + own * b
                        left_energy, right_energy = left_energy + a * a, right_energy + b * b
            at = column * step + down * _ACROSS
            store(room, at, left)
            store(room, at + WIDTH, right)
            store(room, columns * step + at, left_energy)
            store(room, columns * step + at + WIDTH, right_energy)
    for window in range(columns - SPAN + 1):
        our_energy = 1.0
        for channel in range(channels):
            for y in range(height):
                for x in range(window * COLUMN, (window + SPAN) * COLUMN):
                    our_energy += ours[channel, y, x] * ours[channel, y, x]
        for at in range(window * step, (window + 1) * step, WIDTH):
            product, energy = splat(0), splat(1)
            for column in range(SPAN):
                product += load(room, at + column * step)
                energy += load(room, at + (columns + column) * step)
            store(room, at, product / root(energy * splat(our_energy)))


@kernel
def _follow(
    ours: Array,
    theirs: Array,
    weights: Array,
    barred: Array,
    room: Array,
    sums: Array,
    merits: Array,
    correlations: Array,
    places: Array,
) -> None:
    windows, (rows, length) = len(weights), sums.shape[1:]
    for hit in range(len(theirs)):
        _correlate(ours, theirs, hit, room)
        for sign in range(1, -2, -2):
            for window in range(windows):
                for y in range(_DOWN):
                    for x in range(0, _ACROSS, WIDTH):
                        at, before = (window * rows + y + 1) * length + x + 1, splat(_NEVER)
                        for down in range(-1, 2):
                            for across in range(-1, 2):
                                bend = splat(BEND * (abs(down) + abs(across)))
                                before = larger(before, load(sums, at + down * length + across) - bend)
                        own = splat(sign * weights[window]) * load(room, (window * _DOWN + y) * _ACROSS + x)
                        store(sums, at + rows * length, before + own + load(barred, x))
            # Backwards from the best last place. Before it, each window is within a pixel of the next.
            top, bottom, left, right, next_y, next_x, cost = 1, rows - 1, 1, length - 1, 0, 0, 0.0
            for window in range(windows - 1, -1, -1):
                best, best_y, best_x = _NEVER, 1, 1
                for y in range(top, bottom):
                    for x in range(left, right):
                        merit = sums[window + 1, y, x] - cost * (abs(y - next_y) + abs(x - next_x))
                        if merit > best:
                            best, best_y, best_x = merit, y, x
                if window == windows - 1:
                    if best <= merits[hit]:
                        break
                    merits[hit] = best
                correlations[hit, window] = sign * room[0, window, best_y - 1, best_x - 1]
                places[hit, window, 0], places[hit, window, 1] = best_x - 1, best_y - 1
                next_y, next_x, cost = best_y, best_x, BEND
                top, bottom, left, right = best_y - 1, best_y + 2, best_x - 1, best_x + 2
