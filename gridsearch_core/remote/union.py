"""The segments of several folders as one view. Components see one collection, so the result is that of one index."""

from collections.abc import Sequence

import numpy as np

from ..search.parts import is_copy
from ..store.entries import Entry
from ..store.manifest import Manifest
from ..store.snapshot import Snapshot
from ..store.view import View


class Union(View):
    """`model` is the manifest that all `members` fit."""

    def __init__(self, name: str, members: Sequence[Snapshot], missing: Sequence[str], model: Manifest) -> None:
        files = tuple(files for member in members for files in member.manifest.segments)
        segments = [segment for member in members for segment in member.segments]
        super().__init__(name, model.model_copy(update={"segments": files}), segments)
        self.members, self.missing, self.trained = members, missing, members[0].trained
        self._hide_copies()

    def _hide_copies(self) -> None:
        keys = [np.zeros(0, np.uint64), *(segment.entries.id_keys for segment in self.segments)]
        in_order = np.sort(np.concatenate(keys))
        repeated = np.unique(in_order[1:][in_order[1:] == in_order[:-1]])
        seen: dict[str, tuple[Entry, str]] = {}
        first = 0
        for member in self.members:
            for picture, entry in member.chosen(lambda entries: entries.with_keys("id", repeated)):
                self.alive[first + picture] = not is_copy(entry, member.name, seen)
            first += len(member.alive)
