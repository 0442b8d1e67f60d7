"""Each query feature's nearest stored rows, among the postings of its terms."""

from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Field, PostingLists, Rows, kernel

# Distances are ranked by a histogram over their floating-point bits: 32 bins an octave, over 8 octaves.
_BIN_SHIFT = 18
_BINS = 256
_ROW_BITS = PostingLists.ROW_BITS
_FEATURES_AT_ONCE = 256  # so that their distances are still in the cache when they are ranked


@dataclass(frozen=True)
class Neighbours:
    """In ascending order of picture, then of query feature."""

    feature: Array
    picture: Array
    row: Array
    distance: Array
    radius: Array
    """For each query feature: the distance of its last neighbour."""
    typical: Array
    """For each query feature: the mean distance of all the postings of its terms."""


def nearest_rows(field: Field, rows: Rows, features: int, count: int) -> Neighbours:
    """At most `count` for each feature."""
    assert field.quantizer and rows.payload is not None
    owners = rows.features()
    row_starts = owners.searchsorted(np.arange(features + 1))
    segments = field.lists(rows.term)
    allowed = None if field.allowed.all() else field.allowed
    radius, typical = np.zeros(features, np.float32), np.zeros(features, np.float32)
    room = min(features * count, sum(int((lists.stops - lists.starts).sum()) for lists in segments)) + 1
    found, distance = np.empty((3, room), np.int32), np.empty(room, np.float32)
    held = 0
    for first in range(0, features if segments else 0, _FEATURES_AT_ONCE):
        last = min(first + _FEATURES_AT_ONCE, features)
        own = slice(row_starts[first], row_starts[last])
        owner = owners[own].astype(np.int64) - first
        scans = []
        for whole in segments:
            lists = PostingLists(
                whole.starts[own], whole.stops[own], whole.postings, whole.payload, whole.first_picture
            )
            distances = np.ascontiguousarray(field.quantizer.distances(rows.payload[own], lists, field.model), "f4")
            if distances.shape != ((lists.stops - lists.starts).sum(),):
                raise ValueError(f"the quantizer of '{field.name}' must give one distance for each posting")
            if allowed is not None:
                _hide(distances, lists.starts, lists.stops, lists.postings, allowed[lists.first_picture :])
            scans.append((lists, distances))
        sums = np.zeros((last - first, 2))
        for lists, distances in scans:
            _add_up(distances, lists.starts, lists.stops, owner, sums)
        typical[first:last] = sums[:, 0] / np.maximum(sums[:, 1], 1)
        # The histogram reaches from far below the mean to an octave above it.
        lowest = np.maximum((typical[first:last].view(np.int32) >> _BIN_SHIFT) - (_BINS - 32), 0)
        histogram = np.zeros((last - first, _BINS), np.int32)
        for lists, distances in scans:
            _count(distances.view(np.int32), lists.starts, lists.stops, owner, lowest, histogram)
        last_bin, quota = _cut(histogram, count)
        limit = ((lowest + last_bin + 1) << _BIN_SHIFT).astype(np.int32).view(np.float32)
        inner = np.where(last_bin > 0, (lowest + last_bin) << _BIN_SHIFT, 0).astype(np.int32).view(np.float32)
        radius[first:last] = limit
        for lists, distances in scans:
            where = (lists.starts, lists.stops, lists.postings, lists.first_picture)
            held = _collect(distances, *where, owner, first, inner, limit, quota, found, distance, held)
    feature, picture, row, distance = _by_picture(found, distance, held, len(field.allowed))
    return Neighbours(feature, picture, row, distance, radius, typical)


@kernel
def _hide(distances: Array, starts: Array, stops: Array, postings: Array, allowed: Array) -> None:
    at = 0
    for i in range(len(starts)):
        for posting in postings[starts[i] : stops[i]]:
            distances[at] = distances[at] if allowed[posting >> _ROW_BITS] else np.inf
            at += 1


@kernel
def _add_up(distances: Array, starts: Array, stops: Array, owner: Array, sums: Array) -> None:
    at = 0
    for i in range(len(starts)):
        run = distances[at : at + stops[i] - starts[i]]
        total, count = np.float32(0), np.float32(0)
        for j in range(len(run)):
            seen = run[j] < np.float32(np.inf)
            total += run[j] if seen else np.float32(0)
            count += np.float32(1) if seen else np.float32(0)
        sums[owner[i], 0] += total
        sums[owner[i], 1] += count
        at += len(run)


@kernel
def _count(bits: Array, starts: Array, stops: Array, owner: Array, lowest: Array, histogram: Array) -> None:
    at = 0
    for i in range(len(starts)):
        run, own, base = bits[at : at + stops[i] - starts[i]], histogram[owner[i]], lowest[owner[i]]
        for j in range(len(run)):
            own[np.uint64(min(max((run[j] >> _BIN_SHIFT) - base, 0), _BINS - 1))] += 1
        at += len(run)


@kernel
def _cut(histogram: Array, count: int) -> tuple[Array, Array]:
    """The bin in which each feature reaches `count`, and how many it still takes from that bin."""
    last_bin, quota = np.zeros(len(histogram), np.int32), np.zeros(len(histogram), np.int32)
    for feature in range(len(histogram)):
        below = 0
        # The last bin holds whatever is far or hidden.
        for slot in range(_BINS - 1):
            if histogram[feature, slot]:
                last_bin[feature], quota[feature] = slot, count - below
                below += histogram[feature, slot]
                if below >= count:
                    break
    return last_bin, quota


@kernel
def _collect(
    distances: Array,
    starts: Array,
    stops: Array,
    postings: Array,
    first_picture: int,
    owner: Array,
    first_feature: int,
    inner: Array,
    limit: Array,
    quota: Array,
    found: Array,
    found_distance: Array,
    held: int,
) -> int:
    near = np.empty((stops - starts).max() + 1 if len(starts) else 0, np.int32)
    at = 0
    for i in range(len(starts)):
        run, feature = distances[at : at + stops[i] - starts[i]], owner[i]
        count, reach = 0, limit[feature]
        for j in range(len(run)):  # without a branch, which would be mispredicted
            near[np.uint64(count)] = j
            count += run[j] < reach
        for j in near[:count]:
            if run[j] >= inner[feature]:
                quota[feature] -= 1
                if quota[feature] < 0:
                    continue
            if held < len(found_distance):
                posting = postings[starts[i] + j]
                found[0, held] = first_feature + feature
                found[1, held] = first_picture + (posting >> _ROW_BITS)
                found[2, held] = posting & ((1 << _ROW_BITS) - 1)
                found_distance[held] = run[j]
                held += 1
        at += len(run)
    return held


@kernel
def _by_picture(found: Array, distance: Array, held: int, pictures: int) -> tuple[Array, Array, Array, Array]:
    """A stable counting sort."""
    next_place = np.zeros(pictures + 1, np.int64)
    for i in range(held):
        next_place[found[1, i] + 1] += 1
    next_place = np.cumsum(next_place)
    feature, picture, row = np.empty(held, np.int32), np.empty(held, np.int32), np.empty(held, np.int32)
    ordered = np.empty(held, np.float32)
    for i in range(held):
        place = next_place[found[1, i]]
        next_place[found[1, i]] += 1
        feature[place], picture[place], row[place], ordered[place] = found[0, i], found[1, i], found[2, i], distance[i]
    return feature, picture, row, ordered
