"""The paper's score with finer evidence: how unlikely each match is, in place of whether a word is shared."""

import math
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Matches, Query, Scores, kernel

from ..lib.geometry.pair_poses import Lacks, pair_support
from ..lib.matching.areas import areas_of
from ..lib.matching.copies import copies_in, with_copies
from ..lib.matching.neighbours import distinct_points
from ..lib.matching.pose_support import pose_support
from ..lib.matching.reach import NearestScorer

# A match weighs _BASE + _GAIN * log((r + s) / (d + s)), at distance d, where the feature's last neighbour is at r.
# Chance neighbours grow as a power of the distance, so the logarithm says how much rarer it is than that last one.
_BASE, _GAIN = 0.7, 7.0
_SOFTNESS = 0.5  # s, as a share of the feature's mean distance: estimates of small distances are mostly noise
_LEAST_RADIUS = 0.3  # likewise for r: where an object is in many pictures, the last neighbour is a true match too
_MOST_MATCHES = 2_000_000  # bounds the memory where copies of a picture are all equally near
_LEAST_SUPPORT = 1.5  # about one good match
_NEGATIVE = 0.75  # less than all: what the object shares with a look-alike is still some evidence for it
_LEAST_SHARE = np.float32(1 / 16)  # of a burst, which may be a wall of copies of the object
_MAX_MASS = 256
# Beyond this, further neighbours are mostly look-alikes, which cost accuracy as well as time.
_MANY_ROWS = 5_000_000


class MatchInformation(NearestScorer):
    """Scores each cell by the evidence of its matches, less what a cell of its mass gets by chance."""

    neighbours: float = pydantic.Field(35, gt=0, le=10_000)
    """Matches kept for each query feature among a million stored features. It grows with their square root, and
    beyond five million with the sixth root."""
    chance: float = pydantic.Field(2.0, ge=0, le=1000)
    """A stored feature pays this many times the mean evidence of all. More makes the grid's boxes tighter."""
    pose_support: bool = True
    """Count a match only as far as others in its picture agree on the object's place, size and angle."""
    max_distance: float | None = pydantic.Field(None, gt=0)
    """In the quantizer's units. No match is farther, and none is weighed against a farther neighbour."""

    def needs(self) -> set[str]:
        return {"distances", "points"}

    def provides(self) -> set[str]:
        return {"matches"}

    def count(self, rows: int) -> int:
        growth = math.sqrt(min(rows, _MANY_ROWS) / 1e6) * max(1, rows / _MANY_ROWS) ** (1 / 6)
        return max(3, round(self.neighbours * growth))

    def limit(self) -> float | None:
        return self.max_distance

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field, (total, whole) = collection.fields[self.field], self.rows_in(collection)
        negatives = [self._matches(collection, e, 0, []) for e in query.negatives if field.name in e.rows]
        claims = [_chosen(matches, np.flatnonzero(value)) for matches, value in negatives]
        all_matches, parts = [], [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
        evidence = 0.0
        for number, example in enumerate(query.positives):
            if field.name in example.rows:
                matches, value = self._matches(collection, example, number, claims)
                # A shard that has more than its share of the matches stands for more of the collection.
                share = len(matches.row) / (self.count(whole) * len(example.features[field.features]))
                total = max(total, round(min(share, 1) * whole))
                evidence += float(value.sum())
                if collection.is_filtered or len(copies_in(field).pictures):
                    which, picture = with_copies(field, matches.picture, value, _MOST_MATCHES)
                    matches, value = replace(_chosen(matches, which), picture=picture), value.take(which)
                all_matches.append(matches)
                counted = np.flatnonzero(value > 0)
                parts.append((matches.picture.take(counted), matches.row.take(counted), value.take(counted)))
        picture, row, value = (np.concatenate(column) for column in zip(*parts, strict=True))
        background = -self.chance * evidence / max(1, total) * np.arange(_MAX_MASS)
        return Scores(field, picture, field.cells(picture, row), value, ((field, background),), tuple(all_matches))

    def _matches(
        self, collection: Collection, example: Example, number: int, claims: list[Matches]
    ) -> tuple[Matches, Array]:
        """The strongest match of each stored point, and what it adds to its cell. Copies of a picture are left out,
        so that they crowd out nothing.
        """
        field = collection.fields[self.field]
        points = example.features[field.features].points
        found = self.nearest(collection, example, _MOST_MATCHES // len(points), copies_in(field).is_original)
        found, point = distinct_points(field, found)
        soft = _SOFTNESS * found.typical + np.float32(1e-9)
        reach = np.maximum(found.radius, _LEAST_RADIUS * found.typical) + soft
        weight = _BASE + _GAIN * np.log(reach.take(found.feature) / (found.distance + soft.take(found.feature)))
        damp_bursts(found.picture, found.feature, weight, areas_of(field))
        best = best_per_row(found.picture, point, weight, int(point.max(initial=0)) + 1)
        matches = _chosen(Matches(field, number, found.feature, found.picture, found.row, weight), best)
        if claims:
            matches = _unclaimed(matches, claims)
        if not self.pose_support:
            return matches, matches.weight
        stored = field.points(matches.picture, matches.row)
        matched = points, example.outline, stored, matches.feature, matches.picture, matches.weight
        support = pair_support(*matched, lacks) if (lacks := Lacks.of(field.lacks)) else pose_support(*matched)
        value = matches.weight * np.sqrt(np.maximum(support - _LEAST_SUPPORT, 0))
        return replace(matches, priority=matches.weight * np.sqrt(support + 0.1)), value


def _chosen(matches: Matches, which: Array) -> Matches:
    columns = (matches.feature, matches.picture, matches.row, matches.weight)
    chosen = Matches(matches.field, matches.example, *(column.take(which) for column in columns))
    return chosen if matches.priority is None else replace(chosen, priority=matches.priority.take(which))


def _unclaimed(matches: Matches, claims: list[Matches]) -> Matches:
    """A stored feature counts for the object only as far as no negative example explains it as well."""

    def keys(of: Matches) -> Array:
        return np.asarray(of.picture.astype(np.int64) << 32 | of.field.feature_numbers(of.picture, of.row))

    against = np.zeros_like(matches.weight)
    for claim in claims:
        _, ours, theirs = np.intersect1d(keys(matches), keys(claim), True, True)
        against[ours] = np.maximum(against[ours], claim.weight[theirs])
    weight = matches.weight - _NEGATIVE * against
    return _chosen(replace(matches, weight=weight), np.flatnonzero(weight > 0))


@kernel
def damp_bursts(picture: Array, feature: Array, weight: Array, areas: Array) -> None:
    """A feature that matches many rows of one picture, as stripes do, says little about each (Jégou et al., 2009).

    A large picture has room for more.
    """
    # Most features match a picture once. The others are listed without a branch, which would be mispredicted.
    repeats, count = np.empty(len(weight) + 1, np.uint64), np.uint64(0)
    for i in range(len(weight) - 1):
        repeats[count] = i
        count += np.uint64((picture[i] == picture[i + 1]) & (feature[i] == feature[i + 1]))
    at = 0
    while at < count:
        start = stop = np.int64(repeats[at])
        while at < count and repeats[at] == stop:
            at, stop = at + 1, stop + 1
        total, area = np.float32(0), areas[picture[start]]
        for i in range(start, stop + 1):
            total += weight[i]
        for i in range(start, stop + 1):
            weight[i] *= np.sqrt(max(weight[i] / (weight[i] + (total - weight[i]) / area), _LEAST_SHARE))


@kernel
def best_per_row(picture: Array, row: Array, weight: Array, rows: int) -> Array:
    """The number of each stored row's strongest match, so that it counts once however many views match it."""
    best, chosen = np.zeros(rows, np.int64), np.empty(len(row) + 1, np.int64)
    bits = weight.view(np.int32)  # positive floats sort as their bits do
    at, held, worst = np.uint64, np.uint64(0), np.int64(0)
    start = 0
    while start < len(row):
        stop = start
        while stop < len(row) and picture[at(stop)] == picture[at(start)]:
            own = np.uint32(row[at(stop)])
            best[own] = max(best[own], np.int64(bits[at(stop)]) << 32 | stop)
            stop += 1
        for i in range(at(start), at(stop)):
            own = np.uint32(row[i])
            is_best = at(best[own] & 0xFFFFFFFF) == i
            chosen[held], best[own] = i, worst if is_best else best[own]
            held += at(is_best)
        start = stop
    return chosen[:held]
