"""A fixed set of segments with one vocabulary, which is all that reading needs: one commit, or those of some shards."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from ..base.arrays import Array, starts_of
from .entries import Entries, Entry, keys_of
from .manifest import Manifest
from .records import Column
from .segment import ArraySegment


class View:
    """Pictures are numbered through all segments, deleted ones included."""

    trained: Mapping[str, Array]
    missing: Sequence[str] = ()
    """The shards that it should have had."""
    drawn_from: int | None = None
    """If its pictures were picked out of a larger view, how many that has."""

    def __init__(self, name: str, manifest: Manifest, segments: Sequence[ArraySegment]) -> None:
        self.name = name
        self.manifest = manifest
        self.segments = segments
        self.firsts = starts_of([len(segment) for segment in segments])
        self.alive = np.ones(self.firsts[-1], bool)
        for first, files in zip(self.firsts, manifest.segments, strict=False):
            self.alive[first + np.array(files.deleted, np.int64)] = False

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def locate(self, picture: int) -> tuple[ArraySegment, int]:
        slot = int(self.firsts.searchsorted(picture, "right")) - 1
        return self.segments[slot], picture - int(self.firsts[slot])

    def entry(self, picture: int) -> Entry:
        segment, number = self.locate(picture)
        return segment.entries[number]

    def by_segment(self, pictures: Array) -> Iterator[tuple[ArraySegment, Array, Array]]:
        """Each segment that holds some of `pictures`, their positions in `pictures`, and their numbers in it."""
        slots = self.firsts.searchsorted(pictures, "right") - 1
        for slot in np.unique(slots).tolist():
            own = np.flatnonzero(slots == slot)
            yield self.segments[slot], own, pictures[own] - self.firsts[slot]

    def read(self, pictures: Array) -> list[Entry]:
        """As `entry` for each, but faster for many, and they are not remembered."""
        found: dict[int, Entry] = {}
        for segment, own, numbers in self.by_segment(pictures):
            found |= zip(own.tolist(), segment.entries.read(numbers), strict=True)
        return [found[position] for position in range(len(pictures))]

    def find(self, picture_id: str) -> int | None:
        return next(iter(self.find_all([picture_id])), None)

    def find_all(self, names: Iterable[str], by: Literal["id", "holder"] = "id") -> dict[int, Entry]:
        """The pictures that have one of these ids, or that these files hold."""
        keys = np.unique(keys_of(wanted := set(names)))
        found = self.chosen(lambda entries: entries.with_keys(by, keys))
        return {picture: entry for picture, entry in found if getattr(entry, by) in wanted}

    def chosen(self, choose: Callable[[Entries], Array]) -> Iterator[tuple[int, Entry]]:
        """The pictures that are not deleted, of those whose numbers are chosen in each segment."""
        for first, segment in zip(self.firsts.tolist(), self.segments, strict=False):
            numbers = choose(segment.entries).astype(np.int64)
            if len(numbers := numbers[self.alive[first + numbers]]):
                yield from zip((first + numbers).tolist(), segment.entries.read(numbers), strict=True)

    def numbered_entries(self) -> Iterator[tuple[int, Entry]]:
        return self.chosen(lambda entries: np.arange(len(entries)))

    def entries(self) -> Iterator[Entry]:
        return (entry for _, entry in self.numbered_entries())

    def ids(self) -> list[str]:
        """Of deleted pictures too. It takes a fraction of the time and memory of reading their entries."""
        return [name for segment in self.segments for name in segment.entries.ids()]

    def alive_in(self, slot: int) -> list[int]:
        return list(np.flatnonzero(self.alive[self.firsts[slot] : self.firsts[slot + 1]]).tolist())

    def feature_count(self, features: str) -> int:
        """In the pictures that are not deleted."""
        return int(self.lengths(Column.POINTS.of(features)).sum(where=self.alive))

    def lengths(self, column: str) -> Array:
        """How many rows of a column each picture has."""
        return np.concatenate([np.zeros(0, np.int64), *(segment.lengths(column) for segment in self.segments)])
