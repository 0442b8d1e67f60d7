"""The searcher's side of one search: it passes on what the shards tell one another, until all have finished."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from ..base.results import Progress, ProgressCallback
from ..pipeline.contracts import Contract
from ..pipeline.stages import Pipeline
from ..plugin import Shared
from ..search.filters import summed
from ..search.parts import Part
from ..search.peers import Survey, best_items, check_table, joined
from .sessions import Offer, Reply, Step
from .threads import at_once


class Running(Protocol):
    """A `Session`, here or on a server."""

    def resume(self, reply: Reply) -> Step: ...

    def abandon(self) -> None: ...


class Rounds:
    def __init__(self, pipeline: Pipeline, missing: Sequence[str], progress: ProgressCallback | None) -> None:
        self._pipeline, self._missing, self._progress = pipeline, missing, progress
        self._offers: dict[tuple[object, ...], dict[str, Offer]] = {}
        self._reports: dict[str, Progress] = {}

    def finish(self, searches: Mapping[str, Running], first: Mapping[str, Step]) -> dict[str, Part]:
        """Both are by shard."""
        steps = dict(first)
        while replies := self._replies(steps):
            answers = at_once(lambda pair: searches[pair[0]].resume(pair[1]), replies.items())
            steps.update(zip(replies, answers, strict=True))
        return {shard: step.part or Part() for shard, step in steps.items()}

    def _replies(self, steps: Mapping[str, Step]) -> dict[str, Reply]:
        """To the shards that are furthest behind."""
        if reports := {shard: step.progress for shard, step in steps.items() if step.progress}:
            self._tell(reports)
            return dict.fromkeys(reports, Reply())
        if surveys := {shard: step.survey for shard, step in steps.items() if step.survey}:
            return dict.fromkeys(surveys, Reply(self._whole(list(surveys.values()))))
        if not (offers := {shard: step.offer for shard, step in steps.items() if step.offer}):
            return {}
        earliest = min(offers.values(), key=lambda offer: (offer.reranker, offer.turn))
        waiting = {shard: offer for shard, offer in offers.items() if offer.topic() == earliest.topic()}
        (made := self._offers.setdefault(earliest.topic(), {})).update(waiting)
        replies = {shard: Reply() for shard in waiting}
        for name in earliest.tables:
            best = dict(zip(made, self._best([offer.tables[name] for offer in made.values()], earliest), strict=True))
            for shard in waiting:
                if others := [table for other, table in best.items() if other != shard]:
                    replies[shard].tables[name] = joined(others)
        return replies

    def _best(self, tables: list[Shared], offer: Offer) -> list[Shared]:
        for table in tables:
            check_table(table, self._pipeline.rerankers[offer.reranker], like=tables[0])
        return best_items(tables)

    def _whole(self, surveys: Sequence[Survey]) -> Survey:
        whole, by_stage = (
            Survey(summed((one.facts for one in surveys), self._missing)),
            (one.statistics for one in surveys),
        )
        for stage, *shards in zip(self._pipeline.weighing(), *by_stage, strict=False):
            with stage.running() as component:
                whole.statistics.append(dict(Contract(stage).model(component.joined_statistics(shards))))
        return whole

    def _tell(self, reports: Mapping[str, Progress]) -> None:
        self._reports.update(reports)
        if self._progress:
            latest = list(self._reports.values())
            self._progress(Progress(latest[0].stage, sum(one.done for one in latest), sum(one.total for one in latest)))
