"""The edges of small grey patches, in forms that do not care which side of an edge is the darker."""

import numpy as np

from gridsearch_core.plugin import Array, kernel

PAD = 4
"""Patches have this many pixels all round, for gradients and for shifts."""
_BINS, _CELL = 8, 4


@kernel
def edges_of(patches: Array) -> Array:
    """(n, 4, h, w): the gradient's x and y, then a vector at twice its angle, in which strong edges are held back."""
    f = np.float32
    count, height, width = patches.shape
    edges = np.zeros((count, 4, height, width), np.float32)
    for n in range(count):
        total = f(0)
        for y in range(1, height - 1):
            above, row, below, gx, gy = (
                patches[n, y - 1],
                patches[n, y],
                patches[n, y + 1],
                edges[n, 0, y],
                edges[n, 1, y],
            )
            for x in range(width - 2):
                falling, rising = f(below[x + 2]) - f(above[x]), f(above[x + 2]) - f(below[x])
                dx = (falling + rising + f(2) * (f(row[x + 2]) - f(row[x]))) * f(1 / 8)
                dy = (falling - rising + f(2) * (f(below[x + 1]) - f(above[x + 1]))) * f(1 / 8)
                gx[x + 1], gy[x + 1] = dx, dy
                total += np.sqrt(dx * dx + dy * dy)
        usual = total / f(height * width) + f(1)
        gx, gy, u, v = edges[n, 0].ravel(), edges[n, 1].ravel(), edges[n, 2].ravel(), edges[n, 3].ravel()
        for i in range(height * width):
            length = np.sqrt(gx[i] * gx[i] + gy[i] * gy[i])
            factor = f(1) / ((length + f(1e-3)) * np.sqrt(length + usual))
            u[i], v[i] = (gx[i] * gx[i] - gy[i] * gy[i]) * factor, f(2) * gx[i] * gy[i] * factor
    return edges


def descriptors_of(edges: Array, visible: Array | None = None) -> Array:
    """A unit vector for each patch: histograms of its edges' directions, less what is the same all over it.

    `visible` tells for each of the `descriptor_centres` whether it lies in the patch's picture.
    """
    cells = _histograms(edges)
    cells = cells[:, :, 1:] + cells[:, :, :-1]
    cells = cells[..., 1:] + cells[..., :-1]
    strength = np.sqrt(np.einsum("nbyx,nbyx->nyx", cells, cells))[:, None]
    cells = np.sqrt(cells / (strength + strength.mean(axis=(2, 3), keepdims=True) / 2 + 8))
    cells -= cells.mean(axis=1, keepdims=True)
    cells = cells.reshape(len(edges), _BINS, -1)
    seen = np.ones_like(cells[:, :1]) if visible is None else visible[:, None].astype(np.float32)
    usual = (cells * seen).sum(axis=2, keepdims=True) / (seen.sum(axis=2, keepdims=True) + np.float32(1e-6))
    vectors = ((cells - usual) * seen).reshape(len(edges), -1)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-6)))


def descriptor_centres(width: int, height: int) -> Array:
    """(n, 2), in a patch of this size without its padding."""
    return np.asarray(np.mgrid[_CELL:height:_CELL, _CELL:width:_CELL].reshape(2, -1)[::-1].T)


@kernel
def _histograms(edges: Array) -> Array:
    """Each pixel votes for a direction by the fourth power of the cosine between twice their angles."""
    f = np.float32
    height, width = edges.shape[2] - 2 * PAD, edges.shape[3] - 2 * PAD
    cells = np.zeros((len(edges), _BINS, height // _CELL, width // _CELL), np.float32)
    votes, lengths = np.empty((_BINS, width), np.float32), np.empty(width, np.float32)
    us, vs = np.empty(width, np.float32), np.empty(width, np.float32)
    turns = np.arange(_BINS) * (2 * np.pi / _BINS)
    cos, sin = np.cos(turns).astype(np.float32), np.sin(turns).astype(np.float32)
    for n in range(len(edges)):
        for row in range(height // _CELL):
            votes[:] = 0
            for y in range(PAD + row * _CELL, PAD + (row + 1) * _CELL):
                gx, gy = edges[n, 0, y, PAD:], edges[n, 1, y, PAD:]
                for x in range(width):
                    energy = gx[x] * gx[x] + gy[x] * gy[x] + f(1e-6)
                    us[x], vs[x] = (gx[x] * gx[x] - gy[x] * gy[x]) / energy, f(2) * gx[x] * gy[x] / energy
                    lengths[x] = np.sqrt(energy)
                for b in range(_BINS):
                    own, c, s = votes[b], cos[b], sin[b]
                    for x in range(width):
                        near = max(us[x] * c + vs[x] * s, f(0))
                        own[x] += lengths[x] * (near * near) * (near * near)
            for b in range(_BINS):
                for x in range(width):
                    cells[n, b, row, x // _CELL] += votes[b, x]
    return cells
