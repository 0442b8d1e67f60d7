"""The segments of several indexes as one view. Components see one collection, so every statistic is global."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..base.arrays import Array
from ..base.errors import ShardError
from ..store.manifest import Manifest
from ..store.segment_reader import SegmentReader
from ..store.snapshot import Snapshot
from ..store.view import In, Out, View

_MOST_THREADS = 64


def at_once(function: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
    if len(items := list(items)) < 2:
        return list(map(function, items))
    pool = ThreadPoolExecutor(min(len(items), _MOST_THREADS), "gridsearch-shard")
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Union(View[SegmentReader]):
    """`model` is the manifest that all `members` must fit, and `trained` its vocabulary."""

    def __init__(
        self,
        name: str,
        members: Sequence[View[SegmentReader]],
        missing: Sequence[str],
        model: Manifest,
        trained: Mapping[str, Array],
    ) -> None:
        files = tuple(files for member in members for files in member.manifest.segments)
        segments = [segment for member in members for segment in member.segments]
        super().__init__(name, model.model_copy(update={"segments": files}), segments)
        self.members, self.missing, self.trained = members, missing, trained
        self._is_local = all(isinstance(member, Snapshot) for member in members)
        self._hide_copies()

    def each(self, read: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
        return super().each(read, items) if self._is_local else at_once(read, items)

    def _hide_copies(self) -> None:
        """A file that two shards hold, as while it moves between them, counts once."""
        keys = [np.zeros(0, np.uint64), *(segment.entries.id_keys for segment in self.segments)]
        in_order = np.sort(np.concatenate(keys))
        repeated = np.unique(in_order[1:][in_order[1:] == in_order[:-1]])
        seen: dict[str, tuple[str | None, str]] = {}
        first = 0
        for member in self.members:
            for picture, entry in member.chosen(lambda entries: entries.with_keys("id", repeated)):
                digest, holder = seen.setdefault(entry.id, (entry.digest, member.name))
                if holder != member.name:
                    if digest is None or digest != entry.digest:
                        problem = f"and the shard {holder} both have a picture '{entry.id}': remove it from one"
                        raise ShardError(member.name, problem)
                    self.alive[first + picture] = False
            first += len(member.alive)
