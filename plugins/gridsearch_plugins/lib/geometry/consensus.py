"""The kernels that find the largest set of matches that agree on an affine transform."""

import math
from typing import NamedTuple

import numpy as np

from gridsearch_core.plugin import Array, kernel

from .match_table import KIND, PUX, PUY, PVX, PX, PY, QUX, QUY, QVX, QVY, QX, QY, WEIGHT
from .pair_poses import PARTNERS, SCRATCH, Lacks, fill_frames, pose_with

_PLACES = 1 << 13
_PLACES_ACROSS = 25  # the object is cut into this many places each way, and each gives one inlier at most
_FIRST_SLACK = 2.0  # a transform from one match is rough, so it starts with a wider tolerance
_REFITTED = 3
_REFITS = 3
_FRAME_LEVER = 0.08
_PATIENCE = 2  # accidents in a row end the search for a picture's further instances
_MANY_INLIERS = 7  # are no accident whatever they weigh: on a wall of copies, each match is damped as a burst


class Tolerances(NamedTuple):
    position: float
    """As a share of the object's size in the picture."""
    angle: float
    """In radians."""
    scale: float
    """As a ratio."""
    hypotheses: int
    falloff: float
    """The share of its weight that an inlier loses at the edge of the tolerance."""
    chance: float = 0.0
    """A picture's further fits that score no more than this count as accidents."""


@kernel
def _propose(m: Array, i: int, out: Array) -> None:
    """The transform that carries match i's query frame onto its picture frame."""
    det = m[QUX, i] * m[QVY, i] - m[QVX, i] * m[QUY, i]
    for row in range(2):
        u, v = m[PUX + row, i], m[PVX + row, i]
        a, b = (u * m[QVY, i] - v * m[QUY, i]) / det, (v * m[QUX, i] - u * m[QVX, i]) / det
        out[row, 0], out[row, 1], out[row, 2] = a, b, m[PX + row, i] - a * m[QX, i] - b * m[QY, i]


@kernel
def _propose_in_pair(m: Array, count: int, i: int, size: float, lacks: Lacks, out: Array) -> bool:
    """The turn, zoom and shift of match i and its best partner, if it has one."""
    partners, found = np.empty(PARTNERS, np.int64), 0
    for j in range(count):
        if m[KIND, j] == m[KIND, i] and found < PARTNERS:
            partners[found], found = j, found + 1
    a, c, _ = pose_with(m, i, partners[:found], size, lacks, np.empty(SCRATCH, np.float32))
    if a == 0 and c == 0:
        return False
    out[0, 0], out[0, 1], out[0, 2] = a, -c, m[PX, i] - a * m[QX, i] + c * m[QY, i]
    out[1, 0], out[1, 1], out[1, 2] = c, a, m[PY, i] - c * m[QX, i] - a * m[QY, i]
    fill_frames(m, count, out, lacks)
    return True


@kernel
def _agreement(
    m: Array, count: int, t: Array, kind: float, size: float, slack: float, tol: Tolerances, out: Array
) -> None:
    """What each match would add to the score of `t`: nothing, if it is an outlier."""
    f = np.float32
    a, b, tx, c, d, ty = f(t[0, 0]), f(t[0, 1]), f(t[0, 2]), f(t[1, 0]), f(t[1, 1]), f(t[1, 2])
    per_reach = f(1 / ((slack * tol.position * size) ** 2 * abs(a * d - b * c)))
    tangent, ratio, falloff, own = f(math.tan(tol.angle)), f(tol.scale**2), f(tol.falloff), f(kind)
    for i in range(count):
        ex, ey = a * m[QX, i] + b * m[QY, i] + tx - m[PX, i], c * m[QX, i] + d * m[QY, i] + ty - m[PY, i]
        error = (ex * ex + ey * ey) * per_reach
        ux, uy, px, py = a * m[QUX, i] + b * m[QUY, i], c * m[QUX, i] + d * m[QUY, i], m[PUX, i], m[PUY, i]
        ours, theirs = ux * ux + uy * uy, px * px + py * py
        agrees = (error < f(1)) & (m[KIND, i] == own) & (abs(ux * py - uy * px) < tangent * (ux * px + uy * py))
        agrees &= (ours < ratio * theirs) & (theirs < ratio * ours)
        out[i] = m[WEIGHT, i] * (f(1) - falloff * error) if agrees else f(0)


@kernel
def _one_to_one(gains: Array, count: int, places: Array, taken: Array) -> float:
    """Keep only the first inlier at each place of the query and of the picture. Returns the sum of those kept."""
    total, last = 0.0, 0
    for i in range(count):
        if gains[i] > 0:
            if taken[0, places[0, i]] or taken[1, places[1, i]]:
                gains[i] = 0
            else:
                taken[0, places[0, i]] = taken[1, places[1, i]] = True
                total, last = total + gains[i], i + 1
    for i in range(last):
        taken[0, places[0, i]] = taken[1, places[1, i]] = False
    return total


@kernel
def _refit(m: Array, count: int, gains: Array, size: float, t: Array) -> None:
    """Weighted least squares on the inliers' positions and frames. Frames settle what points on a line leave open."""
    total = qx = qy = px = py = 0.0
    for i in range(count):
        g = gains[i]
        total, qx, qy = total + g, qx + g * m[QX, i], qy + g * m[QY, i]
        px, py = px + g * m[PX, i], py + g * m[PY, i]
    if total <= 0:
        return
    qx, qy, px, py = qx / total, qy / total, px / total, py / total
    xx = xy = yy = ax = ay = bx = by = 0.0
    for i in range(count):
        if gains[i] > 0:
            # Each axis of a frame counts as a pair of points a small share of the object apart.
            lever = (_FRAME_LEVER * size) ** 2 / abs(m[QUX, i] * m[QVY, i] - m[QVX, i] * m[QUY, i])
            for part in range(3):
                x, y, u, v = m[QX + 2 * part, i], m[QY + 2 * part, i], m[PX + 2 * part, i], m[PY + 2 * part, i]
                g = gains[i] * lever
                if part == 0:
                    x, y, u, v, g = x - qx, y - qy, u - px, v - py, gains[i]
                xx, xy, yy = xx + g * x * x, xy + g * x * y, yy + g * y * y
                ax, ay, bx, by = ax + g * u * x, ay + g * u * y, bx + g * v * x, by + g * v * y
    det = xx * yy - xy * xy
    a, b = (ax * yy - ay * xy) / det, (ay * xx - ax * xy) / det
    c, d = (bx * yy - by * xy) / det, (by * xx - bx * xy) / det
    area = a * d - b * c
    # No camera turns an object inside out, or squeezes it by more than five: (s1² + s2²) / (s1 s2) = 5 + 1/5.
    if not (area * (t[0, 0] * t[1, 1] - t[0, 1] * t[1, 0]) > 0 and a * a + b * b + c * c + d * d < 5.2 * abs(area)):
        return
    t[0, 0], t[0, 1], t[0, 2], t[1, 0], t[1, 1], t[1, 2] = a, b, px - a * qx - b * qy, c, d, py - c * qx - d * qy


@kernel
def _set_aside(m: Array, count: int, gains: Array) -> None:
    """Take the matches within the inliers' extent out of the search for further instances."""
    x0 = y0 = np.inf
    x1 = y1 = -np.inf
    for i in range(count):
        if gains[i] > 0:
            x0, y0, x1, y1 = min(x0, m[PX, i]), min(y0, m[PY, i]), max(x1, m[PX, i]), max(y1, m[PY, i])
    for i in range(count):
        if x0 <= m[PX, i] <= x1 and y0 <= m[PY, i] <= y1:
            m[KIND, i] = -1


@kernel
def _best_fit(
    m: Array, count: int, size: float, tol: Tolerances, lacks: Lacks | None, best: Array, best_gains: Array
) -> tuple[float, float]:
    """Writes the transform and what each match adds to it. Returns its score and its kind."""
    gains, tried, t = np.empty(count, np.float32), np.zeros(count), np.zeros((3, 3))
    t[2, 2] = 1
    places, taken = np.empty((2, count), np.int32), np.zeros((2, _PLACES), np.bool_)
    for i in range(count):
        # Views of the query, and a point's second direction, repeat it almost in place.
        x, y = int(m[QX, i] * _PLACES_ACROSS / size), int(m[QY, i] * _PLACES_ACROSS / size)
        places[0, i], places[1, i] = (x + 67 * y) % _PLACES, (int(m[PX, i] / 2) + 421 * int(m[PY, i] / 2)) % _PLACES
    proposed = 0
    for i in range(count):
        if m[KIND, i] >= 0 and proposed < tol.hypotheses:
            proposed += 1
            if lacks is None:
                _propose(m, i, t)
            elif not _propose_in_pair(m, count, i, size, lacks, t):
                continue
            _agreement(m, count, t, m[KIND, i], size, _FIRST_SLACK, tol, gains)
            tried[i] = _one_to_one(gains, count, places, taken)
    best_score = best_kind = 0.0
    for _ in range(min(_REFITTED, count)):
        seed = 0
        for i in range(count):
            seed = i if tried[i] > tried[seed] else seed
        if tried[seed] <= best_score / 2:
            break
        tried[seed], kind, score = 0, m[KIND, seed], 0.0
        if lacks is None:
            _propose(m, seed, t)
        else:
            _propose_in_pair(m, count, seed, size, lacks, t)
        for step in range(_REFITS + 1):
            if step:
                _refit(m, count, gains, size, t)
                if lacks is not None:
                    fill_frames(m, count, t, lacks)
            _agreement(m, count, t, kind, size, _FIRST_SLACK if step < 2 else 1.0, tol, gains)
            score = _one_to_one(gains, count, places, taken)
        better = score > best_score
        for i in range(count):
            tried[i] = 0 if gains[i] > 0 else tried[i]  # these would lead to the same fit
            best_gains[i] = gains[i] if better else best_gains[i]
        if better:
            best_score, best_kind = score, kind
            for k in range(9):
                best[k // 3, k % 3] = t[k // 3, k % 3]
    return best_score, best_kind


@kernel
def fit_all(
    table: Array, starts: Array, size: float, tol: Tolerances, instances: int, lacks: Lacks | None = None
) -> tuple[Array, Array, Array, Array, Array]:
    """How many fits each picture has, the transform, score and kind of each fit, and each match's fit, or -1."""
    pictures = len(starts) - 1
    room = min(pictures * instances, table.shape[1] + 1)  # a fit uses up at least one match
    transforms, scores, swapped = np.empty((room, 3, 3)), np.empty(room), np.empty(room, np.bool_)
    counts, fit_of, held = np.zeros(pictures, np.int64), np.full(table.shape[1], -1, np.int64), 0
    for picture in range(pictures):
        start, count = starts[picture], starts[picture + 1] - starts[picture]
        m, gains = np.empty((len(table), count), np.float32), np.empty(count, np.float32)
        for row in range(len(table)):
            for i in range(count):
                m[row, i] = table[row, np.uint64(start + i)]
        misses = 0
        while counts[picture] < instances and held < room and misses < _PATIENCE:
            score, kind = _best_fit(m, count, size, tol, lacks, transforms[held], gains)
            if score <= 0:
                break
            inliers = 0
            for i in range(count):
                inliers += gains[i] > 0
            if counts[picture] and score <= tol.chance and inliers < _MANY_INLIERS:
                misses += 1
                for i in range(count):  # an accident's extent may hold an instance, so only its inliers go
                    m[KIND, i] = -1 if gains[i] > 0 else m[KIND, i]
                continue
            scores[held], swapped[held], misses = score, kind > 0, 0
            for i in range(count):
                if gains[i] > 0:
                    fit_of[start + i] = held
            counts[picture], held = counts[picture] + 1, held + 1
            _set_aside(m, count, gains)
    return counts, transforms[:held], scores[:held], swapped[:held], fit_of
