"""The public face of shards."""

import math
import os
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..base.arguments import SHARD_TIMEOUT, PathSource, listed, resolved
from ..base.errors import InputError, ShardError, StoreError
from ..base.installation import needing_extra
from ..base.results import SearchResult
from ..pipeline.registry import Registry
from ..remote.answerer import Answerer
from ..remote.union import Union, at_once
from ..search.searcher import Request, Searcher
from ..store.manifest import Manifest
from ..store.segment_reader import SegmentReader
from ..store.snapshot import Snapshot
from ..store.view import View
from .index import Index
from .reader import Reader

if TYPE_CHECKING:
    from ..remote.client import Link

_NOTICEABLE_SECONDS = 1.0
_ALMOST_URL = re.compile(r"\w+:/.*|[^/]*:\d+/?")


def _is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


class _Shard:
    """A folder or a server, and its last commit that was seen."""

    def __init__(self, source: PathSource, token: str | None, timeout: float) -> None:
        self.name = str(source).rstrip("/") if _is_url(source) else str(resolved(source))
        self.link: Link | None = None
        self._latest: Any = Snapshot.latest
        self._seen: View[SegmentReader] | None = None
        self._failure: tuple[ShardError, float] | None = None
        if _is_url(source):
            with needing_extra("server", "A shard on a server"):
                from ..remote import client
            self.link, self._latest = client.Link(self.name, token, timeout), client.RemoteSnapshot.latest
        elif _ALMOST_URL.fullmatch(str(source)) and not os.path.isdir(self.name):  # noqa: PTH112 (pathlib can raise)
            raise InputError(f"There is no folder {source}, and a server's URL starts with http:// or https://.")

    def latest(self) -> View[SegmentReader] | ShardError:
        if self._failure and time.monotonic() < self._failure[1]:
            return self._failure[0]
        start = time.monotonic()
        try:
            self._seen = seen = self._latest(self.link or Path(self.name), self._seen)
        except ShardError as error:
            # It is left alone for as long as it kept us waiting, or each thumbnail of a page would wait as long.
            if (waited := time.monotonic() - start) > _NOTICEABLE_SECONDS:
                self._failure = error, time.monotonic() + waited
            return error
        except StoreError as error:
            return ShardError(self.name, f"cannot be read. {str(error).removesuffix('.')}")
        return seen  # type: ignore[no-any-return]


class Shards(Reader[Union]):
    """Several indexes that share a vocabulary, searched and browsed as one. It has the reading methods of `Index`."""

    def __init__(self, shards: Sequence[_Shard], registry: Registry, partial: bool) -> None:
        """Use `open`."""
        self._shards, self._partial = shards, partial
        members, missing = self._poll()
        # A vocabulary that is on this machine need not be downloaded.
        trained = max(members, key=lambda member: isinstance(member, Snapshot)).trained
        name = ", ".join(shard.name for shard in shards)
        super().__init__(Union(name, members, missing, members[0].manifest, trained), registry)

    @classmethod
    def open(
        cls,
        sources: Iterable[PathSource],
        *,
        token: str | None = None,
        timeout: float = SHARD_TIMEOUT,
        partial: bool = False,
        plugins: Iterable[object] = (),
    ) -> Self:
        """`sources` are folders, and the URLs of servers, which are sent the `token`.

        A shard that is down, or takes more than `timeout` seconds over one request, raises `ShardError`. With `partial`
        it is left out instead, and a search's result names it in `missing`.
        """
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InputError(f"'timeout' must be a number of seconds above 0, not {timeout!r}.")
        if not (shards := [_Shard(source, token, timeout) for source in listed(sources)]):
            raise InputError("Give at least one shard.")
        names = [shard.name for shard in shards]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"The shard {twice} is given twice.")
        return cls(shards, Registry(plugins), partial)

    @property
    def folders(self) -> list[Path]:
        return [Path(shard.name) for shard in self._shards if not shard.link]

    def close(self) -> None:
        super().close()
        self._shards = []

    def _poll(self, model: Manifest | None = None) -> tuple[list[View[SegmentReader]], list[str]]:
        """The last commits, and the names of the shards that did not give theirs. `model` is what they had before."""
        if not (shards := self._shards):
            raise StoreError(f"The index {self._name} is closed.")
        is_remote = any(shard.link for shard in shards)
        answers = at_once(_Shard.latest, shards) if is_remote else [shard.latest() for shard in shards]
        members = [answer for answer in answers if isinstance(answer, View)]
        errors = [answer for answer in answers if isinstance(answer, ShardError)]
        if errors and not (self._partial and members):
            raise errors[0]
        for member in members:
            if model and (difference := model.mismatch(member.manifest)):
                raise ShardError(member.name, f"now has {difference}: open the shards again once they all agree")
            if difference := members[0].manifest.mismatch(member.manifest):
                raise ShardError(member.name, f"does not fit the shard {members[0].name}: it has {difference}")
        return members, [error.shard for error in errors]

    def _refreshed(self, earlier: Union) -> Union:
        members, missing = self._poll(earlier.manifest)
        if members == earlier.members:
            return earlier
        return Union(earlier.name, members, missing, earlier.manifest, earlier.trained)

    def _run(self, request: Request, searcher: Searcher[Union]) -> SearchResult:
        """If results may be partial, a shard that fails midway is left out and the search starts again."""
        try:
            return super()._run(request, searcher)
        except ShardError as error:
            union = searcher.snapshot
            others = [member for member in union.members if member.name != error.shard]
            if not (self._partial and 0 < len(others) < len(union.members)):
                raise
            rest = Union(union.name, others, [*union.missing, error.shard], union.manifest, union.trained)
        return self._run(request, Searcher(self._pipeline, rest))


def answerer_of(index: Index) -> Answerer:
    """The other side of `Shards`, for a server."""
    return Answerer(index._pipeline, index._latest)
