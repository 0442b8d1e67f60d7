"""Shards of which some are servers. Nothing of their pictures is kept here: each question goes to all of them."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from threading import Semaphore
from weakref import WeakKeyDictionary

from ..base.errors import ShardError
from ..base.results import ProgressCallback
from ..pipeline.stages import Pipeline
from ..search.members import Answer, Arguments, Members, Question
from ..search.parts import Part
from ..search.searcher import Request, Searcher
from ..store.trained import Models
from .replicas import Failures, MisfitError, Replica, Shard, answers_of
from .rounds import Rounds, Running
from .sent_search import SentSearch, sent
from .sessions import Step
from .threads import at_once

# Well within what a server keeps under way, which the searchers that share it have to share too.
_SEARCHES_AT_ONCE = 16
_turns: WeakKeyDictionary[Shard, dict[int, Semaphore]] = WeakKeyDictionary()
"""By process, since a forked child would find its parent's turns taken for good."""


class Federation(Members):
    """For one call. A shard that fails in it is not asked again."""

    def __init__(
        self, shards: Sequence[Shard], is_partial: bool, failures: Failures, models: Callable[[Members], Models]
    ) -> None:
        self._shards, self._is_partial, self._failures, self._models = shards, is_partial, failures, models
        self.names, self.missing = [shard.name for shard in shards], []

    def ask_all(
        self, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs
    ) -> dict[str, Answer]:
        return self._from_all(lambda replica: replica.ask(question, *given, **_))

    def ask(
        self, member: str, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs
    ) -> Answer:
        shard = self._shards[self.names.index(member)]
        answer = shard.answer(lambda replica: replica.ask(question, *given, **_), self._failures)
        if isinstance(answer, ShardError):
            raise answer
        return answer

    def search(self, pipeline: Pipeline, request: Request, progress: ProgressCallback | None) -> dict[str, Part]:
        """Each shard's statistics and hits bear on the others', so if one fails midway, all start again."""
        turn = _turns.setdefault(self._shards[0], {}).setdefault(os.getpid(), Semaphore(_SEARCHES_AT_ONCE))
        while True:
            for_servers = cache(partial(sent, pipeline, request))
            with turn, ExitStack() as abandonments:
                begun = self._from_all(partial(self._begin, pipeline, request, for_servers, abandonments))
                if self.missing and request.is_quick_if_cut and pipeline.is_slow:
                    request = replace(request, is_quick_if_cut=False)  # nobody asks again for more of a partial result
                    continue
                searches, steps, replicas = (
                    dict(zip(begun, own, strict=True)) for own in zip(*begun.values(), strict=True)
                )
                try:
                    return Rounds(pipeline, self.missing, progress).finish(searches, steps)
                except ShardError as error:
                    if isinstance(error, MisfitError) or error.shard not in replicas.values():
                        raise
                    self._failures[error.shard] = error

    def models(self) -> Models:
        return self._models(self)

    def at_hand(self) -> list[Searcher]:
        found = (shard.answer(Replica.searcher, self._failures) for shard in self._shards)
        return [searcher for searcher in found if not (searcher is None or isinstance(searcher, ShardError))]

    def _begin(
        self,
        pipeline: Pipeline,
        request: Request,
        for_servers: Callable[[], SentSearch],
        abandonments: ExitStack,
        replica: Replica,
    ) -> tuple[Running, Step, str]:
        running, start = replica.search(pipeline, request, for_servers, len(self._shards))
        abandonments.callback(running.abandon)
        return running, start(), replica.name

    def _from_all(self, act: Callable[[Replica], Answer]) -> dict[str, Answer]:
        """An index that goes by two names answers under the first, or all its pictures would count twice."""

        def with_contents(replica: Replica) -> tuple[Answer, str | None]:
            return act(replica), replica.contents()

        answers = at_once(lambda shard: shard.answer(with_contents, self._failures), self._shards)
        given, self.missing = answers_of(self._shards, answers, self._is_partial)
        first_names = {contents: name for name, (_, contents) in reversed(given.items())}
        return {
            name: answer for name, (answer, contents) in given.items() if not contents or first_names[contents] == name
        }
