"""One search: scorers, then the localizer, then the rerankers."""

import copy
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import QueryError
from ..pipeline.contracts import Contract
from ..pipeline.describing import Learned, make_example, models_of
from ..pipeline.stages import Pipeline
from ..plugin import Box, Candidate, Collection, Example, Features, Field, Query, Scores
from ..results import Hit, ScoreMap
from ..store.part import Part
from ..store.view import View
from .appearances import Span, appearances
from .catalogue import Catalogue
from .queries import Extracted, to_hit

# Rerankers set memory aside for this many in every picture of the shortlist.
MAX_INSTANCES = 100
_WIDENING = 4

Viewed = TypeVar("Viewed", bound=View[Part], covariant=True)


class Timings(defaultdict[str, float]):
    def __init__(self) -> None:
        super().__init__(float)

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] += time.perf_counter() - start


class Searchable(Generic[Viewed]):
    """A snapshot, with what every search of it needs."""

    def __init__(self, pipeline: Pipeline, snapshot: Viewed) -> None:
        self.snapshot = snapshot
        self.catalogue = Catalogue(snapshot)
        self.models = models_of(snapshot)
        sizes = np.concatenate([np.zeros((0, 2), np.int32), *(part.working_sizes for part in snapshot.segments)])
        self._fields = {}
        for name, stage in pipeline.fields.items():
            features = stage.component.features or ""
            quantizer = pipeline.features[features].quantizer.component if features else None
            model = self.models.get(features, {})
            self._fields[name] = Field(name, stage.component, quantizer, model, snapshot, pipeline.size, sizes)

    def collection(self, allowed: Array) -> Collection:
        fields = {name: copy.copy(field) for name, field in self._fields.items()}
        for field in fields.values():
            field.allowed = allowed
        return Collection(fields, self.snapshot, allowed)


@dataclass(frozen=True)
class Search:
    pipeline: Pipeline
    searchable: Searchable[View[Part]]
    collection: Collection

    def hits(
        self,
        positives: Sequence[Extracted],
        negatives: Sequence[Extracted],
        top: int,
        instances: int,
        timings: Timings,
        score_maps: bool = False,
    ) -> list[Hit]:
        with timings.of("quantize"):
            query = Query(tuple(map(self._example, positives)), tuple(map(self._example, negatives)), instances)
        if not any(e.rows or any(e.features.values()) for e in query.positives):
            raise QueryError(
                f"There are no features in {positives[0].name}: it is too plain or too small to search for."
            )
        top = min(top, max(1, len(self.collection)) * instances)  # so that no component is sized for more
        if (scores := self.score(query, timings)) is None:
            return []
        candidates, spans = self._shown(query, scores, top, timings)
        boxes: Counter[int] = Counter()
        hits: dict[tuple[int, int], Hit] = {}
        for candidate in candidates:
            boxes[picture := int(candidate.picture)] += 1
            if boxes[picture] <= instances and len(hits) < top:
                entry = self.searchable.snapshot.entry(picture)
                hit = to_hit(candidate, entry, self.pipeline.size, positives[candidate.example])
                if entry.span and (span := spans[picture]):
                    hit = replace(hit, video=entry.file, time=entry.span[0], start=span[0], end=span[1])
                hits[picture, boxes[picture]] = hit
        if not score_maps:
            return list(hits.values())
        pictures = np.unique(np.array([picture for picture, _ in hits], np.int64))
        cells, starts = scores.grids(pictures)
        grids = dict(zip(pictures.tolist(), np.split(cells, starts[1:]), strict=False))
        cell, shapes = scores.field.cell / self.pipeline.size, scores.field.grid_shapes
        return [
            replace(hit, score_map=ScoreMap(grids[picture].reshape(shapes[picture]), cell * max(hit.size)))
            for (picture, _), hit in hits.items()
        ]

    def _shown(
        self, query: Query, scores: Scores, count: int, timings: Timings
    ) -> tuple[list[Candidate], dict[int, Span | None]]:
        """The candidates, with one frame for each appearance in a video."""
        snapshot = self.searchable.snapshot
        while True:
            candidates = self.rank(query, scores, count, len(self.pipeline.rerankers), timings)
            if not any(segment.frames for segment in snapshot.segments):
                return candidates, {}
            spans = appearances(candidates, snapshot.entry)
            matched = {candidate.picture for candidate in candidates if candidate.match}
            # A shortlist that is full of matching frames may have cut an appearance short, or left one out.
            is_full = 2 * len(matched) > len(candidates) and any(snapshot.entry(n).span for n in matched)
            if count >= len(scores.candidates) or not is_full:
                return [candidate for candidate in candidates if candidate.picture in spans], spans
            count = _WIDENING * max(count, len(candidates))

    def score(self, query: Query, timings: Timings) -> Scores | None:
        if not any(example.rows for example in query.positives):
            return None
        scores = None
        for stage in self.pipeline.scorers:
            with timings.of(stage.name), stage.running() as scorer:
                own = Contract(stage).scores(scorer.score(query, self.collection, scores), query, scores)
                scores = own if scores is None else scores + own
        return scores

    def rank(self, query: Query, scores: Scores, count: int, rerankers: int, timings: Timings) -> list[Candidate]:
        """The localizer, and this many rerankers."""
        for later in self.pipeline.rerankers[:rerankers]:
            with later.running() as reranker:
                count = max(count, Contract(later).count(reranker.shortlist(self.collection), "shortlist"))
        with timings.of(self.pipeline.localizer.name):
            candidates = _Context(self, query, scores, 0).locate(count)
        for number, later in enumerate(self.pipeline.rerankers[:rerankers]):
            with timings.of(later.name), later.running() as reranker:
                reranked = reranker.rerank(query, candidates, _Context(self, query, scores, number))
                candidates = Contract(later).candidates(reranked, query, self.collection)
        return candidates

    def _example(self, extracted: Extracted) -> Example:
        parts = extracted.outline, extracted.features, extracted.pixels, extracted.compact
        return make_example(self.pipeline, self.searchable.models, *parts)


@dataclass(frozen=True)
class _Context:
    _search: Search
    _query: Query
    scores: Scores
    _rerankers_before: int

    @property
    def collection(self) -> Collection:
        return self._search.collection

    def locate(self, count: int) -> list[Candidate]:
        stage = self._search.pipeline.localizer
        with stage.running() as localizer:
            return Contract(stage).candidates(localizer.locate(self.scores, count), self._query, self.collection)

    def example(self, outline: Box, features: Mapping[str, Features]) -> Example:
        pipeline, models = self._search.pipeline, self._search.searchable.models
        contract = Contract(f"{pipeline.rerankers[self._rerankers_before]}, in calling 'example',", "pass")
        for name, given in features.items():
            contract.features(given)
            if len(given) and isinstance(model := models.get(name), Learned) and model.length:
                contract.length(given.vectors, model.length)
        return make_example(pipeline, models, outline, features, None)

    def search(self, query: Query, count: int = 1) -> list[Candidate]:
        if (scores := self._search.score(query, Timings())) is None:
            return []
        return self._search.rank(query, scores, count, self._rerankers_before, Timings())
