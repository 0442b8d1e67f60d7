"""The pose of an object from pairs of matches, for points that lack a scale or an angle.

As complex numbers, matches i and j fix one turn and zoom: z = (p_j - p_i) / (q_j - q_i). If i is true, all its true
partners give about the same z, while those of a false match scatter.
"""

import math
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from gridsearch_core.plugin import Array, Box, Points, kernel, starts_of

from .match_table import KIND, PUX, PUY, PVX, PVY, PX, PY, QUX, QUY, QVX, QVY, QX, QY, WEIGHT, strongest, table_of

PARTNERS = 32
SCRATCH = (5, PARTNERS)
_APART = 0.06  # of the object's size. Nearer points say little of the pose, and are often one point found twice.
_APART_IN_PICTURE = 3.0  # pixels
_SPREAD = 0.12  # of z, which leaves room for some foreshortening
_RATIO, _TANGENT = 1.6, math.tan(math.radians(25))


class Lacks(NamedTuple):
    scale: bool
    angle: bool

    @classmethod
    def of(cls, words: Set[str]) -> "Lacks | None":
        """None for whole frames, so that kernels are compiled without the branches for a lack."""
        return cls("scale" in words, "angle" in words) if words else None


def size_of(outline: Box) -> float:
    return math.sqrt((outline[2] - outline[0]) * (outline[3] - outline[1]))


def pair_support(
    query: Points, outline: Box, stored: Points, feature: Array, picture: Array, weight: Array, lacks: Lacks
) -> Array:
    """As `pose_support`: the weight of the others that agree with each match, among the strongest in its picture."""
    starts = starts_of(np.unique(picture, return_counts=True)[1])
    partners, partner_starts = strongest(weight.astype(np.float32, copy=False), starts, PARTNERS)
    return _supports(
        table_of(query, stored, feature, weight), starts, partners, partner_starts, size_of(outline), lacks
    )


@kernel
def _supports(m: Array, starts: Array, partners: Array, partner_starts: Array, size: float, lacks: Lacks) -> Array:
    support, scratch = np.zeros(m.shape[1], np.float32), np.empty(SCRATCH, np.float32)
    for run in range(len(starts) - 1):
        own = partners[partner_starts[run] : partner_starts[run + 1]]
        for i in range(starts[run], starts[run + 1]):
            support[i] = pose_with(m, i, own, size, lacks, scratch)[2]
    return support


@kernel
def _allows(m: Array, i: int, zx: float, zy: float, lacks: Lacks) -> bool:
    """Whether what match i does measure fits the turn and zoom z."""
    ux, uy, px, py = zx * m[QUX, i] - zy * m[QUY, i], zy * m[QUX, i] + zx * m[QUY, i], m[PUX, i], m[PUY, i]
    ours, theirs = ux * ux + uy * uy, px * px + py * py
    in_size = lacks.scale or (ours < _RATIO**2 * theirs and theirs < _RATIO**2 * ours)
    return bool(in_size and (lacks.angle or abs(ux * py - uy * px) < _TANGENT * (ux * px + uy * py)))


@kernel
def pose_with(
    m: Array, i: int, partners: Array, size: float, lacks: Lacks, scratch: Array
) -> tuple[float, float, float]:
    """The z on which most partners agree with match i, or 0. Then their weight, less the one that proposed it."""
    f = np.float32
    apart, count = f((_APART * size) ** 2), 0
    for j in partners:
        qx, qy, px, py = m[QX, j] - m[QX, i], m[QY, j] - m[QY, i], m[PX, j] - m[PX, i], m[PY, j] - m[PY, i]
        span = qx * qx + qy * qy
        if span > apart and px * px + py * py > _APART_IN_PICTURE**2 and m[KIND, j] == m[KIND, i]:
            zx, zy = (px * qx + py * qy) / span, (py * qx - px * qy) / span
            if _allows(m, i, zx, zy, lacks) and _allows(m, j, zx, zy, lacks):
                scratch[0, count], scratch[1, count], scratch[2, count], scratch[3, count] = zx, zy, qx, qy
                scratch[4, count] = m[WEIGHT, j]
                count += 1
    best_x, best_y, most = f(0), f(0), f(-1)
    for a in range(count):
        zx, zy, qx, qy = scratch[0, a], scratch[1, a], scratch[2, a], scratch[3, a]
        reach, total = f(_SPREAD**2) * (zx * zx + zy * zy), f(0)
        for b in range(count):
            ex, ey, dx, dy = scratch[0, b] - zx, scratch[1, b] - zy, scratch[2, b] - qx, scratch[3, b] - qy
            total += scratch[4, b] if (ex * ex + ey * ey < reach) & (dx * dx + dy * dy > apart) else f(0)
        if total > most:
            best_x, best_y, most = zx, zy, total
    return float(best_x), float(best_y), float(max(most, f(0)))


@kernel
def fill_frames(m: Array, count: int, t: Array, lacks: Lacks) -> None:
    """Give the picture's frames what `t` predicts for all that they do not measure, so that it passes every check."""
    a, b, c, d = np.float32(t[0, 0]), np.float32(t[0, 1]), np.float32(t[1, 0]), np.float32(t[1, 1])
    for i in range(count):
        ux, uy = a * m[QUX, i] + b * m[QUY, i], c * m[QUX, i] + d * m[QUY, i]
        vx, vy = a * m[QVX, i] + b * m[QVY, i], c * m[QVX, i] + d * m[QVY, i]
        longer = np.sqrt((m[PUX, i] * m[PUX, i] + m[PUY, i] * m[PUY, i]) / (ux * ux + uy * uy))
        if lacks.angle:
            by = np.float32(1) if lacks.scale else longer
            m[PUX, i], m[PUY, i], m[PVX, i], m[PVY, i] = ux * by, uy * by, vx * by, vy * by
        else:
            for row in range(PUX, PVY + 1):
                m[row, i] /= longer
