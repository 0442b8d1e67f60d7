"""The edges of small grey patches, in forms that do not care which side of an edge is the darker."""

from functools import cache

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, lane, larger, load, pair_sums, root, splat, store, total

PAD = 4
"""Patches have this many pixels all round, for gradients and for shifts."""
_BINS, _CELL = 8, 4
_COSINES, _SINES = (part(np.arange(_BINS) * (2 * np.pi / _BINS)).astype(np.float32) for part in (np.cos, np.sin))


@kernel
def edges_of(patches: Array) -> Array:
    """(n, 4, h, w): the gradient's x and y, then a vector at twice its angle, in which strong edges are held back.

    The sides are multiples of 4.
    """
    count, height, width = patches.shape
    edges, plane = np.empty((count, 4, height, width), np.float32), height * width
    two, eighth, last = splat(2), splat(1 / 8), plane - width - 1 - WIDTH
    for n in range(count):
        gx, gy, u, v = edges[n, 0], edges[n, 1], edges[n, 2], edges[n, 3]
        # The patch is read as one long line, and what that gives at its rim is then wiped.
        for start in range(width + 1, last + WIDTH, WIDTH):
            i = min(start, last)
            at = n * plane + i
            falling = load(patches, at + width + 1) - load(patches, at - width - 1)
            rising = load(patches, at - width + 1) - load(patches, at + width - 1)
            store(gx, i, (falling + rising + two * (load(patches, at + 1) - load(patches, at - 1))) * eighth)
            store(gy, i, (falling - rising + two * (load(patches, at + width) - load(patches, at - width))) * eighth)
        for x in range(width):
            gx[0, x] = gy[0, x] = gx[height - 1, x] = gy[height - 1, x] = 0
        for y in range(height):
            gx[y, 0] = gy[y, 0] = gx[y, width - 1] = gy[y, width - 1] = 0
        lengths = splat(0)
        for i in range(0, plane, WIDTH):
            length = root(load(gx, i) * load(gx, i) + load(gy, i) * load(gy, i))
            store(u, i, length)
            lengths += length
        usual = splat(total(lengths) / plane + 1)
        for i in range(0, plane, WIDTH):
            dx, dy, length = load(gx, i), load(gy, i), load(u, i)
            factor = splat(1) / ((length + splat(1e-3)) * root(length + usual))
            store(u, i, (dx * dx - dy * dy) * factor)
            store(v, i, two * dx * dy * factor)
    return edges


def descriptors_of(edges: Array, visible: Array | None = None) -> Array:
    """A unit vector for each patch: histograms of its edges' directions, less what is the same all over it.

    `visible` tells for each of the `descriptor_centres` whether it lies in the patch's picture.
    """
    cells = _histograms(edges)
    cells = cells[:, :, 1:] + cells[:, :, :-1]
    cells = cells[..., 1:] + cells[..., :-1]
    strength = np.sqrt(np.einsum("nbyx,nbyx->nyx", cells, cells))[:, None]
    cells /= strength + strength.mean(axis=(2, 3), keepdims=True) / 2 + 8
    np.sqrt(cells, out=cells)
    cells -= cells.mean(axis=1, keepdims=True)
    cells = cells.reshape(len(edges), _BINS, -1)
    seen = np.ones_like(cells[:, 0]) if visible is None else visible.astype(np.float32)
    cells -= cells @ (seen / (seen.sum(axis=1, keepdims=True) + np.float32(1e-6)))[..., None]
    cells *= seen[:, None]
    return as_units(cells.reshape(len(edges), -1))


def as_units(vectors: Array) -> Array:
    """Scales the rows in place."""
    vectors *= 1 / (np.sqrt(np.vecdot(vectors, vectors)) + np.float32(1e-6))[:, None]
    return vectors


@cache
def descriptor_centres(width: int, height: int) -> Array:
    """(n, 2), in a patch of this size without its padding."""
    return np.asarray(np.mgrid[_CELL:height:_CELL, _CELL:width:_CELL].reshape(2, -1)[::-1].T)


@kernel
def _histograms(edges: Array) -> Array:
    """Each pixel votes for a direction by the fourth power of the cosine between twice their angles."""
    count, _, height, width = edges.shape
    rows, columns, plane = (height - 2 * PAD) // _CELL, (width - 2 * PAD) // _CELL, height * width
    cells, zero = np.empty((count, _BINS, rows, columns), np.float32), splat(0)
    lines = np.empty((3, _CELL, WIDTH), np.float32)
    for n in range(count):
        for row in range(rows):
            for column in range(0, columns, WIDTH // _CELL):
                for y in range(_CELL):
                    at = 4 * n * plane + (PAD + row * _CELL + y) * width + PAD + column * _CELL
                    gx, gy = load(edges, at), load(edges, at + plane)
                    energy = gx * gx + gy * gy + splat(1e-6)
                    store(lines, y * WIDTH, (gx * gx - gy * gy) / energy)
                    store(lines, (_CELL + y) * WIDTH, splat(2) * gx * gy / energy)
                    store(lines, (2 * _CELL + y) * WIDTH, root(energy))
                for b in range(_BINS):
                    cos, sin, votes = splat(_COSINES[b]), splat(_SINES[b]), zero
                    for y in range(_CELL):
                        near = larger(load(lines, y * WIDTH) * cos + load(lines, (_CELL + y) * WIDTH) * sin, zero)
                        votes += load(lines, (2 * _CELL + y) * WIDTH) * (near * near) * (near * near)
                    votes = pair_sums(pair_sums(votes, zero), zero)
                    for k in range(WIDTH // _CELL):
                        if column + k < columns:
                            cells[n, b, row, column + k] = lane(votes, k)
    return cells
