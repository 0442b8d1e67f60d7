"""The public face of shards."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, cast

from ..base.arguments import SHARD_TIMEOUT, PathSource, listed
from ..base.errors import InputError, ShardError, StoreError
from ..pipeline.registry import Registry
from ..remote.answerer import Answerer
from ..remote.federation import Federation
from ..remote.replicas import Failures, MisfitError, Replica, Shard, answers_of, unreadable
from ..remote.sent_search import Allowed
from ..remote.threads import at_once
from ..remote.union import Union
from ..search import questions
from ..search.members import Answer, Members, OneView
from ..search.searcher import Searcher
from ..store.blocks import DamagedBlockError
from ..store.manifest import Manifest
from ..store.trained import Models, models_in
from .index import Index
from .reader import Reader


class Shards(Reader):
    """Several indexes that share a vocabulary, searched and browsed as one. It has the reading methods of `Index`."""

    def __init__(self, shards: Sequence[Shard], registry: Registry, partial: bool) -> None:
        """Use `open`."""
        self._shards, self._partial = shards, partial
        self._union: Searcher | None = None
        self._models: Models | None = None
        # All replicas are asked now, so that one that does not fit is found before it is needed.
        replicas = [replica for shard in shards for replica in shard.replicas]
        answers = dict(zip((replica.name for replica in replicas), at_once(_manifest_of, replicas), strict=True))
        failures = {name: answer for name, answer in answers.items() if isinstance(answer, ShardError)}
        answers_of(shards, [shard.answer(lambda _: None, failures) for shard in shards], partial)
        (first, model), *others = (pair for pair in answers.items() if isinstance(pair[1], Manifest))
        assert isinstance(model, Manifest)
        for name, manifest in others:
            if difference := model.mismatch(cast(Manifest, manifest)):
                raise MisfitError(name, f"does not fit the shard {first}: it has {difference}")
        super().__init__(", ".join(shard.name for shard in shards), model, registry)
        for replica in replicas:
            replica.hold_to(model, self._pipeline)
        self._members(failures)

    @classmethod
    def open(
        cls,
        sources: Iterable[PathSource | Sequence[PathSource]],
        *,
        token: str | None = None,
        timeout: float = SHARD_TIMEOUT,
        partial: bool = False,
        plugins: Iterable[object] = (),
    ) -> Self:
        """`sources` are folders, and the URLs of servers, which are sent the `token`. A list or tuple among them is
        the replicas of one shard: indexes with the same pictures, of which any one will do.

        A shard that is down, or takes more than `timeout` seconds over one request, raises `ShardError`. With `partial`
        it is left out instead, and a search's result names it in `missing`.
        """
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InputError(f"'timeout' must be a number of seconds above 0, not {timeout!r}.")
        given = listed(cast(Iterable[Any], sources))
        if not (shards := [Shard([Replica(one, token, timeout) for one in listed(source)]) for source in given]):
            raise InputError("Give at least one shard.")
        names = [replica.name for shard in shards for replica in shard.replicas]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"The shard {twice} is given twice.")
        return cls(shards, Registry(plugins), partial)

    @property
    def folders(self) -> list[Path]:
        return [Path(replica.name) for shard in self._shards for replica in shard.replicas if not replica.link]

    def close(self) -> None:
        super().close()
        self._shards, self._union, self._models = [], None, None

    def _members(self, failures: Failures | None = None) -> Members:
        """Folders are one view. If any shard is a server, each shard searches on its own."""
        if not (shards := self._shards):
            raise StoreError(f"The index {self._name} is closed.")
        failures = {} if failures is None else failures
        answers = [shard.answer(Replica.snapshot, failures) for shard in shards]
        given, missing = answers_of(shards, answers, self._partial)
        snapshots = [snapshot for snapshot in given.values() if snapshot is not None]
        if len(snapshots) < len(given):
            return Federation(shards, self._partial, failures, self._downloaded_models)
        if (searcher := self._union) is None or cast(Union, searcher.snapshot).members != snapshots:
            try:
                searcher = self._union = Searcher(self._pipeline, Union(self._name, snapshots, missing, self._manifest))
            except DamagedBlockError as error:
                return self._without(error, failures)
        return OneView(searcher)

    def _reading(self, read: Callable[[Members], Answer], members: Members | None = None) -> Answer:
        """If a folder turns out to be damaged midway, `read` starts again without it."""
        failures: Failures = {}
        members = members or self._members(failures)
        while True:
            try:
                return read(members)
            except DamagedBlockError as error:
                members = self._without(error, failures)

    def _without(self, damage: DamagedBlockError, failures: Failures) -> Members:
        if (folder := str(damage.folder)) in failures:
            raise damage
        failures[folder] = unreadable(folder, damage)
        return self._members(failures)

    def _downloaded_models(self, members: Members) -> Models:
        """Only packets and precomputed features need the vocabulary here, and any shard can give it."""
        if self._models is None:
            answering = next(iter(members.ask_all(questions.picture_count)))
            self._models = models_in(members.ask(answering, questions.vocabulary))
        return self._models


def _manifest_of(replica: Replica) -> Manifest | ShardError:
    try:
        return replica.manifest()
    except ShardError as error:
        return error


def answerer_of(index: Index, limits: Allowed) -> Answerer:
    """The other side of `Shards`, for a server."""
    return Answerer(index._latest, index._registry, lambda: map(index._pipeline_for, [None, *index.presets()]), limits)
