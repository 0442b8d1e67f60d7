"""One shard, and the folders or servers that can each stand for it."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from threading import Thread
from typing import TYPE_CHECKING, Any, cast

from ..base.arguments import BETWEEN_REPLICAS, PathSource, is_address, refuse_credentials, resolved
from ..base.errors import GridSearchError, InputError, ShardError, StoreError
from ..base.installation import needing_extra
from ..pipeline.stages import Pipeline
from ..search import questions
from ..search.given_pictures import search_part
from ..search.members import Answer, Arguments, Question
from ..search.searcher import Request, Searcher
from ..store.manifest import Manifest
from ..store.snapshot import Snapshot
from .answerer import LONGEST_PATIENCE, Answerer
from .rounds import Running
from .sent_search import SentSearch
from .sessions import Reply, Session, Step

if TYPE_CHECKING:
    from .client import Link

log = logging.getLogger("gridsearch")

_NOTICEABLE_SECONDS = 1.0
_SECONDS_BETWEEN_WARNINGS = 60.0
# A shard waits for the others, of which each may try several replicas in turn.
_TIMEOUTS_OF_PATIENCE, _LEAST_PATIENCE = 4, 60.0

Failures = dict[str, ShardError]
"""By name, the replicas that have failed during one call, which does not ask them again."""


class MisfitError(ShardError):
    """It is no failure that another replica, or a partial result, may hide."""


def _is_url(source: object) -> bool:
    return isinstance(source, str) and source.strip().lower().startswith(("http://", "https://"))


def unreadable(name: str, error: StoreError) -> ShardError:
    return ShardError(name, f"cannot be read. {str(error).removesuffix('.')}")


class Replica:
    """A folder or a server."""

    def __init__(self, source: PathSource, token: str | None, timeout: float) -> None:
        self.name = str(source).strip().rstrip("/") if _is_url(source) else str(resolved(source))
        self.link: Link | None = None
        self._patience = max(_LEAST_PATIENCE, _TIMEOUTS_OF_PATIENCE * timeout)
        self._agreed: tuple[Manifest, Pipeline] | None = None
        self._seen: Snapshot | None = None
        self._searcher: Searcher | None = None
        if _is_url(source):
            with needing_extra("server", "A shard on a server"):
                from . import client
            self.link = client.Link(self.name, token, timeout)
        elif is_address(source):
            refuse_credentials(source)
            raise InputError(f"There is no folder {source}, and a server's URL starts with http:// or https://.")

    def manifest(self) -> Manifest:
        return self.link.ask(questions.picture_count, ())[0] if self.link else cast(Snapshot, self.snapshot()).manifest

    def contents(self) -> str | None:
        """As of its last answer."""
        if self.link:
            return self.link.contents
        return None if self._seen is None else self._seen.manifest.contents()

    def hold_to(self, manifest: Manifest, pipeline: Pipeline) -> None:
        """From now on it must fit this manifest."""
        self._agreed = manifest, pipeline

    def snapshot(self) -> Snapshot | None:
        """A folder's last commit. A server is not asked."""
        if self.link:
            return None
        with self.reading():
            self._seen = snapshot = Snapshot.latest(Path(self.name), self._seen)
        self._check_fit(snapshot.manifest)
        return snapshot

    def searcher(self) -> Searcher | None:
        if (snapshot := self.snapshot()) is None:
            return None
        assert self._agreed
        if (searcher := self._searcher) is None or searcher.snapshot is not snapshot:
            searcher = self._searcher = Searcher(self._agreed[1], snapshot, searcher.models if searcher else None)
        return searcher

    def ask(self, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs) -> Answer:
        if (searcher := self.searcher()) is None:
            return cast(Answer, self.ask_server(question, *given))
        with self.reading():
            return question(searcher, *given, **_)

    def ask_server(self, question: Callable[..., Any], *given: Any) -> Any:
        assert self.link
        manifest, answer = self.link.ask(question, given)
        self._check_fit(manifest)
        if isinstance(answer, GridSearchError):
            raise answer
        return answer

    def search(
        self, pipeline: Pipeline, request: Request, for_server: Callable[[], SentSearch], shards: int
    ) -> tuple[Running, Callable[[], Step]]:
        """A search that has not begun, and what begins it."""
        if (searcher := self.searcher()) is None:
            far, patience = _OnServer(self), LONGEST_PATIENCE if pipeline.is_slow else self._patience
            return far, partial(far.begin, for_server(), shards, patience)
        near = _InFolder(self, Session(partial(search_part, searcher, pipeline, request), shards, None))
        return near, near.begin

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            raise unreadable(self.name, error) from error

    def _check_fit(self, manifest: Manifest) -> None:
        if self._agreed and (difference := self._agreed[0].mismatch(manifest)):
            raise MisfitError(self.name, f"now has {difference}: open the shards again once they all agree")


class _InFolder:
    def __init__(self, replica: Replica, session: Session) -> None:
        self._replica, self._session, self.abandon = replica, session, session.abandon

    def begin(self) -> Step:
        with self._replica.reading():
            return self._session.begin()

    def resume(self, reply: Reply) -> Step:
        with self._replica.reading():
            return self._session.resume(reply)


class _OnServer:
    def __init__(self, replica: Replica) -> None:
        self._replica, self._ticket, self._may_be_waiting = replica, token_hex(16), False

    def begin(self, search: SentSearch, shards: int, patience: float) -> Step:
        return self._step(Answerer.begin, search, shards, patience)

    def resume(self, reply: Reply) -> Step:
        return self._step(Answerer.resume, reply)

    def abandon(self) -> None:
        """It would give up by itself in time, so nobody waits for this."""
        if self._may_be_waiting:
            Thread(target=self._tell_to_give_up, daemon=True).start()

    def _step(self, question: Callable[..., Step], *given: object) -> Step:
        self._may_be_waiting = True
        try:
            step: Step = self._replica.ask_server(question, self._ticket, *given)
        except GridSearchError as error:
            self._may_be_waiting = isinstance(error, ShardError)  # as after a timeout
            raise
        self._may_be_waiting = step.part is None
        return step

    def _tell_to_give_up(self) -> None:
        with suppress(GridSearchError):
            self._replica.ask_server(Answerer.abandon, self._ticket)


class Shard:
    """A replica that fails goes to the back of the line, so it keeps no one waiting again while another answers."""

    def __init__(self, replicas: Sequence[Replica]) -> None:
        if not replicas:
            raise InputError("A shard's list of replicas is empty.")
        self.name = BETWEEN_REPLICAS.join(replica.name for replica in replicas)
        self.replicas = self._line = replicas
        self._failure: tuple[ShardError, float] | None = None
        self._quiet_until: dict[str, float] = {}

    def answer(self, act: Callable[[Replica], Answer], failures: Failures) -> Answer | ShardError:
        """That of the first replica that gives one. Those that fail are added to `failures`."""
        self._send_back(failures)
        if (failure := self._failure) and time.monotonic() < failure[1]:
            return failure[0]
        start = time.monotonic()
        for replica in (replica for replica in self._line if replica.name not in failures):
            try:
                answer = act(replica)
            except MisfitError:
                raise
            except ShardError as failed:
                failures[replica.name] = failed
                self._send_back(failures)
            else:
                for other in (other for other in self.replicas if other.name in failures):
                    self.warn(failures[other.name], f"Its replica {replica.name} is used.")
                return answer
        own = [failures[replica.name] for replica in self.replicas]
        causes = "; ".join(f"{error.shard} {error.problem}" for error in own)
        error = own[0] if len(own) == 1 else ShardError(self.name, f"has no replica that answers: {causes}")
        # It is left alone for as long as it kept us waiting, or each thumbnail of a page would wait as long.
        if (waited := time.monotonic() - start) > _NOTICEABLE_SECONDS:
            self._failure = error, time.monotonic() + waited
        return error

    def warn(self, error: ShardError, remedy: str) -> None:
        """Of a failure that the caller will not see as an error."""
        if (now := time.monotonic()) >= self._quiet_until.get(error.shard, now):
            self._quiet_until[error.shard] = now + _SECONDS_BETWEEN_WARNINGS
            log.warning("%s %s", error, remedy)

    def _send_back(self, failures: Failures) -> None:
        if failures:  # a new list, because other threads may be walking the old one
            self._line = sorted(self._line, key=lambda replica: replica.name in failures)


def answers_of(
    shards: Sequence[Shard], answers: Sequence[Answer | ShardError], is_partial: bool
) -> tuple[dict[str, Answer], list[str]]:
    """Those that were given, by shard, and the names of the shards that gave none."""
    given = {shard.name: one for shard, one in zip(shards, answers, strict=True) if not isinstance(one, ShardError)}
    errors = [answer for answer in answers if isinstance(answer, ShardError)]
    if errors and not (is_partial and given):
        raise errors[0]
    for shard, answer in zip(shards, answers, strict=True):
        if isinstance(answer, ShardError):
            shard.warn(answer, "It is left out.")
    return given, [error.shard for error in errors]
