"""One shard's side of one search. It runs on a thread of its own, which waits whenever it needs the other shards."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from ..base.errors import InputError, StoreError
from ..base.results import Progress
from ..plugin import Shared
from ..search.parts import Part
from ..search.peers import Peers, Survey, Tables

# Each report is a request, so there are few. They also keep a slow reranker within the searcher's timeout.
_SECONDS_BETWEEN_REPORTS = 0.5


@dataclass(frozen=True)
class Offer:
    reranker: int
    turn: int
    """How many offers that reranker has made before."""
    tables: dict[str, Shared]

    def topic(self) -> tuple[object, ...]:
        return self.reranker, *sorted(self.tables)


@dataclass(frozen=True)
class Step:
    """Why a shard has stopped: exactly one of these. With a `part`, it has finished."""

    survey: Survey | None = None
    offer: Offer | None = None
    progress: Progress | None = None
    part: Part | None = None


@dataclass(frozen=True)
class Reply:
    survey: Survey | None = None
    tables: dict[str, Shared] = field(default_factory=dict)


class _Abandoned(BaseException):
    """It passes through components, which neither catch it nor are blamed."""


class Session(Peers):
    def __init__(self, search: Callable[[Peers], Part], shards: int, patience: float | None) -> None:
        """It gives up if a reply takes more than `patience` seconds."""
        self.shards, self._patience = shards, patience
        self._steps, self._replies = SimpleQueue[Step | BaseException](), SimpleQueue[Reply | None]()
        self._thread, self._turn = Thread(target=self._run, args=[search], name="gridsearch-shard", daemon=True), Lock()
        self._others: dict[tuple[object, ...], Tables] = {}
        self._reported = 0.0
        self.is_over = False

    def begin(self) -> Step:
        with self._turn:
            self._thread.start()
            return self._next()

    def resume(self, reply: Reply) -> Step:
        with self._turn:
            if self.is_over and self._steps.empty():
                raise StoreError("This search has ended.")
            self._replies.put(reply)
            return self._next()

    def abandon(self) -> None:
        self._replies.put(None)

    def agree(self, own: Survey) -> Survey:
        if (whole := self._exchange(Step(survey=own)).survey) is None:
            raise InputError("The searcher sent no statistics.")
        return whole

    def share(self, reranker: int, tables: Tables) -> Tables:
        """A stage that runs again, for a longer shortlist or without the filter, needs no further request."""
        offer = Offer(reranker, sum(topic[0] == reranker for topic in self._others), dict(tables))
        if offer.topic() not in self._others:
            self._others[offer.topic()] = self._exchange(Step(offer=offer)).tables if self.shards > 1 else {}
        return self._others[offer.topic()]

    def report(self, progress: Progress) -> None:
        if progress.done == progress.total or time.monotonic() > self._reported + _SECONDS_BETWEEN_REPORTS:
            self._exchange(Step(progress=progress))
            self._reported = time.monotonic()

    def _exchange(self, step: Step) -> Reply:
        self._steps.put(step)
        try:
            reply = self._replies.get(timeout=self._patience)
        except Empty:
            reply = None
        if reply is None:
            raise _Abandoned
        return reply

    def _run(self, search: Callable[[Peers], Part]) -> None:
        last: Step | BaseException
        try:
            last = Step(part=search(self))
        except _Abandoned:
            last = StoreError("This search has been given up, because the searcher did not go on with it.")
        except BaseException as error:
            last = error
        self.is_over = True
        self._steps.put(last)

    def _next(self) -> Step:
        if isinstance(step := self._steps.get(), BaseException):
            raise step
        return step
