"""Comparing aligned patches window by window. A window is two cells each way, so neighbouring ones overlap by half."""

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..vision.edge_fields import PAD

CELL = 8
_FAINT = 0.05  # of a window's usual energy: correlations among fainter edges are shrunk towards 0
_FAR_SHIFT = 0.045  # the correlation that the longest shift costs, which settles ties along a straight edge
_SOFTNESS = 0.03  # shifts whose correlations differ by about this are averaged, which gives parts of a pixel

# What `window_sums` gives: the products of the example's gradient with the patch's, those of the patch's with itself,
# and the patch's mean, darkest and lightest grey.
CROSS, OWN, MEAN, DARKEST, LIGHTEST = slice(0, 4), slice(4, 8), 8, 9, 10


def best_shifts(example: Array, edges: Array, reach: int) -> tuple[Array, Array]:
    """For each patch and window, the correlation of edges at its best shift, and that shift as x and y."""
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    shifts = np.stack([np.tile(steps, len(steps)), np.repeat(steps, len(steps))], axis=1)
    cost = np.float32(_FAR_SHIFT / reach**2) * (shifts**2).sum(axis=1)
    # With the patches along the last axis, one instruction serves many of them.
    merit = _correlations(example[2:], np.ascontiguousarray(edges[:, 2:].transpose(1, 2, 3, 0)), reach)
    merit -= cost[:, None, None]
    best = merit.max(axis=0)
    weight = np.exp(np.maximum((merit - best) * np.float32(1 / _SOFTNESS), -20))
    return best.T, (np.tensordot(shifts, weight, (0, 0)) / weight.sum(axis=0)).T


@kernel
def _correlations(example: Array, fields: Array, reach: int) -> Array:
    """(shifts, windows, patches), from the doubled-angle vectors (2, h, w) and (2, h, w, patches)."""
    _, height, width, count = fields.shape
    rows, columns, side = (height - 2 * PAD) // CELL, (width - 2 * PAD) // CELL, 2 * reach + 1
    ours = np.zeros((rows - 1, columns - 1), np.float32)
    for row in range(rows - 1):
        for column in range(columns - 1):
            top, left = PAD + row * CELL, PAD + column * CELL
            ours[row, column] = (example[:, top : top + 2 * CELL, left : left + 2 * CELL] ** 2).sum()
    faint = np.float32(_FAINT * ours.mean() + 1e-6)
    cross, theirs = _cell_products(example, fields, reach)
    out = np.empty((side * side, ours.size, count), np.float32)
    for shift in range(side * side):
        for k in range(ours.size):
            y, x = divmod(k, columns - 1)
            a, b, own, result = cross[shift], theirs[shift], ours[y, x] + faint, out[shift, k]
            for n in range(count):
                energy = b[y, x, n] + b[y, x + 1, n] + b[y + 1, x, n] + b[y + 1, x + 1, n] + faint
                result[n] = (a[y, x, n] + a[y, x + 1, n] + a[y + 1, x, n] + a[y + 1, x + 1, n]) / np.sqrt(own * energy)
    return out


@kernel
def _cell_products(example: Array, fields: Array, reach: int) -> tuple[Array, Array]:
    """By shift, cell and patch: the sums of the example times the patch, and of the patch times itself."""
    _, height, width, count = fields.shape
    rows, columns, side, at = (height - 2 * PAD) // CELL, (width - 2 * PAD) // CELL, 2 * reach + 1, np.uint64
    cross, energy = (
        np.zeros((side * side, rows, columns, count), np.float32),
        np.zeros((side * side, rows, columns, count), np.float32),
    )
    for row in range(rows):
        for column in range(columns):
            left = PAD + column * CELL
            for shift in range(side * side):
                ab, bb = cross[shift, row, column], energy[shift, row, column]
                dy, start = shift // side - reach, left + shift % side - reach
                for y in range(PAD + row * CELL, PAD + (row + 1) * CELL):
                    for x in range(0, CELL, 2):
                        p, q, r, s = (
                            example[0, y, left + x],
                            example[1, y, left + x],
                            example[0, y, left + x + 1],
                            example[1, y, left + x + 1],
                        )
                        line, one, two = at(y + dy), at(start + x), at(start + x + 1)
                        for n in range(at(count)):
                            t, u, v, w = (
                                fields[0, line, one, n],
                                fields[1, line, one, n],
                                fields[0, line, two, n],
                                fields[1, line, two, n],
                            )
                            ab[n] += p * t + q * u + r * v + s * w
                            bb[n] += t * t + u * u + v * v + w * w
    return cross, energy


@kernel
def window_sums(example: Array, edges: Array, patches: Array, shifts: Array) -> Array:
    """(patches, windows, 11), with each window of a patch moved by its whole `shifts`."""
    f, at = np.float32, np.uint64
    columns = (edges.shape[3] - 2 * PAD) // CELL - 1
    out = np.empty((len(edges), shifts.shape[1], 11), np.float32)
    for n in range(len(edges)):
        for k in range(shifts.shape[1]):
            left, top, dx, dy = PAD + k % columns * CELL, PAD + k // columns * CELL, shifts[n, k, 0], shifts[n, k, 1]
            au = av = bu = bv = uu = uv = vv = f(0)
            total, darkest, lightest = np.int32(0), np.uint8(255), np.uint8(0)
            for y in range(top, top + 2 * CELL):
                for x in range(2 * CELL):
                    a, b = example[0, at(y), at(left + x)], example[1, at(y), at(left + x)]
                    u, v = edges[n, 0, at(y + dy), at(left + dx + x)], edges[n, 1, at(y + dy), at(left + dx + x)]
                    au, av, bu, bv = au + a * u, av + a * v, bu + b * u, bv + b * v
                    uu, uv, vv = uu + u * u, uv + u * v, vv + v * v
                    grey = patches[n, at(y + dy), at(left + dx + x)]
                    total, darkest, lightest = np.int32(total + grey), min(darkest, grey), max(lightest, grey)
            for slot, value in enumerate(
                (au, av, bu, bv, uu, uv, uv, vv, f(total / (2 * CELL) ** 2), f(darkest), f(lightest))
            ):
                out[n, k, slot] = value
    return out
