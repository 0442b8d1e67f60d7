"""Fitting an affine transform to the tentative matches of each picture.

One match of two oriented regions fixes a transform, so hypotheses need no random sampling: each strong match proposes
one, and the best are refitted to their inliers (Philbin et al., 2007; Chum et al., 2003).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridsearch_core.plugin import Array, Box, Example, Matches, Points, kernel

# The rows of the table of matches: for the query's point and then the picture's, the position and the two axes of
# its frame; the weight; and the kind, which tells whether the match mirrors, and whether it swaps light and dark.
_QX, _QY, _QUX, _QUY, _QVX, _QVY, _PX, _PY, _PUX, _PUY, _PVX, _PVY, _WEIGHT, _KIND = range(14)
_SWAPPED, _MIRRORED = 1, 2
_PLACES = 1 << 14
_REFITTED = 3
_REFITS = 3


class Tolerances(NamedTuple):
    position: float
    """As a share of the object's size in the picture."""
    angle: float
    """In radians."""
    scale: float
    """As a ratio."""
    hypotheses: int
    base: float
    """What every inlier adds to a fit's score, beside its weight."""
    falloff: float
    """The share of that which an inlier loses at the edge of the tolerance."""
    prior: float = 0.02
    place: float = 40.0


@dataclass(frozen=True)
class Fits:
    """For each picture, some instances, best first. One with no inliers is absent."""

    transform: Array
    """(pictures, instances, 3, 3)."""
    score: Array
    inliers: Array
    swapped: Array
    table: Array
    starts: Array
    instance_of: Array
    """For each match, the instance that it is an inlier of, or -1."""

    def pairs(self, picture: int, instance: int) -> Array:
        own = slice(self.starts[picture], self.starts[picture + 1])
        return self.table[:, own][:, self.instance_of[own] == instance][[_QX, _QY, _PX, _PY]].T


def object_size(outline: Box) -> float:
    return math.sqrt((outline[2] - outline[0]) * (outline[3] - outline[1]))


def match_table(query: Points, stored: Points, feature: Array, weight: Array) -> Array:
    """Match i is of `query[feature[i]]` and `stored[i]`."""

    def columns(points: Points) -> tuple[Array, Array]:
        rows = np.concatenate([points.xy.T, points.axes().reshape(4, -1)], dtype=np.float32)
        mirrored = rows[2] * rows[5] < rows[3] * rows[4]
        return rows, points.polarities() * np.uint8(_SWAPPED) | mirrored * np.uint8(_MIRRORED)

    (ours, our_kind), (theirs, their_kind) = columns(query), columns(stored)
    table = np.empty((14, len(feature)), np.float32)
    table[:_PX], table[_PX:_WEIGHT] = ours.take(feature, axis=1), theirs
    table[_WEIGHT], table[_KIND] = weight, our_kind.take(feature) ^ their_kind
    return table


def fit_pictures(
    matches: Matches, example: Example, pictures: Array, tolerances: Tolerances, instances: int, most: int
) -> Fits:
    """From at most `most` of the strongest matches in each picture."""
    priority = matches.weight if matches.priority is None else matches.weight * np.sqrt(matches.priority + 0.1)
    chosen, starts = _strongest(*matches.in_pictures(pictures), priority.astype(np.float32, copy=False), most)
    stored = matches.field.points(matches.picture.take(chosen), matches.row.take(chosen))
    query = example.features[matches.field.features].points
    table = match_table(query, stored, matches.feature.take(chosen), matches.weight.take(chosen))
    return fit_table(table, starts, object_size(example.outline), tolerances, instances)


def fit_table(table: Array, starts: Array, size: float, tolerances: Tolerances, instances: int) -> Fits:
    """Each picture's matches come strongest first."""
    transform, score, inliers, kind, instance_of = _fit_all(table, starts, size, tolerances, instances)
    return Fits(transform, score, inliers, kind & _SWAPPED > 0, table, starts, instance_of)


def boxes_under(transforms: Array, outline: Box) -> Array:
    """The upright box around the outline under each transform."""
    x0, y0, x1, y1 = outline
    corners = transforms[..., :2, :] @ np.array([[x0, x1, x0, x1], [y0, y0, y1, y1], [1, 1, 1, 1]])
    return np.concatenate([corners.min(axis=-1), corners.max(axis=-1)], axis=-1)


@kernel
def _strongest(numbers: Array, starts: Array, weight: Array, most: int) -> tuple[Array, Array]:
    """Of each run of match numbers, the strongest, in order. A counting sort on 256 steps of weight is near enough."""
    chosen, chosen_starts = np.empty_like(numbers), np.zeros_like(starts)
    places, steps = np.empty(257, np.int64), np.empty(len(numbers), np.uint8)
    for run in range(len(starts) - 1):
        own, at = numbers[starts[run] : starts[run + 1]], chosen_starts[run]
        top = 1e-9
        for number in own:
            top = max(top, weight[number])
        places[:] = 0
        for i, number in enumerate(own):
            steps[i] = 255 - int(max(weight[number], 0) * 255 / top)
            places[steps[i] + 1] += 1
        for step in range(256):
            places[step + 1] += places[step]
        for i, number in enumerate(own):
            if places[steps[i]] < most:
                chosen[at + places[steps[i]]] = number
            places[steps[i]] += 1
        chosen_starts[run + 1] = at + min(len(own), most)
    return chosen[: chosen_starts[-1]], chosen_starts


@kernel
def _propose(m: Array, i: int, out: Array) -> None:
    """The transform that carries match i's query frame onto its picture frame."""
    det = m[_QUX, i] * m[_QVY, i] - m[_QVX, i] * m[_QUY, i]
    for row in range(2):
        u, v = m[_PUX + row, i], m[_PVX + row, i]
        a, b = (u * m[_QVY, i] - v * m[_QUY, i]) / det, (v * m[_QUX, i] - u * m[_QVX, i]) / det
        out[row, 0], out[row, 1], out[row, 2] = a, b, m[_PX + row, i] - a * m[_QX, i] - b * m[_QY, i]


@kernel
def _agreement(
    m: Array, count: int, t: Array, kind: float, size: float, slack: float, tol: Tolerances, out: Array
) -> float:
    """What each match would add to the score of `t`, and the sum of that."""
    f = np.float32
    a, b, tx, c, d, ty = f(t[0, 0]), f(t[0, 1]), f(t[0, 2]), f(t[1, 0]), f(t[1, 1]), f(t[1, 2])
    per_reach = f(1 / ((slack * tol.position * size) ** 2 * abs(a * d - b * c)))
    tangent, ratio, base, falloff, own = f(math.tan(tol.angle)), f(tol.scale**2), f(tol.base), f(tol.falloff), f(kind)
    total = f(0)
    for i in range(count):
        ex, ey = a * m[_QX, i] + b * m[_QY, i] + tx - m[_PX, i], c * m[_QX, i] + d * m[_QY, i] + ty - m[_PY, i]
        error = (ex * ex + ey * ey) * per_reach
        ux, uy, px, py = a * m[_QUX, i] + b * m[_QUY, i], c * m[_QUX, i] + d * m[_QUY, i], m[_PUX, i], m[_PUY, i]
        ours, theirs = ux * ux + uy * uy, px * px + py * py
        agrees = (error < f(1)) & (m[_KIND, i] == own) & (abs(ux * py - uy * px) < tangent * (ux * px + uy * py))
        agrees &= (ours < ratio * theirs) & (theirs < ratio * ours)
        out[i] = (base + m[_WEIGHT, i]) * (f(1) - falloff * error) if agrees else f(0)
        total += out[i]
    return total  # type: ignore[return-value]


@kernel
def _one_to_one(gains: Array, count: int, places: Array, taken: Array, stamp: int) -> float:
    """Keep only the strongest inlier at each place of the query and of the picture. Returns the sum of the rest."""
    total = 0.0
    for i in range(count):
        if gains[i] > 0:
            if taken[0, places[0, i]] == stamp or taken[1, places[1, i]] == stamp:
                gains[i] = 0
            else:
                taken[0, places[0, i]] = taken[1, places[1, i]] = stamp
                total += gains[i]
    return total


@kernel
def _refit(m: Array, count: int, gains: Array, size: float, prior: float, t: Array) -> bool:
    """Weighted least squares on the inliers' positions and frames. The frames settle what points on a line leave open."""
    total = qx = qy = px = py = 0.0
    for i in range(count):
        g = gains[i]
        total, qx, qy, px, py = (
            total + g,
            qx + g * m[_QX, i],
            qy + g * m[_QY, i],
            px + g * m[_PX, i],
            py + g * m[_PY, i],
        )
    if total <= 0:
        return False
    qx, qy, px, py = qx / total, qy / total, px / total, py / total
    xx = xy = yy = ax = ay = bx = by = 0.0
    for i in range(count):
        if gains[i] > 0:
            # Each axis of a frame counts as a pair of points a small share of the object apart.
            lever = (prior * size) ** 2 / abs(m[_QUX, i] * m[_QVY, i] - m[_QVX, i] * m[_QUY, i])
            for part in range(3):
                x, y, u, v = m[_QX + 2 * part, i], m[_QY + 2 * part, i], m[_PX + 2 * part, i], m[_PY + 2 * part, i]
                g = gains[i] * lever
                if part == 0:
                    x, y, u, v, g = x - qx, y - qy, u - px, v - py, gains[i]
                xx, xy, yy = xx + g * x * x, xy + g * x * y, yy + g * y * y
                ax, ay, bx, by = ax + g * u * x, ay + g * u * y, bx + g * v * x, by + g * v * y
    det = xx * yy - xy * xy
    a, b, c, d = (
        (ax * yy - ay * xy) / det,
        (ay * xx - ax * xy) / det,
        (bx * yy - by * xy) / det,
        (by * xx - bx * xy) / det,
    )
    area = a * d - b * c
    # No camera turns an object inside out, or squeezes it by more than five: (s1² + s2²) / (s1 s2) = 5 + 1/5.
    if not (area * (t[0, 0] * t[1, 1] - t[0, 1] * t[1, 0]) > 0 and a * a + b * b + c * c + d * d < 5.2 * abs(area)):
        return False
    t[0, 0], t[0, 1], t[0, 2], t[1, 0], t[1, 1], t[1, 2] = a, b, px - a * qx - b * qy, c, d, py - c * qx - d * qy
    return True


@kernel
def _set_aside(m: Array, count: int, gains: Array) -> None:
    """Take the matches within the inliers' extent out of the search for further instances."""
    x0 = y0 = np.inf
    x1 = y1 = -np.inf
    for i in range(count):
        if gains[i] > 0:
            x0, y0, x1, y1 = min(x0, m[_PX, i]), min(y0, m[_PY, i]), max(x1, m[_PX, i]), max(y1, m[_PY, i])
    for i in range(count):
        if x0 <= m[_PX, i] <= x1 and y0 <= m[_PY, i] <= y1:
            m[_KIND, i] = -1


@kernel
def _fit_all(
    table: Array, starts: Array, size: float, tol: Tolerances, instances: int
) -> tuple[Array, Array, Array, Array, Array]:
    pictures, longest = len(starts) - 1, 1
    for picture in range(pictures):
        longest = max(longest, starts[picture + 1] - starts[picture])
    transforms, scores = np.zeros((pictures, instances, 3, 3)), np.zeros((pictures, instances))
    inliers, kinds = np.zeros((pictures, instances), np.int64), np.zeros((pictures, instances), np.int64)
    instance_of = np.full(table.shape[1], -1, np.int32)
    m, places = np.empty((len(table), longest), np.float32), np.empty((2, longest), np.int32)
    gains, best_gains, tried = np.empty(longest, np.float32), np.empty(longest, np.float32), np.empty(longest)
    taken, stamp, t = np.zeros((2, _PLACES), np.int32), 0, np.eye(3)
    for picture in range(pictures):
        start, count = starts[picture], starts[picture + 1] - starts[picture]
        for row in range(len(table)):
            for i in range(count):
                m[row, i] = table[row, start + i]
        for i in range(count):
            # Views of the query, and SIFT's second orientations, repeat a point almost in place.
            places[0, i] = (int(m[_QX, i] * tol.place / size) + 131 * int(m[_QY, i] * tol.place / size)) % _PLACES
            places[1, i] = (int(m[_PX, i] / 2) + 421 * int(m[_PY, i] / 2)) % _PLACES
        for instance in range(instances):
            tried[:count] = proposed = 0
            for i in range(count):
                if proposed == tol.hypotheses:
                    break
                if m[_KIND, i] < 0 or tried[i] < 0:
                    continue
                proposed += 1
                _propose(m, i, t)
                _agreement(m, count, t, m[_KIND, i], size, 2.0, tol, gains)
                stamp += 1
                tried[i] = _one_to_one(gains, count, places, taken, stamp)
            for _ in range(_REFITTED):
                seed = np.argmax(tried[:count]) if count else 0
                if not count or tried[seed] <= 0.5 * scores[picture, instance]:
                    break
                tried[seed], kind = 0, m[_KIND, seed]
                _propose(m, seed, t)
                for step in range(_REFITS + 1):
                    _agreement(m, count, t, kind, size, 2.0 if step < 2 else 1.0, tol, gains)
                    stamp += 1
                    score = _one_to_one(gains, count, places, taken, stamp)
                    if step < _REFITS:
                        _refit(m, count, gains, size, tol.prior, t)
                for i in range(count):
                    tried[i] = 0 if gains[i] > 0 else tried[i]  # these would lead to the same fit
                if score > scores[picture, instance]:
                    scores[picture, instance], kinds[picture, instance] = score, kind
                    for k in range(9):
                        transforms[picture, instance, k // 3, k % 3] = t[k // 3, k % 3]
                    gains, best_gains = best_gains, gains
            if scores[picture, instance] <= 0:
                break
            for i in range(count):
                if best_gains[i] > 0:
                    instance_of[start + i] = instance
                    inliers[picture, instance] += 1
            _set_aside(m, count, best_gains)
    return transforms, scores, inliers, kinds, instance_of
