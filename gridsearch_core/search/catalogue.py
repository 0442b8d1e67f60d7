"""The pictures of one commit in order, for browsing."""

import re

import numpy as np

from ..base.arrays import Array
from ..base.cache import once
from ..base.results import Listing, PictureInfo
from ..base.spelling import caseless
from ..input.conditions import Where
from ..store.entries import Entry
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .filters import allowed_by

_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")


def picture_info(entry: Entry) -> PictureInfo:
    until = entry.span[1] if entry.span else None
    fields = {**entry.whereabouts(), "taken": entry.taken, "added": entry.added}
    return PictureInfo(entry.id, entry.size, dict(entry.metadata), until=until, **fields)


def in_file_order(picture_id: str, place_length: int) -> tuple[float | str, ...]:
    """By file, then by place, with numbers in the order of their values."""
    if not place_length:
        return (picture_id,)
    pieces = enumerate(_NUMBER.split(picture_id[-place_length:]))
    return picture_id[:-place_length], *(float(text) if n % 2 else text for n, text in pieces)


class Catalogue:
    def __init__(self, snapshot: View[SegmentReader]) -> None:
        self._snapshot = snapshot

    @once
    def _order(self) -> Array:
        lengths = (length for segment in self._snapshot.segments for length in segment.entries.place_lengths.tolist())
        keys = list(map(in_file_order, self._snapshot.ids(), lengths))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)

    @once
    def _names(self) -> list[str]:
        return list(map(caseless, self._snapshot.ids()))

    def listing(self, where: Where | None, containing: str, start: int, count: int) -> Listing:
        allowed = allowed_by(where, self._snapshot)
        if part := caseless(containing):
            allowed = allowed & np.array([part in name for name in self._names], bool)
        chosen = self._order[allowed[self._order]]
        shown = self._snapshot.read(chosen[start : start + count])
        return Listing(list(map(picture_info, shown)), len(chosen))
