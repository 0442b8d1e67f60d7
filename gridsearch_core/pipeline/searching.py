"""One search: scorers, then the localizer, then the rerankers."""

import copy
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import QueryError
from ..plugin import Box, Candidate, Collection, Example, Features, Field, Query, Scores
from ..results import Hit
from ..store.snapshot import Snapshot
from .contracts import Contract
from .describing import Learned, make_example
from .learning import models_of
from .queries import Extracted, to_hit
from .stages import Pipeline

# Rerankers set memory aside for this many in every picture of the shortlist.
MAX_INSTANCES = 100


class Timings(defaultdict[str, float]):
    def __init__(self) -> None:
        super().__init__(float)

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] += time.perf_counter() - start


class Searchable:
    """A snapshot, with what every search of it needs."""

    def __init__(self, pipeline: Pipeline, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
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
    searchable: Searchable
    collection: Collection

    def hits(
        self, positives: Sequence[Extracted], negatives: Sequence[Extracted], top: int, instances: int, timings: Timings
    ) -> list[Hit]:
        with timings.of("quantize"):
            query = Query(tuple(map(self._example, positives)), tuple(map(self._example, negatives)), instances)
        if not any(e.rows or any(e.features.values()) for e in query.positives):
            raise QueryError(
                f"There are no features in {positives[0].name}: it is too plain or too small to search for."
            )
        top = min(top, max(1, len(self.collection)) * instances)  # so that no component is sized for more
        boxes: Counter[int] = Counter()
        hits = []
        for candidate in self.run(query, top, len(self.pipeline.rerankers), timings):
            boxes[candidate.picture] += 1
            if boxes[candidate.picture] <= instances:
                entry = self.searchable.snapshot.entry(int(candidate.picture))
                hits.append(to_hit(candidate, entry, self.pipeline.size, positives[candidate.example]))
                if len(hits) == top:
                    break
        return hits

    def run(self, query: Query, count: int, rerankers: int, timings: Timings) -> list[Candidate]:
        """The stages up to this many rerankers."""
        if not any(example.rows for example in query.positives):
            return []
        scores = None
        for stage in self.pipeline.scorers:
            with timings.of(stage.name), stage.running() as scorer:
                own = Contract(stage).scores(scorer.score(query, self.collection, scores), query, scores)
                scores = own if scores is None else scores + own
        assert scores is not None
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
        return self._search.run(query, count, self._rerankers_before, Timings())
