"""The public face of shards."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, cast

from ..base.arguments import SHARD_TIMEOUT, PathSource, listed
from ..base.errors import InputError, ShardError, StoreError
from ..pipeline.registry import Registry
from ..remote.answerer import Answerer
from ..remote.union import Union, at_once
from ..search.searcher import Searcher
from ..store.blocks import DamagedBlockError
from ..store.manifest import Manifest
from ..store.segment_reader import SegmentReader
from ..store.snapshot import Snapshot
from ..store.view import Out, View
from .index import Index
from .reader import Reader
from .replicas import Failures, Replica, Shard, unreadable


class Shards(Reader[Union]):
    """Several indexes that share a vocabulary, searched and browsed as one. It has the reading methods of `Index`."""

    def __init__(self, shards: Sequence[Shard], registry: Registry, partial: bool) -> None:
        """Use `open`."""
        self._shards, self._partial = shards, partial
        # All replicas are asked now, so that one that does not fit is found before it is needed.
        answers = at_once(Replica.latest, (one for shard in shards if shard.replicas[1:] for one in shard.replicas))
        failures = {answer.shard: answer for answer in answers if isinstance(answer, ShardError)}
        while True:
            members, missing = self._poll(None, failures)
            _check_fit([*members, *(answer for answer in answers if isinstance(answer, View))])
            # A vocabulary that is on this machine need not be downloaded.
            giver = max(members, key=lambda member: isinstance(member, Snapshot))
            try:
                trained = giver.trained
                break
            except ShardError as error:
                failures[giver.name] = error
        name = ", ".join(shard.name for shard in shards)
        super().__init__(Union(name, members, missing, members[0].manifest, trained), registry)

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
        self._shards = []

    def _poll(self, model: Manifest | None, failures: Failures) -> tuple[list[View[SegmentReader]], list[str]]:
        """The last commits, and the names of the shards that did not give theirs. `model` is what they had before."""
        if not (shards := self._shards):
            raise StoreError(f"The index {self._name} is closed.")
        if any(replica.link for shard in shards for replica in shard.replicas):
            answers = at_once(lambda shard: shard.latest(failures), shards)
        else:
            answers = [shard.latest(failures) for shard in shards]
        members = [answer for answer in answers if isinstance(answer, View)]
        errors = [answer for answer in answers if isinstance(answer, ShardError)]
        if errors and not (self._partial and members):
            raise errors[0]
        _check_fit(members, model)
        return members, [error.shard for error in errors]

    def _refreshed(self, earlier: Union, failures: Failures | None = None) -> Union:
        members, missing = self._poll(earlier.manifest, failures or {})
        if members == earlier.members:
            return earlier
        return Union(earlier.name, members, missing, earlier.manifest, earlier.trained)

    def _reading(self, read: Callable[[Searcher[Union]], Out], searcher: Searcher[Union]) -> Out:
        """Replicas number their pictures differently, so if one fails midway, `read` starts again without it."""
        failures: dict[str, ShardError] = {}
        while True:
            try:
                try:
                    return read(searcher)
                except DamagedBlockError as error:
                    raise unreadable(str(error.folder), error) from error
            except ShardError as error:
                if all(member.name != error.shard for member in searcher.snapshot.members):
                    raise
                failures[error.shard] = error
            searcher = Searcher(self._pipeline, self._refreshed(searcher.snapshot, failures), searcher.models)


def _check_fit(members: Sequence[View[SegmentReader]], model: Manifest | None = None) -> None:
    for member in members:
        if model and (difference := model.mismatch(member.manifest)):
            raise ShardError(member.name, f"now has {difference}: open the shards again once they all agree")
        if difference := members[0].manifest.mismatch(member.manifest):
            raise ShardError(member.name, f"does not fit the shard {members[0].name}: it has {difference}")


def answerer_of(index: Index) -> Answerer:
    """The other side of `Shards`, for a server."""
    return Answerer(index._pipeline, index._latest)
