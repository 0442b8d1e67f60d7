"""The pictures of one commit in order, for browsing."""

from collections import Counter

import numpy as np

from ..arrays import Array
from ..caching import once
from ..input.metadata import key_text, value_text
from ..results import Listing, PictureInfo
from ..store.part import Part
from ..store.records import Entry
from ..store.view import View


def picture_info(entry: Entry) -> PictureInfo:
    frame = (entry.file, *entry.span) if entry.span else ()
    return PictureInfo(entry.id, entry.size, dict(entry.metadata), *frame)


class Catalogue:
    def __init__(self, snapshot: View[Part]) -> None:
        self._snapshot = snapshot

    @once
    def _entries(self) -> list[Entry]:
        return [entry for segment in self._snapshot.segments for entry in segment.entries]

    @once
    def _order(self) -> Array:
        """By id, and a video's frames by time."""
        keys = [(entry.file, entry.span[0]) if entry.span else (entry.id, 0.0) for entry in self._entries]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)

    @once
    def _names(self) -> list[str]:
        return [key_text(entry.id) for entry in self._entries]

    @once
    def values(self) -> dict[str, Counter[str]]:
        """For each metadata key, how many pictures have each value."""
        values: dict[str, Counter[str]] = {}
        given = Counter((key, str(v)) for entry in self._snapshot.entries() for key, v in entry.metadata.items())
        for (key, value), count in given.items():
            values.setdefault(key_text(key), Counter())[value_text(value)] += count
        return values

    def listing(self, allowed: Array, containing: str, start: int, count: int) -> Listing:
        if part := key_text(containing):
            allowed = allowed & np.array([part in name for name in self._names], bool)
        chosen = self._order[allowed[self._order]]
        return Listing([picture_info(self._entries[n]) for n in chosen[start : start + count].tolist()], len(chosen))
