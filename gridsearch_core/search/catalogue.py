"""The pictures of one commit in order, for browsing."""

import re

import numpy as np

from ..base.arrays import Array
from ..base.cache import once
from ..base.places import MEMBER, PAGE, named, possible_holders
from ..base.results import PictureInfo
from ..base.spelling import caseless, tidied
from ..store.entries import Entry
from ..store.view import View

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


def shown_name(picture_id: str, place_length: int) -> str:
    """As on a tile of the page: the file without its folders, then any member and page."""
    end = len(picture_id) - place_length
    file, place = picture_id[:end], picture_id[end:]
    parts = [file.replace("\\", "/").rpartition("/")[2] or file]
    if place:
        parts += ["/".join(named(place, MEMBER)), *(f"page {page}" for page in named(place, PAGE)[-1:])]
    return ", ".join(filter(None, parts))


class Catalogue:
    def __init__(self, snapshot: View) -> None:
        self._snapshot = snapshot

    @once
    def _order(self) -> Array:
        lengths = (length for segment in self._snapshot.segments for length in segment.entries.place_lengths.tolist())
        keys = list(map(in_file_order, self._snapshot.ids(), lengths))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)

    @once
    def _names(self) -> list[str]:
        return list(map(caseless, self._snapshot.ids()))

    @once
    def _shown_names(self) -> list[str]:
        segments = (segment.entries for segment in self._snapshot.segments)
        lengths = (length for entries in segments for length in entries.place_lengths.tolist())
        return [caseless(tidied(name)) for name in map(shown_name, self._snapshot.ids(), lengths)]

    def containing(self, text: str) -> Array:
        """A mask of the pictures that have it in their ids."""
        return np.array([part in name for name in self._names] if (part := caseless(text)) else True, bool)

    def named(self, text: str) -> Array:
        """A mask of the pictures that have it in their `shown_name`."""
        part = caseless(tidied(text))
        return np.array([part in name for name in self._shown_names] if part else True, bool)

    def frames_of(self, video: str) -> Array:
        """A mask. A video in an archive is held by the archive, whose name is a start of the video's."""
        held = self._snapshot.find_all([video, *possible_holders(video)], "holder")
        frames = np.zeros_like(self._snapshot.alive)
        frames[[picture for picture, entry in held.items() if entry.video == video]] = True
        return frames

    def ids_and_places(self, pictures: Array) -> list[tuple[str, int]]:
        """The id of each, and the length of its place, without reading their entries."""
        found: dict[int, tuple[str, int]] = {}
        for segment, own, numbers in self._snapshot.by_segment(pictures):
            pairs = zip(segment.entries.ids(numbers), segment.entries.place_lengths[numbers].tolist(), strict=True)
            found |= zip(own.tolist(), pairs, strict=True)
        return [found[position] for position in range(len(pictures))]

    def in_order(self, mask: Array) -> Array:
        return self._order[mask[self._order]]
