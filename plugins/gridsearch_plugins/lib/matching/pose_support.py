"""How far the other matches in a picture agree with each match about the object's pose (Lowe, 2004, section 7.3)."""

import numpy as np

from gridsearch_core.plugin import Array, Box, Points, kernel

# A bin is an octave of scale, an eighth of a turn, and 0.4 of the object's size each way.
_ANGLES = 8
_PER_SIZE = np.float32(2.5)
_TABLE = 1 << 13
_AT_ONCE = 512  # matches, whose poses stay in the cache
# Several sets of bins, each shifted against the others on every axis, so that no border splits a cluster in all.
_SHIFTS = np.array([[0, 0, 0, 0], [1, 2, 3, 2], [2, 3, 1, 1], [3, 1, 2, 3]], np.float32) / 4


def pose_support(query: Points, outline: Box, stored: Points, feature: Array, picture: Array, weight: Array) -> Array:
    """Match i is of `query[feature[i]]` and `stored[i]`. Returns the weight of the others in its bin, on average."""
    x0, y0, x1, y1 = outline
    (a, b), (c, d) = query.frames().transpose(1, 2, 0)
    area = a * d - b * c
    dx, dy = np.array([(x0 + x1) / 2, (y0 + y1) / 2], np.float32)[:, None] - query.xy.T
    # For each query point: the way to the object's centre in the point's own frame, and what a match compares.
    size = np.float32(max(x1 - x0, y1 - y0))
    way_x, way_y = (d * dx - b * dy) / area, (a * dy - c * dx) / area
    columns = [way_x, way_y, np.log2(query.scale / size), np.arctan2(c - b, a + d)]
    ours = np.stack([*columns, query.polarities()], axis=1, dtype=np.float32)
    (u, v), log_scale = stored.axes(), np.log2(stored.scale)
    return _support(ours, stored.xy, u, v, log_scale, stored.angle, stored.polarities(), feature, picture, weight)


@kernel
def _support(
    ours: Array,
    xy: Array,
    u: Array,
    v: Array,
    log_scale: Array,
    angle: Array,
    polarity: Array,
    feature: Array,
    picture: Array,
    weight: Array,
) -> Array:
    f, i32, sets = np.float32, np.int32, len(_SHIFTS)
    support, table = np.empty(len(weight), np.float32), np.zeros((sets, _TABLE), np.float32)
    pose, slots = np.empty((5, _AT_ONCE), np.float32), np.empty((sets, len(weight)), np.uint16)
    for first in range(0, len(weight), _AT_ONCE):
        count = min(_AT_ONCE, len(weight) - first)
        for k in range(count):
            i = np.uint64(first + k)
            q = np.uint32(feature[i])
            pose[0, k] = xy[i, 0] + u[0, i] * ours[q, 0] + v[0, i] * ours[q, 1]
            pose[1, k] = xy[i, 1] + u[1, i] * ours[q, 0] + v[1, i] * ours[q, 1]
            pose[2, k] = log_scale[i] - ours[q, 2]  # of the object's size in the picture
            pose[3, k] = (angle[i] - ours[q, 3]) * f(_ANGLES / (2 * np.pi))
            pose[4, k] = i32(ours[q, 4]) ^ i32(polarity[i])
        for n in range(sets):
            sx, sy, ss, sa, out = _SHIFTS[n, 0], _SHIFTS[n, 1], _SHIFTS[n, 2], _SHIFTS[n, 3], slots[n, first:]
            for k in range(count):
                level = np.floor(pose[2, k] + ss)
                # 2 ** -level, by writing the exponent's bits
                per_pixel = i32(i32(127 - i32(level)) << 23).view(np.float32) * _PER_SIZE * f(2 ** (ss - f(0.5)))
                x, y = i32(np.floor(pose[0, k] * per_pixel + sx)), i32(np.floor(pose[1, k] * per_pixel + sy))
                turn = i32(np.floor(pose[3, k] + sa)) & (_ANGLES - 1)
                out[k] = (x * 2671 + y * 1223 + i32(level) * 3571 + turn * 4 + i32(pose[4, k])) & (_TABLE - 1)
    start = stop = np.uint64(0)
    while start < len(weight):
        while stop < len(weight) and picture[stop] == picture[start]:
            own = weight[stop]
            for n in range(sets):
                table[n, slots[n, stop]] += own
            stop += np.uint64(1)
        for k in range(start, stop):
            others = f(0)
            for n in range(sets):
                others += max(table[n, slots[n, k]] - weight[k], f(0))  # or reordered sums would not cancel
            support[k] = others * f(1 / sets)
        for k in range(start, stop):
            for n in range(sets):
                table[n, slots[n, k]] = 0
        start = stop
    return support
