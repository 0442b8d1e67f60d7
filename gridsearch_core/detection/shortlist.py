"""Ranking the known objects for one picture, which is the query in a collection of their examples."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..base.results import Box
from ..pipeline.features import kept_vectors, make_example, stored_points
from ..pipeline.resolution import USUAL_SIDE
from ..pipeline.stages import Pipeline
from ..plugin import Features, Field, Query, Rows
from ..search.ranking import Ranking, Timings
from ..search.searcher import Searcher
from ..store.in_memory import view_of_records
from ..store.records import Record
from ..store.trained import Models

# For each part of a picture. It keeps the time level as objects are added.
_MOST_POSTINGS = 3_000_000
_RANKED = 160


class Shortlist:
    def __init__(self, pipeline: Pipeline, models: Models, examples: Sequence[Record]) -> None:
        self._pipeline, self._models = pipeline.quick(), models
        self._examples = Searcher(pipeline, view_of_records(examples), models).collection()

    def likeliest(self, picture: Record) -> list[int]:
        """The numbers of all examples. A large picture asks part by part, so a small object meets no more clutter."""
        found = {n: Features(stored_points(picture, n), kept_vectors(picture, n)) for n in self._pipeline.features}
        scores = np.zeros(len(self._examples))
        for part in _parts(*picture.working_size):
            features = {name: _within(own, part) for name, own in found.items()}
            outline = 0, 0, part[2] - part[0], part[3] - part[1]
            example = make_example(self._pipeline, self._models, outline, features, None)
            rows = {name: _rarest(own, self._examples.fields[name]) for name, own in example.rows.items()}
            query, timings = Query((replace(example, rows=rows),)), Timings()
            ranking = Ranking.of(self._pipeline, self._models, query, self._examples, timings)
            # Rerankers after the first judge the query as a whole, and the picture is more than the object.
            for candidate in ranking.through(1).best(_RANKED, timings) if ranking else ():
                scores[candidate.picture] = max(scores[candidate.picture], candidate.score)
        return list(np.argsort(-scores, kind="stable").tolist())


def _parts(width: int, height: int) -> list[Box]:
    xs, ys = (np.linspace(0, side, math.ceil(side / USUAL_SIDE) + 1).tolist() for side in (width, height))
    return [(x0, y0, x1, y1) for y0, y1 in pairwise(ys) for x0, x1 in pairwise(xs)]


def _within(features: Features, box: Box) -> Features:
    own = features[features.points.inside(box)]
    return replace(own, points=replace(own.points, xy=own.points.xy - np.array(box[:2], np.float32)))


def _rarest(rows: Rows, field: Field) -> Rows:
    """The commonest terms take the most time, and tell the objects apart least."""
    lengths = sum((lists.stops - lists.starts for lists in field.lists(rows.term)), np.zeros(len(rows.term), np.int64))
    order = np.argsort(lengths, kind="stable")
    kept = np.sort(order[: max(1, int(np.cumsum(lengths[order]).searchsorted(_MOST_POSTINGS, "right")))])
    if len(kept) == len(order):
        return rows
    columns = vars(rows if rows.cell is not None else replace(rows, feature=rows.features()))
    return Rows(**{name: column[kept] for name, column in columns.items() if column is not None})
