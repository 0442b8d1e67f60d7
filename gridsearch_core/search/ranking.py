"""One query through the scorers, the localizer and the rerankers."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from operator import index
from typing import Self

from ..base.results import Box, Progress
from ..pipeline.contracts import Contract
from ..pipeline.features import make_example
from ..pipeline.stages import Pipeline
from ..plugin import Candidate, Collection, Example, Features, Pooled, Query, Scores, Shared
from ..store.trained import Learned, Models
from .peers import Peers, check_table, pooled

LOOKING_AGAIN = "Looking again"


class Timings(defaultdict[str, float]):
    def __init__(self) -> None:
        super().__init__(float)

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] += time.perf_counter() - start


class _Cancelled(BaseException):
    """Carries an exception of the user's callback out through a reranker, which neither catches it nor is blamed."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass(frozen=True)
class Ranking:
    """A query and its scores. A reranker gets one as its `Context`, which runs only the rerankers before it."""

    _pipeline: Pipeline
    _models: Models
    _query: Query
    collection: Collection
    scores: Scores
    _rerankers: int
    _peers: Peers = field(default_factory=Peers)
    _count: int = 1
    _unfiltered: "_Unfiltered" = field(default_factory=lambda: _Unfiltered())

    @classmethod
    def of(
        cls, pipeline: Pipeline, models: Models, query: Query, collection: Collection, timings: Timings
    ) -> Self | None:
        """Runs the scorers, unless the query has nothing for them."""
        scores = None
        for stage in pipeline.scorers if any(example.rows for example in query.positives) else ():
            with timings.of(stage.name), stage.running() as scorer:
                own = Contract(stage).scores(scorer.score(query, collection, scores), query, scores)
                scores = own if scores is None else scores + own
        return None if scores is None else cls(pipeline, models, query, collection, scores, len(pipeline.rerankers))

    def shortlist(self) -> int:
        """How many pictures the rerankers see at least."""
        count = 0
        for stage in self._pipeline.rerankers[: self._rerankers]:
            with stage.running() as reranker:
                count = max(count, Contract(stage).count(reranker.shortlist(self.collection), "shortlist"))
        return count

    def best(self, count: int, timings: Timings) -> list[Candidate]:
        """Runs the localizer, for at least `count` pictures, and the rerankers."""
        with timings.of(self._pipeline.localizer.name):
            candidates = self.locate(max(count, self.shortlist()))
        return self.asked_for(count).reranked(candidates, timings)

    def reranked(
        self, candidates: list[Candidate], timings: Timings, hopeless: float = 0, start: int = 0
    ) -> list[Candidate]:
        """Runs the rerankers but for the first `start`, until there are confidences and all are below `hopeless`."""
        for number in range(start, self._rerankers):
            if hopeless and 0 < max((candidate.confidence for candidate in candidates), default=0) < hopeless:
                break
            candidates = self._run(number, candidates, timings)
        return candidates

    def _run(self, number: int, candidates: list[Candidate], timings: Timings) -> list[Candidate]:
        stage = self._pipeline.rerankers[number]
        try:
            with timings.of(stage.name), stage.running() as reranker:
                reranked = reranker.rerank(self._query, candidates, self.through(number))
                return Contract(stage).candidates(reranked, self._query, self.collection)
        except _Cancelled as cancelled:
            raise cancelled.error from cancelled.error.__cause__

    def through(self, rerankers: int) -> Self:
        """With only so many of the rerankers."""
        return replace(self, _rerankers=rerankers)

    def asked_for(self, count: int) -> Self:
        """A search without the filter then asks for as many, and so finds what the user's own would."""
        return replace(self, _count=count)

    def among(self, peers: Peers) -> Self:
        return replace(self, _peers=peers)

    def share(self, tables: Mapping[str, Shared]) -> dict[str, Pooled]:
        stage = self._pipeline.rerankers[self._rerankers]
        for table in tables.values():
            check_table(table, stage)
        others = self._peers.share(self._rerankers, tables)
        for name in tables.keys() & others.keys():
            check_table(others[name], stage, like=tables[name])
        return {name: pooled(table, others.get(name)) for name, table in tables.items()}

    def report(self, done: int, total: int) -> None:
        progress = Progress(LOOKING_AGAIN, index(done), index(total))
        if not 0 <= progress.done <= progress.total:
            raise ValueError(f"'report' needs 0 <= done <= total, not {done} of {total}")
        try:
            self._peers.report(progress)
        except Exception as error:
            raise _Cancelled(error) from None

    def locate(self, count: int) -> list[Candidate]:
        with (stage := self._pipeline.localizer).running() as localizer:
            return Contract(stage).candidates(localizer.locate(self.scores, count), self._query, self.collection)

    def example(self, outline: Box, features: Mapping[str, Features]) -> Example:
        contract = Contract(f"{self._pipeline.rerankers[self._rerankers]}, in calling 'example',", "pass")
        for name, given in features.items():
            contract.features(given)
            if len(given) and isinstance(model := self._models.get(name), Learned) and model.length:
                contract.length(given.vectors, model.length)
        return make_example(self._pipeline, self._models, outline, features, None)

    def search(self, query: Query, count: int = 1, *, unfiltered: bool = False) -> list[Candidate]:
        count, earlier = max(count, self._count if unfiltered else 1), self._earlier()
        if unfiltered and query is self._query:
            return self._without_filter(count, earlier)
        collection = self.collection._unfiltered() if unfiltered else self.collection
        again = self.of(earlier, self._models, query, collection, Timings())
        return [] if again is None else again.best(count, Timings())

    def _earlier(self) -> Pipeline:
        return replace(self._pipeline, rerankers=self._pipeline.rerankers[: self._rerankers]).quick()

    def _without_filter(self, count: int, earlier: Pipeline) -> list[Candidate]:
        """Several rerankers may ask for this, and each of its stages runs only once."""
        if (known := self._unfiltered).ranking is None:
            again = self.of(self._pipeline, self._models, self._query, self.collection._unfiltered(), Timings())
            assert again
            known.ranking = again.among(self._peers)
        ranking = known.ranking.through(self._rerankers).asked_for(count)
        if count not in known.candidates:
            known.candidates[count] = [ranking.locate(max(count, ranking.shortlist()))]
        lists = known.candidates[count]
        for stage in earlier.rerankers[len(lists) - 1 :]:
            number = next(n for n, own in enumerate(self._pipeline.rerankers) if own is stage)
            lists.append(ranking._run(number, list(lists[-1]), Timings()))
        return list(lists[len(earlier.rerankers)])


@dataclass
class _Unfiltered:
    """The user's query without the filter."""

    ranking: Ranking | None = None
    candidates: dict[int, list[list[Candidate]]] = field(default_factory=dict)
    """By the number asked for: those of the localizer, and then of each reranker that has run."""
