"""Which known objects are in one picture.

The picture is first a query among the objects, which only ranks them. Each of the best is then an ordinary query in a
collection of that one picture, so the box is in the picture and the verdict is that of a search.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..base.arrays import Array
from ..base.results import Box, Detection
from ..pipeline.features import encoded_record, kept_vectors, make_example, stored_points
from ..pipeline.resolution import USUAL_SIDE
from ..pipeline.stages import Pipeline
from ..plugin import Collection, Example, Features, Query
from ..search.queries import Extracted, to_hit
from ..search.ranking import Ranking, Timings
from ..search.searcher import MAX_INSTANCES, Searcher
from ..store.in_memory import view_of_records
from ..store.records import Column, Record
from ..store.trained import Models
from .examples import Known

# The walk down the ranking ends after this many examples in a row that are not there.
_PATIENCE = 8
# Later rerankers seldom make a match of a less sure hit when it has no others to vouch for it.
_HOPELESS = 0.1
# A search's confidence suits this many objects at once. More would each add their accidents.
_USUAL_OBJECTS = 20
_SAME_PLACE = 0.4  # intersection over union
_EXAMPLES_IN_MEMORY = 64


class Naming:
    """Of a fixed set of examples. Threads can share it."""

    def __init__(self, pipeline: Pipeline, models: Models, known: Sequence[Known]) -> None:
        self._pipeline, self._models, self._known = pipeline, models, known
        self._objects = Searcher(pipeline, view_of_records([one.record for one in known]), models).collection()
        self._rivals = max(1, len({one.name for one in known}) / _USUAL_OBJECTS)
        self._query = lru_cache(_EXAMPLES_IN_MEMORY)(self._loaded)

    def __call__(self, extracted: Record) -> list[Detection]:
        """Matches and guesses, the surest first."""
        record = encoded_record(self._pipeline, extracted, self._models)
        if not record.rows_of(Column.TERM):
            return []
        picture = Searcher(self._pipeline, view_of_records([record]), self._models).collection()
        found: list[Detection] = []
        misses, patience = 0, _PATIENCE * math.sqrt(max(1, math.prod(record.working_size) / USUAL_SIDE**2))
        for known in self._known if len(self._known) <= patience else self._likeliest(record):
            own = self._look_for(known, record, picture)
            found += own
            misses = 0 if any(hit.match for hit in own) else misses + 1
            if misses >= patience:
                break
        return _winners([self._among_rivals(hit) for hit in found])

    def _loaded(self, known: Known) -> tuple[Extracted, Example]:
        e = known.extracted()
        example = make_example(self._pipeline, self._models, e.outline, e.features, e.pixels, e.mask)
        return e, replace(example, mirrored=bool(e.to_working[0, 0] < 0))

    def _likeliest(self, record: Record) -> Iterator[Known]:
        """A large picture asks part by part, so that a small object has no more clutter against it than usual."""
        found = {n: Features(stored_points(record, n), kept_vectors(record, n)) for n in self._pipeline.features}
        scores = np.zeros(len(self._known))
        for part in _parts(*record.working_size):
            features = {name: _within(own, part) for name, own in found.items()}
            outline = 0.0, 0.0, part[2] - part[0], part[3] - part[1]
            query = Query((make_example(self._pipeline, self._models, outline, features, None),))
            if ranking := Ranking.of(self._pipeline, self._models, query, self._objects, Timings()):
                scores = np.maximum(scores, ranking.scores.bounds)
        return (self._known[number] for number in np.argsort(-scores, kind="stable").tolist())

    def _look_for(self, known: Known, record: Record, picture: Collection) -> list[Detection]:
        extracted, example = self._query(known)
        query, timings = Query((example,), (), MAX_INSTANCES), Timings()
        ranking = Ranking.of(self._pipeline, self._models, query, picture, timings)
        candidates = ranking.best(1, timings, _HOPELESS) if ranking else []
        hits = (to_hit(candidate, record.entry, max(record.working_size), extracted) for candidate in candidates)
        return [Detection(**vars(hit), name=known.name) for hit in hits]

    def _among_rivals(self, hit: Detection) -> Detection:
        """The odds are divided by the number of rivals, as the number of accidents is multiplied by it."""
        confidence = hit.confidence / (hit.confidence + self._rivals * (1 - hit.confidence))
        match = hit.match and (confidence >= 0.5 or hit.confidence < 0.5)
        return replace(hit, score=confidence, confidence=confidence, match=match)


def _parts(width: int, height: int) -> list[Box]:
    xs, ys = (np.linspace(0, side, math.ceil(side / USUAL_SIDE) + 1).tolist() for side in (width, height))
    return [(x0, y0, x1, y1) for y0, y1 in pairwise(ys) for x0, x1 in pairwise(xs)]


def _within(features: Features, box: Box) -> Features:
    own = features[features.points.inside(box)]
    return replace(own, points=replace(own.points, xy=own.points.xy - np.array(box[:2], np.float32)))


def _winners(hits: Sequence[Detection]) -> list[Detection]:
    """One hit for each place. An object may lie within another, as a logo does on a packet, but not within itself."""
    kept: list[Detection] = []
    for hit in sorted(hits, key=lambda hit: (not hit.match, -hit.confidence, hit.name)):
        boxes, is_own = np.array([one.box for one in kept]).reshape(-1, 4), [one.name == hit.name for one in kept]
        areas, area = _areas(boxes), _areas(np.array(hit.box))
        shared = _areas(np.hstack([np.maximum(boxes[:, :2], hit.box[:2]), np.minimum(boxes[:, 2:], hit.box[2:])]))
        if not (shared > np.where(is_own, np.minimum(areas, area) / 2, _SAME_PLACE * (areas + area - shared))).any():
            kept.append(hit)
    return kept


def _areas(boxes: Array) -> Array:
    return np.asarray(np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1))
