"""The best box in each of the best grids of scores: the paper's equations 6 to 9."""

import numpy as np

from gridsearch_core.plugin import Array, kernel

# A set of boxes is eight numbers: the lowest and highest allowed top, bottom, left and right, in cells, inclusive.
# The number of its grid follows.
_TOP, _BOTTOM, _LEFT, _RIGHT, _GRID = 0, 2, 4, 6, 8
_FIRST_ROOM = 1 << 16  # for sets. A search that needs more starts again.


@kernel
def _integrate(cells: Array, rows: int, columns: int, positive: Array, negative: Array, at: int) -> None:
    """The integral images of s+ and of s-, each with a first row and column of zeros."""
    stride = columns + 1
    for column in range(stride):
        positive[at + column] = negative[at + column] = 0
    for row in range(rows):
        here = at + (row + 1) * stride
        positive[here] = negative[here] = gain = loss = 0.0
        for column in range(columns):
            value = cells[row * columns + column]
            gain += max(value, 0.0)
            loss += min(value, 0.0)
            positive[here + column + 1] = positive[here - stride + column + 1] + gain
            negative[here + column + 1] = negative[here - stride + column + 1] + loss


@kernel
def _area(integral: Array, at: int, stride: int, top: int, bottom: int, left: int, right: int) -> float:
    if top > bottom or left > right:
        return 0.0
    upper, lower = at + top * stride, at + (bottom + 1) * stride
    return integral[lower + right + 1] - integral[lower + left] - integral[upper + right + 1] + integral[upper + left]  # type: ignore[no-any-return]


@kernel
def _bound(positive: Array, negative: Array, at: int, stride: int, sets: Array, n: int) -> float:
    """Equation 7: s+ of the largest box in the set, plus s- of the smallest."""
    largest = _area(positive, at, stride, sets[n, _TOP], sets[n, _BOTTOM + 1], sets[n, _LEFT], sets[n, _RIGHT + 1])
    return largest + _area(
        negative, at, stride, sets[n, _TOP + 1], sets[n, _BOTTOM], sets[n, _LEFT + 1], sets[n, _RIGHT]
    )


@kernel
def _bound_at_best_columns(positive: Array, negative: Array, at: int, stride: int, sets: Array, n: int) -> float:
    """The most that equation 7 gives for any one left and right, which are written into the set."""
    outer_top, outer_bottom = at + sets[n, _TOP] * stride, at + (sets[n, _BOTTOM + 1] + 1) * stride
    inner_top = at + sets[n, _TOP + 1] * stride
    inner_bottom = max(inner_top, at + (sets[n, _BOTTOM] + 1) * stride)
    best, lowest, lowest_at, left, right = -np.inf, 0.0, 0, 0, 0
    for edge in range(1, stride):
        total = positive[np.uint64(outer_bottom + edge)] - positive[np.uint64(outer_top + edge)]
        total += negative[np.uint64(inner_bottom + edge)] - negative[np.uint64(inner_top + edge)]
        if total - lowest > best:
            best, left, right = total - lowest, lowest_at, edge - 1
        if total <= lowest:
            lowest, lowest_at = total, edge
    sets[n, _LEFT] = sets[n, _LEFT + 1] = left
    sets[n, _RIGHT] = sets[n, _RIGHT + 1] = right
    return best


@kernel
def _is_ahead(bounds: Array, a: int, b: int) -> bool:
    """Among equal bounds the newest set comes first, which dives through a flat region instead of listing it."""
    return bounds[a] > bounds[b] or (bounds[a] == bounds[b] and a > b)


@kernel
def _push(heap: Array, size: int, bounds: Array, new: int) -> None:
    """Into the gap at this place of a binary heap, or above it."""
    while size and _is_ahead(bounds, new, heap[(size - 1) >> 1]):
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = new


@kernel
def _pop(heap: Array, size: int, bounds: Array) -> int:
    """`size` is what remains."""
    first, gap = heap[0], 0
    while 2 * gap + 1 < size:
        child = 2 * gap + 1
        child += child + 1 < size and _is_ahead(bounds, heap[child + 1], heap[child])
        heap[gap], gap = heap[child], child
    _push(heap, gap, bounds, heap[size])
    return int(first)


def best_boxes(
    cells: Array, starts: Array, shapes: Array, bounds: Array, count: int, floor: float, by_rows: bool
) -> tuple[Array, Array, Array]:
    """The `count` best grids that score above `floor`, their scores, and their boxes as left, top, right, bottom."""
    grids, room = len(shapes), len(shapes) + _FIRST_ROOM
    integral_at = np.append(0, np.cumsum((shapes.astype(np.int64) + 1).prod(axis=1)))
    positive, negative = np.empty((2, integral_at[-1]))
    values, boxes = np.empty(grids), np.empty((grids, 5), np.int64)
    while True:
        # The first sets stand for whole pictures whose integral images are not built yet, the first picture last.
        sets, set_bounds = np.empty((room, _GRID + 1), np.int32), np.empty(room)
        sets[:grids, _GRID], set_bounds[:grids] = np.arange(grids)[::-1], bounds[::-1]
        given = cells, starts, shapes, integral_at, positive, negative
        found = _search(*given, sets, set_bounds, count, floor, by_rows, values, boxes)
        if found >= 0:
            return boxes[:found, 4], values[:found], boxes[:found, :4]
        room *= 8


@kernel
def _search(
    cells: Array,
    starts: Array,
    shapes: Array,
    integral_at: Array,
    positive: Array,
    negative: Array,
    sets: Array,
    bounds: Array,
    count: int,
    floor: float,
    by_rows: bool,
    values: Array,
    boxes: Array,
) -> int:
    """Writes each box with its grid, and its score. Returns their number, or -1 if `sets` has too little room."""
    grids = held = queued = len(shapes)
    heap, done, found = np.empty(len(sets), np.int64), np.zeros(grids, np.bool_), 0
    for n in range(grids):
        _push(heap, n, bounds, n)
    while queued and found < count:
        queued -= 1
        n = _pop(heap, queued, bounds)
        grid = sets[n, _GRID]
        if bounds[n] <= floor:
            break
        if done[grid]:
            continue
        if held + 2 > len(sets):
            return -1
        at, rows, columns, first_new = integral_at[grid], shapes[grid, 0], shapes[grid, 1], held
        if n < grids:
            _integrate(cells[starts[grid] :], rows, columns, positive, negative, at)
            for k in range(8):
                sets[held, k] = k % 2 * ((rows if k < _LEFT else columns) - 1)
            held += 1
        else:
            widest = _TOP
            for edge in (_BOTTOM, _LEFT, _RIGHT):
                if sets[n, edge + 1] - sets[n, edge] > sets[n, widest + 1] - sets[n, widest]:
                    widest = edge
            if sets[n, widest] == sets[n, widest + 1]:  # equation 9: the bound of one box is its score
                boxes[found, 4], values[found], done[grid] = grid, bounds[n], True
                boxes[found, 0], boxes[found, 1] = sets[n, _LEFT], sets[n, _TOP]
                boxes[found, 2], boxes[found, 3] = sets[n, _RIGHT] + 1, sets[n, _BOTTOM] + 1
                found += 1
                continue
            middle = (sets[n, widest] + sets[n, widest + 1]) // 2
            # The half that holds the smaller boxes goes last, so that it wins a tie.
            for upper in (True, False) if widest in (_BOTTOM, _RIGHT) else (False, True):
                for k in range(8):
                    sets[held, k] = sets[n, k]
                sets[held, widest if upper else widest + 1] = middle + upper
                held += sets[held, _TOP] <= sets[held, _BOTTOM + 1] and sets[held, _LEFT] <= sets[held, _RIGHT + 1]
        for new in range(first_new, held):
            if by_rows:
                bound = _bound_at_best_columns(positive, negative, at, columns + 1, sets, new)
            else:
                bound = _bound(positive, negative, at, columns + 1, sets, new)
            if bound > floor:
                sets[new, _GRID], bounds[new] = grid, bound
                _push(heap, queued, bounds, new)
                queued += 1
    return found
