"""Each query feature's nearest stored rows, among the postings of its terms."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gridsearch_core.plugin import Array, Field, PluginError, PostingLists, Rows, kernel, starts_of

from ..simd import below, lowest_bit, popcount, prefetch

_ROW_BITS = PostingLists.ROW_BITS
_FEATURES_AT_ONCE = 128  # so that their distances are still in the cache when they are ranked
_HALVINGS = 10
_GOLDEN_RATIO = 1.618033988749895
ALL_BUT_EQUAL = np.float32(0.15)  # of the mean distance
STEPS = 64  # in which distances are counted, up to twice their mean
_TINY = np.float32(1e-30)
_SPARE = np.zeros(64, np.float32)  # distances are read 64 at a time


@dataclass(frozen=True)
class Neighbours:
    """In ascending order of picture, then of query feature."""

    feature: Array
    picture: Array
    row: Array
    distance: Array
    radius: Array
    """For each query feature: the distance within which its neighbours lie."""
    typical: Array
    """For each query feature: the mean distance of all the postings of its terms."""


class Reach(ABC):
    """What a shard knows of the whole collection's neighbours."""

    def own_count(self) -> int:
        """Of its own neighbours, whose radius it goes by."""
        return 0

    @abstractmethod
    def of(self, features: slice, means: Array, postings: Array, radius: Array) -> tuple[Array, Array]:
        """The `typical` distance and the `radius` of these features, from what its own postings show."""


def nearest_rows(
    field: Field,
    rows: Rows,
    features: int,
    count: int,
    most: int,
    limit: float | None = None,
    among: Array | None = None,
    reach: Reach | None = None,
) -> Neighbours:
    """The nearest `count` for each feature, within `limit`. Ties and copies of the feature come on top, up to `most`.

    Rows that a filter hides count towards the nearest and are then left out, so a filter changes no match's rank.
    `among` is a mask of the pictures to look in, whatever the filter. Distances that differ by less than 0.2% of
    the feature's mean distance count as tied.
    """
    counted, given = (field.alive, field.allowed) if among is None else (among, among)
    is_filtered = given is not counted and not np.array_equal(given, counted)
    radius, typical = np.zeros(features, np.float32), np.zeros(features, np.float32)
    by_segment = defaultdict[int, list[Array]](list)
    for own, parts, distances, runs in _scans(field, rows, features, counted):
        _means(distances, runs, means := typical[own])
        outer = 2 * means + _TINY if limit is None else np.full_like(means, limit)
        if reach:
            if reach.own_count():
                _bracket(distances, runs, means, reach.own_count(), most, outer)
            means[:], outer[:] = reach.of(own, means, np.diff(runs).sum(axis=0), outer)
            np.minimum(outer, limit or np.inf, out=outer)
        inner, ties, total = _bracket(distances, runs, means, count, most, outer)
        radius[own] = outer
        if is_filtered:
            _keep_only(given, distances, parts, runs)
            inner, ties, total = _bracket(distances, runs, means, most, most, outer)
        found = np.empty((total, 4), np.int32)
        for lists, run in zip(parts, runs, strict=True):
            where = (lists.starts, lists.stops, lists.postings)
            held = _collect(distances, run, *where, own.start, inner, outer, ties, found)
            by_segment[lists.first_picture].append(found[:held])
            found = found[held:]
    columns, at = np.empty((4, sum(len(part) for parts in by_segment.values() for part in parts)), np.int32), 0
    for first_picture in list(by_segment):
        at = _by_picture(np.concatenate(by_segment.pop(first_picture)), first_picture, columns, at)
    feature, picture, row, distance = columns
    return Neighbours(feature, picture, row, distance.view(np.float32), radius, typical)


def distance_counts(field: Field, rows: Rows, features: int, among: Array) -> tuple[Array, Array]:
    """Each feature's mean distance and number of postings, as two rows, and how many lie in each of the `STEPS`."""
    sums, counts = np.zeros((2, features), np.float32), np.zeros((features, STEPS + 1), np.int64)
    for own, _, distances, runs in _scans(field, rows, features, among):
        _means(distances, runs, sums[0, own])
        _count_steps(distances, runs, sums[0, own], counts[own])
    sums[1] = counts.sum(axis=1)
    return sums, counts[:, :STEPS]


def _scans(
    field: Field, rows: Rows, features: int, counted: Array
) -> Iterator[tuple[slice, list[PostingLists], Array, Array]]:
    """Some features, their lists in each segment, the distances, and where each feature's start for each segment."""
    assert field.quantizer and rows.payload is not None
    first_rows, segments = rows.features().searchsorted(np.arange(features + 1)), field.lists(rows.term)
    has_removed = not counted.all()
    offsets = np.array([starts_of(lists.stops - lists.starts)[first_rows] for lists in segments]).reshape(
        -1, features + 1
    )
    for first in range(0, features if segments else 0, _FEATURES_AT_ONCE):
        last = min(first + _FEATURES_AT_ONCE, features)
        own = slice(first_rows[first], first_rows[last])
        parts = [replace(lists, starts=lists.starts[own], stops=lists.stops[own]) for lists in segments]
        scans = [field.quantizer.distances(rows.payload[own], lists, field.model) for lists in parts]
        if [np.shape(scan) for scan in scans] != [(n,) for n in offsets[:, last] - offsets[:, first]]:
            raise PluginError(f"The quantizer of the field '{field.name}' must return one distance for each posting.")
        distances = np.concatenate([*scans, _SPARE], dtype=np.float32)
        runs = offsets[:, first : last + 1] + (starts_of(list(map(len, scans)))[:-1] - offsets[:, first])[:, None]
        if has_removed:
            _keep_only(counted, distances, parts, runs)
        yield slice(first, last), parts, distances, runs


def _keep_only(pictures: Array, distances: Array, parts: list[PostingLists], runs: Array) -> None:
    for lists, run in zip(parts, runs, strict=True):
        _hide(distances[run[0] :], lists.starts, lists.stops, lists.postings, pictures[lists.first_picture :])


def distinct_points(field: Field, found: Neighbours) -> tuple[Neighbours, Array]:
    """Each pair of points once, however many terms they share. Also the number of each stored point in its picture."""
    point = field.feature_numbers(found.picture, found.row)
    if point is found.row:
        return found, point
    first = _first_meetings(found.picture, found.feature, point, int(point.max(initial=0)) + 1)
    columns = {name: getattr(found, name).take(first) for name in ("feature", "picture", "row", "distance")}
    return replace(found, **columns), point.take(first)


@kernel
def _first_meetings(picture: Array, feature: Array, point: Array, points: int) -> Array:
    last_met, first = np.full(points, -1, np.int64), np.zeros(len(point), np.bool_)
    for i in range(len(point)):
        meeting = np.int64(picture[i]) << 32 | feature[i]
        first[i] = last_met[point[i]] != meeting
        last_met[point[i]] = meeting
    return np.flatnonzero(first)


@kernel
def _means(distances: Array, runs: Array, out: Array) -> None:
    for feature in range(len(out)):
        total, count = 0.0, 0  # in double precision, so that the order of the postings leaves no trace
        for run in runs:
            own = distances[run[feature] : run[feature + 1]]
            for j in range(len(own)):
                total += float(own[j]) if own[j] < np.inf else 0.0
                count += own[j] < np.inf
        out[feature] = total / max(1, count)


@kernel
def _count_steps(distances: Array, runs: Array, means: Array, out: Array) -> None:
    for feature in range(len(means)):
        per_distance = STEPS / (2 * float(means[feature]) + 1e-30)
        for segment in range(len(runs)):
            for at in range(runs[segment, feature], runs[segment, feature + 1]):
                if 0 <= distances[at] < np.inf:
                    out[feature, int(min(max(0.0, distances[at] * per_distance), STEPS))] += 1


@kernel
def _hide(distances: Array, starts: Array, stops: Array, postings: Array, allowed: Array) -> None:
    at = np.uint64(0)
    for i in range(len(starts)):
        for posting in postings[starts[i] : stops[i]]:
            distances[at] = distances[at] if allowed[posting >> np.uint32(_ROW_BITS)] else np.float32(np.inf)
            at += np.uint64(1)


@kernel
def _nearer(distances: Array, start: int, stop: int, limit: np.float32) -> np.uint64:
    """As bits, for up to 64 distances."""
    return np.uint64(below(distances, start, limit) & ~np.uint64(0) >> np.uint64(max(0, start + 64 - stop)))


@kernel
def _count_nearer(distances: Array, runs: Array, feature: int, limit: np.float32) -> int:
    count = 0
    for segment in range(len(runs)):
        stop = runs[segment, feature + 1]
        for start in range(runs[segment, feature], stop, 64):
            count += int(popcount(_nearer(distances, start, stop, limit)))
    return count


@kernel
def _bracket(
    distances: Array, runs: Array, means: Array, count: int, most: int, outer: Array
) -> tuple[Array, Array, int]:
    """Narrows `outer` by bisection. Returns the inner limits, the ties between the two, and the number of neighbours.

    A row of `ties` has how many there are, how many of them are taken, and the phase at which thinning starts.
    Each feature has another phase, so that every one of very many copies of a picture gets some features.
    """
    inner, ties, total = np.zeros(len(means), np.float32), np.zeros((len(means), 3), np.int64), 0
    for feature in range(len(means)):
        wanted = min(count + _count_nearer(distances, runs, feature, ALL_BUT_EQUAL * means[feature] + _TINY), most)
        sure, possible = 0, _count_nearer(distances, runs, feature, outer[feature])
        for _ in range(_HALVINGS):
            if possible <= wanted:
                break
            middle = (inner[feature] + outer[feature]) / np.float32(2)
            within = _count_nearer(distances, runs, feature, middle)
            if within <= wanted:
                inner[feature], sure = middle, within
            if within >= wanted:
                outer[feature], possible = middle, within
        tied = possible - sure
        ties[feature, 0], ties[feature, 1] = tied, min(possible, most) - sure
        ties[feature, 2] = int(feature * _GOLDEN_RATIO % 1 * tied)
        total += min(possible, most)
    return inner, ties, total


@kernel
def _collect(
    distances: Array,
    run: Array,
    starts: Array,
    stops: Array,
    postings: Array,
    first_feature: int,
    inner: Array,
    outer: Array,
    ties: Array,
    found: Array,
) -> int:
    """Write the feature, picture, row and the bits of the distance of each neighbour in one segment. Counts them."""
    bits, held = distances.view(np.int32), 0
    row, row_stop = -1, run[0]  # the query row whose distances are being read, and where they stop
    for feature in range(len(inner)):
        for start in range(run[feature], run[feature + 1], 64):
            near = _nearer(distances, start, run[feature + 1], outer[feature])
            while near:
                at = start + lowest_bit(near)
                near &= near - np.uint64(1)
                if distances[at] >= inner[feature]:
                    ties[feature, 2] += ties[feature, 1]
                    if ties[feature, 2] < ties[feature, 0]:
                        continue
                    ties[feature, 2] -= ties[feature, 0]
                while at >= row_stop:
                    row += 1
                    row_stop += stops[row] - starts[row]
                prefetch(postings, stops[row] - row_stop + at)
                found[held, 0], found[held, 1] = first_feature + feature, stops[row] - row_stop + at
                found[held, 3] = bits[at]
                held += 1
    # By now the postings have reached the cache.
    for match in range(held):
        posting = postings[np.uint32(found[match, 1])]
        found[match, 1], found[match, 2] = posting >> _ROW_BITS, posting & (1 << _ROW_BITS) - 1
    return held


@kernel
def _by_picture(found: Array, first_picture: int, columns: Array, first_place: int) -> int:
    """A stable counting sort of one segment's neighbours, into columns. Returns where the next segment's start."""
    at, pictures = np.uint32, 0
    for i in range(len(found)):
        pictures = max(pictures, found[i, 1] + 1)
    next_place = np.zeros(pictures + 1, np.uint32)
    for i in range(len(found)):
        next_place[at(found[i, 1] + 1)] += 1
    for picture in range(pictures):
        next_place[picture + 1] += next_place[picture]
    order = np.empty(len(found), np.uint32)
    for i in range(len(found)):
        place = next_place[at(found[i, 1])]
        order[place], next_place[at(found[i, 1])] = i, place + 1
    for place in range(len(found)):
        i, to = order[place], np.uint64(first_place + place)
        for column in range(4):
            columns[column, to] = found[i, column] + (first_picture if column == 1 else 0)
    return first_place + len(found)
