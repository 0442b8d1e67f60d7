"""The paper's score with finer evidence: how unlikely each match is, in place of whether a word is shared."""

import math

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Field, Matches, Query, Scorer, Scores, kernel

from .neighbours import nearest_rows
from .support import T, pose_support


class MatchInformation(Scorer):
    """Scores each cell by the evidence of its matches, less what a cell of its mass gets by chance."""

    neighbours: float = pydantic.Field(60, gt=0, le=10_000)
    """Matches kept for each query feature among a million stored features. It grows with their square root."""
    chance: float = pydantic.Field(2.0, ge=0, le=1000)
    """A stored feature pays this many times the mean evidence of all. More makes the boxes tighter."""

    def needs(self) -> set[str]:
        return {"distances", "points"}

    def provides(self) -> set[str]:
        return {"matches"}

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field = collection.fields[self.field]
        total = field.total_rows
        count = max(3, round(self.neighbours * math.sqrt(total / 1e6)))
        all_matches, parts = [], [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
        for number, example in enumerate(query.positives):
            if field.name not in example.rows:
                continue
            points = example.features[field.features].points
            feature, picture, row, weight = _weighted(field, example, count)
            every = Matches(field, number, feature, picture, row, weight)
            best = _best_per_row(picture, row, weight, int(field.row_counts.max(initial=0)))
            feature, picture, row, weight = (column.take(best) for column in (feature, picture, row, weight))
            support = pose_support(points, example.outline, field.points(picture, row), feature, picture, weight)
            value = weight * np.maximum(support - T.get("smin", 0.0), 0) ** T.get("spow", 0.5)
            kept = np.flatnonzero(value > 0)
            parts.append((picture.take(kept), row.take(kept), value.take(kept)))
            all_matches.append(
                every if T.get("every") else Matches(field, number, feature, picture, row, weight, support)
            )
        picture, row, value = (np.concatenate(column) for column in zip(*parts, strict=True))
        background = -self.chance * float(value.sum()) / max(1, total) * np.arange(256)
        return Scores(field, picture, field.cells(picture, row), value, ((field, background),), tuple(all_matches))


def _weighted(field: Field, example: Example, count: int) -> tuple[Array, Array, Array, Array]:
    found = nearest_rows(field, example.rows[field.name], len(example.features[field.features]), count)
    radius = np.maximum(found.radius, T.get("floor", 0.3) * found.typical)
    soft = T.get("soft", 0.5) * found.typical + np.float32(1e-9)
    weight = np.log((radius + soft).take(found.feature) / (found.distance + soft.take(found.feature)))
    weight = weight * T.get("gain", 7) + T.get("ibase", 0.7)
    _damp_bursts(found.picture, found.feature, weight)
    return found.feature, found.picture, found.row, weight


@kernel
def _damp_bursts(picture: Array, feature: Array, weight: Array) -> None:
    """A feature that matches many rows of one picture, as stripes do, says little about each (Jégou et al., 2009)."""
    totals, running = np.empty_like(weight), np.float32(0)
    for i in range(len(weight)):
        running = weight[i] + running * ((i > 0) & (picture[i] == picture[i - 1]) & (feature[i] == feature[i - 1]))
        totals[i] = running
    for i in range(len(weight) - 2, -1, -1):
        totals[i] = totals[i + ((picture[i] == picture[i + 1]) & (feature[i] == feature[i + 1]))]
    for i in range(len(weight)):
        weight[i] *= np.sqrt(weight[i] / totals[i])


@kernel
def _best_per_row(picture: Array, row: Array, weight: Array, rows: int) -> Array:
    """The number of each stored row's strongest match, so that it counts once however many views match it."""
    best, chosen = np.zeros(rows, np.int64), np.empty(len(row) + 1, np.int64)
    bits = weight.view(np.int32)  # positive floats sort as their bits do
    start = held = 0
    while start < len(row):
        stop = start
        while stop < len(row) and picture[stop] == picture[start]:
            best[row[stop]] = max(best[row[stop]], np.int64(bits[stop]) << 32 | stop)
            stop += 1
        for i in range(start, stop):
            chosen[held] = i
            held += best[row[i]] & 0xFFFFFFFF == i
        for i in range(start, stop):
            best[row[i]] = 0
        start = stop
    return chosen[:held]
