"""One committed state of an index. Nothing that a writer does later can change it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..arrays import Array, starts_of
from .array_file import read_arrays
from .files import MissingFileError, OpenFile
from .manifest import parse_manifest, read_manifest
from .records import Entry, Record
from .segment import Segment


class Snapshot:
    """Pictures are numbered through all segments, deleted ones included."""

    def __init__(self, folder: Path, text: bytes, earlier: "Snapshot | None") -> None:
        self.folder = folder
        self.text = text
        self.manifest = manifest = parse_manifest(folder, text)
        already_open = {s.file.stored: s for s in (() if earlier is None else earlier.segments) if s.is_untouched()}
        self.segments: list[Segment] = [
            already_open.get(files.arrays) or Segment(folder, files) for files in manifest.segments
        ]
        self.vocabulary_file: OpenFile | None = None
        self.trained: dict[str, Array] = {}
        file = None if earlier is None else earlier.vocabulary_file
        if earlier is not None and file and file.stored == manifest.vocabulary.file and file.is_untouched():
            self.vocabulary_file, self.trained = file, earlier.trained
        elif manifest.vocabulary.file:
            self.vocabulary_file = OpenFile(folder, manifest.vocabulary.file)
            self.trained = read_arrays(self.vocabulary_file)
        self.firsts = starts_of([len(segment) for segment in self.segments])
        self.alive = np.ones(self.firsts[-1], bool)
        for first, files in zip(self.firsts, manifest.segments, strict=False):
            self.alive[first + np.array(files.deleted, np.int64)] = False

    @classmethod
    def latest(cls, folder: Path, earlier: "Snapshot | None" = None) -> "Snapshot":
        """The last commit. It takes no lock, and reuses what `earlier` has open.

        A file that was touched is opened and verified anew: reading a mapping that is cut off kills the process.
        """
        text = read_manifest(folder)
        if earlier is not None and earlier.text == text and all(file.is_untouched() for file in earlier.files()):
            return earlier
        while True:
            try:
                return cls(folder, text, earlier)
            except MissingFileError:
                stale, text = text, read_manifest(folder)
                if text == stale:
                    raise

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def files(self) -> list[OpenFile]:
        of_segments = [file for segment in self.segments for file in (segment.file, segment.blob_file)]
        return [file for file in (self.vocabulary_file, *of_segments) if file]

    def locate(self, picture: int) -> tuple[Segment, int]:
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

    def record(self, picture: int) -> Record:
        segment, number = self.locate(picture)
        return segment.records([number])[0]

    def records(self) -> Iterator[Record]:
        for slot, segment in enumerate(self.segments):
            yield from segment.records(self.alive_in(slot))

    def lengths(self, column: str) -> Array:
        """How many rows of a column each picture has."""
        return np.concatenate([np.zeros(0, np.int64), *(segment.lengths(column) for segment in self.segments)])
