"""The paper's score with finer evidence: how unlikely each match is, in place of whether a word is shared."""

import math

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Field, Matches, Query, Scorer, Scores, kernel

from .neighbours import Neighbours, nearest_rows

import os, json

T = {}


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
        matches = []
        for number, example in enumerate(query.positives):
            if field.name in example.rows:
                found, weight = _weighted(field, example, count)
                matches.append(Matches(field, number, found.feature, found.picture, found.row, weight))
        parts = [_best_per_row(m.picture, m.row, m.weight, int(field.row_counts.max(initial=0))) for m in matches]
        picture, row, value = (np.concatenate(p) for p in zip(*parts, strict=True))
        background = -self.chance * float(value.sum()) / max(1, total) * np.arange(256)
        return Scores(field, picture, field.cells(picture, row), value, ((field, background),), tuple(matches))


def _weighted(field: Field, example: Example, count: int) -> tuple[Neighbours, Array]:
    features = len(example.features[field.features])
    found = nearest_rows(field, example.rows[field.name], features, count)
    radius = np.maximum(found.radius, T.get("floor", 0.3) * found.typical)
    soft = T.get("soft", 0.1) * found.typical + 1e-9
    weight = np.log((radius + soft).take(found.feature) / (found.distance + soft.take(found.feature)))
    weight = (weight * T.get("gain", 4) + T.get("base", 0)) ** T.get("power", 1.5)
    _damp_bursts(found.picture, found.feature, weight, T.get("burst", 0.5))
    return found, weight


@kernel
def _damp_bursts(picture: Array, feature: Array, weight: Array, power: float) -> None:
    """A feature that matches many rows of one picture, as stripes do, says little about each."""
    start = 0
    while start < len(weight):
        stop, total = start + 1, weight[start]
        while stop < len(weight) and picture[stop] == picture[start] and feature[stop] == feature[start]:
            total += weight[stop]
            stop += 1
        for i in range(start, stop if stop > start + 1 and total > 0 else start):
            weight[i] *= (weight[i] / total) ** power
        start = stop


@kernel
def _best_per_row(picture: Array, row: Array, weight: Array, rows: int) -> tuple[Array, Array, Array]:
    """Each stored row counts once, however many views and features of the query match it."""
    place_of_row = np.full(rows, -1, np.int64)
    out_picture, out_row, out_weight = np.empty_like(picture), np.empty_like(row), np.empty_like(weight)
    held = first_of_picture = 0
    for i in range(len(row)):
        if i and picture[i] != picture[i - 1]:
            first_of_picture = held
        place = place_of_row[row[i]]
        if place >= first_of_picture:
            out_weight[place] = max(out_weight[place], weight[i])
        else:
            place_of_row[row[i]] = held
            out_picture[held], out_row[held], out_weight[held] = picture[i], row[i], weight[i]
            held += 1
    return out_picture[:held], out_row[:held], out_weight[:held]
