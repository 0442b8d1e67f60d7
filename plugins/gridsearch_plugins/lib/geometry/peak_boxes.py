"""The box of a whole object around a peak in a map of similarities."""

import math

import numpy as np

from gridsearch_core.plugin import Array, kernel, starts_of

FINER = 2  # edges fall on a grid that is so much finer than the map's
# As shares of the peak. Above the first a place counts no more, or the box would hold only the most telling part.
_ENOUGH, _COST = 0.7, 0.1
_SHAPE = 1.0  # the cost, in the logarithm, of the squared logarithm of a box's aspect against the object's
_FIRST_SIDES = (3.0, 6.0, 12.0, 24.0)  # in steps of the finer grid


def peak_boxes(maps: Array, shapes: Array, sizes: Array, aspect: float, wanted: Array) -> tuple[Array, Array]:
    """Up to `wanted[n]` boxes in map n, around its highest peaks: their maps, and their edges as shares of the map.

    The maps lie end to end, and map n covers `sizes[n]` pixels. `aspect` is the object's width by its height. A box
    maximizes sum(min(similarity / peak, ENOUGH) - COST) / sqrt(area), less the cost of its shape.
    """
    width, height = (sizes / shapes[:, ::-1]).T
    return _peak_boxes(maps, starts_of(shapes.prod(axis=1)), shapes, aspect * height / width, wanted)


@kernel
def _peak_boxes(maps: Array, starts: Array, shapes: Array, aspects: Array, wanted: Array) -> tuple[Array, Array]:
    """`aspects` are in each map's cells."""
    owners, boxes, count = np.empty(wanted.sum(), np.int64), np.empty((wanted.sum(), 4)), 0
    for n in range(len(wanted)):
        fine = _finer(maps[starts[n] : starts[n + 1]], shapes[n, 0], shapes[n, 1])
        rows, columns = fine.shape
        sums, box = np.zeros((rows + 1, columns + 1), np.float32), np.empty(4, np.int64)
        for _ in range(wanted[n]):
            y, x = divmod(fine.argmax(), columns)
            if fine[y, x] <= 0:
                break
            for i in range(rows):
                run = np.float32(0)
                for j in range(columns):
                    run += min(fine[i, j] / fine[y, x], np.float32(_ENOUGH)) - np.float32(_COST)
                    sums[i + 1, j + 1] = sums[i, j + 1] + run
            _best_around(sums, x, y, aspects[n], box)
            for i in range(max(0, box[1] - FINER), min(rows, box[3] + FINER)):
                for j in range(max(0, box[0] - FINER), min(columns, box[2] + FINER)):
                    fine[i, j] = 0
            for edge in range(4):
                boxes[count, edge] = box[edge] / fine.shape[1 - edge % 2]
            owners[count], count = n, count + 1
    return owners[:count], boxes[:count]


@kernel
def _finer(cells: Array, rows: int, columns: int) -> Array:
    """By linear interpolation."""
    fine = np.empty((rows * FINER, columns * FINER), np.float32)
    for i in range(len(fine)):
        y = min(max((i + 0.5) / FINER - 0.5, 0), rows - 1)
        above, below = int(y) * columns, min(int(y) + 1, rows - 1) * columns
        for j in range(fine.shape[1]):
            x = min(max((j + 0.5) / FINER - 0.5, 0), columns - 1)
            left, right = int(x), min(int(x) + 1, columns - 1)
            upper = cells[above + left] + (x - left) * (cells[above + right] - cells[above + left])
            lower = cells[below + left] + (x - left) * (cells[below + right] - cells[below + left])
            fine[i, j] = upper + (y - int(y)) * (lower - upper)
    return fine


@kernel
def _best_around(sums: Array, x: int, y: int, aspect: float, best: Array) -> None:
    """From a few sizes, moves one edge after another by up to a cell while that gains. The box keeps (x, y)."""
    box, most = np.empty(4, np.int64), -np.inf
    for side in _FIRST_SIDES:
        across, down = int(side * aspect**0.5 / 2), int(side / aspect**0.5 / 2)
        box[0], box[2] = max(0, x - across), min(sums.shape[1] - 1, x + 1 + across)
        box[1], box[3] = max(0, y - down), min(sums.shape[0] - 1, y + 1 + down)
        value, before = _value(sums, box, aspect), -np.inf
        while value > before:
            before = value
            for edge in range(4):
                at, start = y if edge % 2 else x, box[edge]
                low, high = 0 if edge < 2 else at + 1, at if edge < 2 else sums.shape[1 - edge % 2] - 1
                kept = start
                for place in range(max(low, start - FINER), min(high, start + FINER) + 1):
                    box[edge] = place
                    tried = _value(sums, box, aspect)
                    if tried > value + 1e-6:
                        value, kept = tried, place
                box[edge] = kept
        if value > most:
            most = value
            for edge in range(4):
                best[edge] = box[edge]


@kernel
def _value(sums: Array, box: Array, aspect: float) -> float:
    width, height = box[2] - box[0], box[3] - box[1]
    total = sums[box[3], box[2]] - sums[box[1], box[2]] - sums[box[3], box[0]] + sums[box[1], box[0]]
    return float(total / math.sqrt(width * height) * math.exp(-_SHAPE * math.log(width / (height * aspect)) ** 2))
