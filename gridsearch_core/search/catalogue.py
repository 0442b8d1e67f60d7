"""The pictures of one commit in order, for browsing."""

import re

import numpy as np

from ..base.arrays import Array
from ..base.cache import once
from ..base.results import Listing, PictureInfo
from ..input.metadata import Where, key_text
from ..store.entries import Entry
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .filters import allowed_by

_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")


def picture_info(entry: Entry) -> PictureInfo:
    until = entry.span[1] if entry.span else None
    return PictureInfo(entry.id, entry.size, dict(entry.metadata), until=until, **entry.whereabouts())


def in_file_order(entry: Entry) -> tuple[str, list[float | str]]:
    """By file, then by place, with numbers in the order of their values."""
    return entry.holder, [float(text) if n % 2 else text for n, text in enumerate(_NUMBER.split(entry.place))]


class Catalogue:
    def __init__(self, snapshot: View[SegmentReader]) -> None:
        self._snapshot = snapshot

    @once
    def _entries(self) -> list[Entry]:
        return [entry for segment in self._snapshot.segments for entry in segment.entries.read(np.arange(len(segment)))]

    @once
    def _order(self) -> Array:
        keys = list(map(in_file_order, self._entries))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)

    @once
    def _names(self) -> list[str]:
        return [key_text(entry.id) for entry in self._entries]

    def listing(self, where: Where | None, containing: str, start: int, count: int) -> Listing:
        allowed = allowed_by(where, self._snapshot)
        if part := key_text(containing):
            allowed = allowed & np.array([part in name for name in self._names], bool)
        chosen = self._order[allowed[self._order]]
        return Listing([picture_info(self._entries[n]) for n in chosen[start : start + count].tolist()], len(chosen))
