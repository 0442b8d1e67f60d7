"""A fixed set of segments with one vocabulary, which is all that reading needs: one commit, or those of some shards."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from ..base.arrays import Array, starts_of
from .manifest import Manifest
from .records import Column, Entry
from .segment_reader import SegmentReader

Kind = TypeVar("Kind", bound=SegmentReader, covariant=True)
In = TypeVar("In")
Out = TypeVar("Out")


class View(Generic[Kind]):
    """Pictures are numbered through all segments, deleted ones included."""

    trained: Mapping[str, Array]
    missing: Sequence[str] = ()
    """The shards that it should have had."""

    def __init__(self, name: str, manifest: Manifest, segments: Sequence[Kind]) -> None:
        self.name = name
        self.manifest = manifest
        self.segments = segments
        self.firsts = starts_of([len(segment) for segment in segments])
        self.alive = np.ones(self.firsts[-1], bool)
        for first, files in zip(self.firsts, manifest.segments, strict=False):
            self.alive[first + np.array(files.deleted, np.int64)] = False

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def each(self, read: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
        """For reads of several segments, which a view across a network makes at the same time."""
        return list(map(read, items))

    def locate(self, picture: int) -> tuple[Kind, int]:
        slot = int(self.firsts.searchsorted(picture, "right")) - 1
        return self.segments[slot], picture - int(self.firsts[slot])

    def entry(self, picture: int) -> Entry:
        segment, number = self.locate(picture)
        return segment.entries[number]

    def find(self, picture_id: str) -> int | None:
        for first, segment in zip(self.firsts.tolist(), self.segments, strict=False):
            number = segment.numbers.get(picture_id)
            if number is not None and self.alive[first + number]:
                return int(first + number)
        return None

    def frames(self, video: str) -> list[int]:
        parts = zip(self.firsts.tolist(), self.segments, strict=False)
        return [first + n for first, part in parts for n in part.frames.get(video, ()) if self.alive[first + n]]

    def entries(self) -> Iterator[Entry]:
        for slot, segment in enumerate(self.segments):
            yield from (segment.entries[number] for number in self.alive_in(slot))

    def alive_in(self, slot: int) -> list[int]:
        return list(np.flatnonzero(self.alive[self.firsts[slot] : self.firsts[slot + 1]]).tolist())

    def feature_count(self, features: str) -> int:
        """In the pictures that are not deleted."""
        return int(self.lengths(Column.POINTS.of(features)).sum(where=self.alive))

    def lengths(self, column: str) -> Array:
        """How many rows of a column each picture has."""
        return np.concatenate([np.zeros(0, np.int64), *(segment.lengths(column) for segment in self.segments)])
