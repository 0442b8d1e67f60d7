"""From extracted examples to hits, in one snapshot."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from ..base.errors import QueryError
from ..base.results import Hit, ScoreMap, SearchResult, Span
from ..input.metadata import Where
from ..pipeline.features import make_example
from ..pipeline.stages import Pipeline
from ..plugin import Candidate, Collection, Field, Query
from ..store.segment_reader import SegmentReader
from ..store.trained import models_of
from ..store.view import View
from .appearances import appearances
from .catalogue import Catalogue
from .filters import allowed_by
from .queries import Extracted, to_hit
from .ranking import Ranking, Timings
from .stored_pictures import read_crops

# Rerankers set memory aside for this many in every picture of the shortlist.
MAX_INSTANCES = 100
_WIDENING = 4

Viewed = TypeVar("Viewed", bound=View[SegmentReader])


@dataclass(frozen=True)
class Request:
    """The arguments of a search, checked, and with the examples' features extracted."""

    pipeline: Pipeline
    positives: Sequence[Extracted]
    negatives: Sequence[Extracted]
    top: int
    instances: int
    where: Where | None
    score_maps: bool
    timings: Timings


class Searcher(Generic[Viewed]):
    """A snapshot, with what every search of it needs."""

    def __init__(self, pipeline: Pipeline, snapshot: Viewed) -> None:
        self.snapshot = snapshot
        self.catalogue = Catalogue(snapshot)
        self.models = models_of(snapshot)
        self._read_crops = partial(read_crops, pipeline.sources)
        self._sizes = sizes = np.concatenate(
            [np.zeros((0, 2), np.int32), *(part.working_sizes for part in snapshot.segments)]
        )
        self._fields = {}
        for name, stage in pipeline.fields.items():
            features = stage.component.features or ""
            quantizer = pipeline.features[features].quantizer.component if features else None
            model = self.models.get(features, {})
            self._fields[name] = Field(name, stage.component, quantizer, model, snapshot, sizes)

    def collection(self, where: Where | None = None) -> Collection:
        allowed = allowed_by(where, self.snapshot)
        fields = {name: copy.copy(field) for name, field in self._fields.items()}
        for field in fields.values():
            field.allowed = allowed
        return Collection(fields, self.snapshot, allowed, self._read_crops)

    def search(self, request: Request) -> SearchResult:
        pipeline, timings, collection = request.pipeline, request.timings, self.collection(request.where)
        with timings.of("quantize"):
            positives, negatives = (
                tuple(
                    make_example(pipeline, self.models, e.outline, e.features, e.pixels, e.mask, e.compact)
                    for e in side
                )
                for side in (request.positives, request.negatives)
            )
        if not any(example.rows or any(example.features.values()) for example in positives):
            name = request.positives[0].name
            raise QueryError(f"There are no features in {name}: it is too plain or too small to search for.")
        ranking = Ranking.of(pipeline, self.models, Query(positives, negatives, request.instances), collection, timings)
        return SearchResult(self._hits(request, ranking) if ranking else [], timings, self.snapshot.missing)

    def _hits(self, request: Request, ranking: Ranking) -> list[Hit]:
        # No component is sized for more than there can be.
        top = min(request.top, max(1, len(ranking.collection)) * request.instances)
        candidates, spans = self._shown(ranking, top, request.timings)
        boxes: Counter[int] = Counter()
        hits: dict[tuple[int, int], Hit] = {}
        for candidate in candidates:
            boxes[picture := int(candidate.picture)] += 1
            if boxes[picture] <= request.instances and len(hits) < top:
                entry = self.snapshot.entry(picture)
                hit = to_hit(candidate, entry, int(self._sizes[picture].max()), request.positives[candidate.example])
                if entry.span and (span := spans[picture]):
                    hit = replace(hit, start=span[0], end=span[1])
                hits[picture, boxes[picture]] = hit
        if not request.score_maps:
            return list(hits.values())
        pictures, field = np.unique(np.array([picture for picture, _ in hits], np.int64)), ranking.scores.field
        cells, starts = ranking.scores.grids(pictures)
        grids = dict(zip(pictures.tolist(), np.split(cells, starts[1:]), strict=False))
        shares = np.minimum(field.cell / self._sizes.max(axis=1), 1)
        return [
            replace(hit, score_map=ScoreMap(grids[n].reshape(field.grid_shapes[n]), float(shares[n]) * max(hit.size)))
            for (n, _), hit in hits.items()
        ]

    def _shown(self, ranking: Ranking, count: int, timings: Timings) -> tuple[list[Candidate], dict[int, Span | None]]:
        """The candidates, with one frame for each appearance in a video."""
        while True:
            candidates = ranking.best(count, timings)
            if not any(segment.entries.has_frames for segment in self.snapshot.segments):
                return candidates, {}
            spans = appearances(candidates, self.snapshot.entry)
            matched = {candidate.picture for candidate in candidates if candidate.match}
            # A shortlist that is full of matching frames may have cut an appearance short, or left one out.
            is_full = 2 * len(matched) > len(candidates) and any(self.snapshot.entry(n).span for n in matched)
            if count >= len(ranking.scores.candidates) or not is_full:
                return [candidate for candidate in candidates if candidate.picture in spans], spans
            count = _WIDENING * max(count, len(candidates))
