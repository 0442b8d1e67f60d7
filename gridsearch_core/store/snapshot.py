"""One committed state of an index. Nothing that a writer does later can change it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from ..base.cache import once
from .absent import AbsentFiles, read_absent
from .array_file import Arrays
from .files import MissingFileError, OpenFile
from .manifest import parse_manifest, read_manifest
from .records import Record
from .segment import Segment
from .view import View


class Snapshot(View):
    segments: Sequence[Segment]

    def __init__(self, folder: Path, text: bytes, earlier: "Snapshot | None") -> None:
        self.folder = folder
        self.text = text
        manifest = parse_manifest(folder, text)
        already_open = {s.file.stored: s for s in (() if earlier is None else earlier.segments) if s.is_untouched()}
        segments = [already_open.get(files.arrays) or Segment(folder, files) for files in manifest.segments]
        super().__init__(str(folder), manifest, segments)
        self.absent_file = OpenFile(folder, manifest.absent) if manifest.absent else None
        self.vocabulary_file: OpenFile | None = None
        self.trained = {}
        file = None if earlier is None else earlier.vocabulary_file
        if earlier is not None and file and file.stored == manifest.vocabulary.file and file.is_untouched():
            self.vocabulary_file, self.trained = file, earlier.trained
        elif manifest.vocabulary.file:
            self.vocabulary_file = OpenFile(folder, manifest.vocabulary.file)
            self.trained = Arrays(self.vocabulary_file)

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

    def locate(self, picture: int) -> tuple[Segment, int]:
        return cast(tuple[Segment, int], super().locate(picture))

    def check_new(self, earlier: "Snapshot | None" = None) -> None:
        """Every byte of the vocabulary and of the segments' arrays, but for the files that `earlier` has open."""
        if isinstance(self.trained, Arrays) and (earlier is None or self.trained is not earlier.trained):
            self.trained.check_all()
        for segment in set(self.segments).difference(() if earlier is None else earlier.segments):
            segment.check_all()

    def files(self) -> list[OpenFile]:
        of_segments = [file for segment in self.segments for file in (segment.file, segment.blob_file)]
        return [file for file in (self.vocabulary_file, self.absent_file, *of_segments) if file]

    @once
    def absent(self) -> AbsentFiles:
        return read_absent(self.absent_file)

    def record(self, picture: int) -> Record:
        segment, number = self.locate(picture)
        return segment.records([number])[0]

    def records(self) -> Iterator[Record]:
        for slot, segment in enumerate(self.segments):
            yield from segment.records(self.alive_in(slot))
