"""Tentative matches as one table, which the kernels of geometry read."""

import numpy as np

from gridsearch_core.plugin import Array, Points, kernel

# The table has a row for each of these. For the query's point and then the picture's: the position, and the two axes of
# its frame. Then the weight, and the kind: 1 if the match swaps light and dark, and -1 once it is used up.
COLUMNS = 14
QX, QY, QUX, QUY, QVX, QVY, PX, PY, PUX, PUY, PVX, PVY, WEIGHT, KIND = range(COLUMNS)


def table_of(query: Points, stored: Points, feature: Array, weight: Array) -> Array:
    """Match i is of `query[feature[i]]` and `stored[i]`."""
    table = np.empty((COLUMNS, len(feature)), np.float32)
    np.concatenate([query.xy.T, query.axes().reshape(4, -1)], dtype="f4").take(feature, 1, table[QX:PX], "clip")
    np.concatenate([stored.xy.T, stored.axes().reshape(4, -1)], out=table[PX:WEIGHT])
    table[WEIGHT], table[KIND] = weight, query.polarities().take(feature) ^ stored.polarities()
    return table


@kernel
def strongest(priority: Array, starts: Array, most: int) -> tuple[Array, Array]:
    """Of each run, the numbers of the highest, in order. A counting sort on 256 steps is near enough."""
    chosen, chosen_starts = np.empty(len(priority), np.int64), np.zeros(len(starts), np.int64)
    places, steps = np.empty(257, np.int64), np.empty(len(priority), np.uint8)
    for run in range(len(starts) - 1):
        own, at, top = priority[starts[run] : starts[run + 1]], chosen_starts[run], 1e-9
        for value in own:
            top = max(top, value)
        for step in range(257):
            places[step] = 0
        for i in range(len(own)):
            steps[i] = 255 - int(max(own[i], 0) * 255 / top)
            places[steps[i] + 1] += 1
        for step in range(256):
            places[step + 1] += places[step]
        for i in range(len(own)):
            if places[steps[i]] < most:
                chosen[at + places[steps[i]]] = starts[run] + i
            places[steps[i]] += 1
        chosen_starts[run + 1] = at + min(len(own), most)
    return chosen[: chosen_starts[-1]], chosen_starts
