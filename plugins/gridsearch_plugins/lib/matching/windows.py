"""Comparing aligned patches window by window. A window is two cells each way, so neighbouring ones overlap by half."""

from functools import cache

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, lane, larger, largest, load, pair_sums, root, smaller, smallest, splat, store, total
from ..vision.edge_fields import PAD

CELL = WIDTH // 2
_FAINT = 0.05  # of a window's usual energy: correlations among fainter edges are shrunk towards 0
_FAR_SHIFT = 0.045  # the correlation that the longest shift costs, which settles ties along a straight edge
_SOFTNESS = 0.03  # shifts whose correlations differ by about this are averaged, which gives parts of a pixel

# What `window_sums` gives: the products of the example's gradient with the patch's, those of the patch's with itself,
# and the patch's mean, darkest and lightest grey.
CROSS, OWN, MEAN, DARKEST, LIGHTEST = slice(0, 4), slice(4, 8), 8, 9, 10


def best_shifts(example: Array, edges: Array, reach: int) -> tuple[Array, Array]:
    """For each patch and window, the correlation of edges at its best shift, and that shift as x and y.

    `reach` is less than `PAD`.
    """
    squares = np.square(example[2:, PAD:-PAD, PAD:-PAD]).sum(axis=0)
    cells = squares.reshape(len(squares) // CELL, CELL, -1, CELL).sum(axis=(1, 3))
    energies = cells[:-1, :-1] + cells[:-1, 1:] + cells[1:, :-1] + cells[1:, 1:]
    found = _best_shifts(example, edges, energies, np.float32(_FAINT * energies.mean() + 1e-6), *_shift_table(reach))
    return found[..., 0], found[..., 1:]


@cache
def _shift_table(reach: int) -> tuple[Array, int]:
    """The x, y and cost of each shift, and how many there are. Those that only fill the last vector cost too much."""
    side = 2 * reach + 1
    table = np.zeros((3, -(-(side**2) // WIDTH) * WIDTH), np.float32)
    table[1::-1, : side**2] = np.subtract(np.divmod(np.arange(side**2), side), reach)
    table[2] = _FAR_SHIFT / reach**2 * (table[0] ** 2 + table[1] ** 2)
    table[2, side**2 :] = 10
    return table, side**2


@kernel
def _best_shifts(example: Array, edges: Array, energies: Array, faint: np.float32, table: Array, shifts: int) -> Array:
    """(patches, windows, 3). `energies` are those of the example's windows."""
    count, _, height, width = edges.shape
    (rows, columns), room, plane = energies.shape, table.shape[1], height * width
    out, merits = np.empty((count, rows * columns, 3), np.float32), np.empty(room, np.float32)
    # By cell and shift: the sums of the example's doubled-angle vectors times the patch's, and of the patch's squared.
    cross = np.zeros((rows + 1, columns + 2, room), np.float32)
    own = np.zeros((rows + 1, columns + 2, room), np.float32)
    zero, one, line = splat(0), splat(1), (columns + 2) * room
    # `squares` has, for each pixel near the top of a row of cells, the patch's squares summed one cell down from it.
    steps, squares = np.empty(room, np.int64), np.zeros((2 * PAD + 1) * width + WIDTH, np.float32)
    reach = int(table[0, shifts - 1])
    for shift in range(room):
        steps[shift] = int(table[1, shift]) * width + int(table[0, shift])
    for n in range(count):
        for row in range(rows + 1):
            first = (4 * n + 2) * plane + row * CELL * width
            for at in range((PAD - reach) * width, (PAD + reach + 1) * width, WIDTH):
                uu = vv = zero
                for y in range(CELL):
                    u, v = load(edges, first + at + y * width), load(edges, first + plane + at + y * width)
                    uu, vv = uu + u * u, vv + v * v
                store(squares, at, uu + vv)
            for column in range(0, columns + 1, 2):  # a last cell too many lies in the padding and the next line
                corner = PAD * width + PAD + column * CELL
                ours_at = 2 * plane + row * CELL * width + corner
                for shift in range(0, shifts, 2):  # two share what they read of the example
                    left, right = corner + steps[shift], corner + steps[shift + 1]
                    au = bv = cu = dv = zero
                    for y in range(CELL):
                        at = first + y * width
                        u, v = load(example, ours_at + y * width), load(example, ours_at + plane + y * width)
                        au, bv = au + u * load(edges, at + left), bv + v * load(edges, at + plane + left)
                        cu, dv = cu + u * load(edges, at + right), dv + v * load(edges, at + plane + right)
                    sums = pair_sums(pair_sums(au + bv, cu + dv), pair_sums(load(squares, left), load(squares, right)))
                    sums = pair_sums(sums, zero)
                    for k in range(4):
                        cross[row, column + k % 2, shift + k // 2] = lane(sums, k)
                        own[row, column + k % 2, shift + k // 2] = lane(sums, 4 + k)
        for k in range(rows * columns):
            row, column = divmod(k, columns)
            ours, best = splat(energies[row, column] + faint), splat(-np.inf)
            for shift in range(0, room, WIDTH):
                at = row * line + column * room + shift
                ab = load(cross, at) + load(cross, at + room) + load(cross, at + line) + load(cross, at + line + room)
                bb = load(own, at) + load(own, at + room) + load(own, at + line) + load(own, at + line + room)
                merit = ab / root(ours * (bb + splat(faint))) - load(table, 2 * room + shift)
                store(merits, shift, merit)
                best = larger(best, merit)
            top, weights, xs, ys = largest(best), zero, zero, zero
            for shift in range(0, room, WIDTH):
                # exp(64 t) is about (1 + t + t²/2 + t³/6) ** 64.
                t = larger((load(merits, shift) - splat(top)) * splat(1 / _SOFTNESS / 64), splat(-20 / 64))
                weight = one + t * (one + t * (splat(1 / 2) + t * splat(1 / 6)))
                for _ in range(6):
                    weight *= weight
                weights += weight
                xs, ys = xs + weight * load(table, shift), ys + weight * load(table, room + shift)
            out[n, k, 0], out[n, k, 1], out[n, k, 2] = top, total(xs) / total(weights), total(ys) / total(weights)
    return out


@kernel
def window_sums(example: Array, edges: Array, patches: Array, shifts: Array) -> Array:
    """(patches, windows, 11), with each window of a patch moved by its whole `shifts`."""
    count, _, height, width = edges.shape
    columns, plane = (width - 2 * PAD) // CELL - 1, height * width
    out = np.empty((count, shifts.shape[1], 11), np.float32)
    for n in range(count):
        for k in range(shifts.shape[1]):
            corner = (PAD + k // columns * CELL) * width + PAD + k % columns * CELL
            shift = shifts[n, k, 1] * width + shifts[n, k, 0]
            au = av = bu = bv = uu = uv = vv = greys = lightest = splat(0)
            darkest = splat(255)
            for y in range(2 * CELL):
                at = corner + y * width
                a, b, grey = load(example, at), load(example, plane + at), load(patches, n * plane + at + shift)
                u, v = load(edges, 4 * n * plane + at + shift), load(edges, (4 * n + 1) * plane + at + shift)
                au, av, bu, bv = au + a * u, av + a * v, bu + b * u, bv + b * v
                uu, uv, vv = uu + u * u, uv + u * v, vv + v * v
                greys, darkest, lightest = greys + grey, smaller(darkest, grey), larger(lightest, grey)
            crossed = pair_sums(pair_sums(au, av), pair_sums(bu, bv))
            squared = pair_sums(pair_sums(uu, uv), pair_sums(uv, vv))
            sums = pair_sums(pair_sums(crossed, squared), crossed)
            for slot in range(MEAN):
                out[n, k, slot] = lane(sums, slot)
            out[n, k, MEAN] = total(greys) / np.float32(WIDTH**2)
            out[n, k, DARKEST], out[n, k, LIGHTEST] = smallest(darkest), largest(lightest)
    return out
