"""Bringing stored pictures into another index with the same vocabulary, one segment at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.arrays import Array
from ..base.errors import StoreError
from ..base.results import Progress, ProgressCallback
from ..store.absent import AbsentFiles, for_copy, write_absent
from ..store.copies import copy_file
from ..store.files import OpenFile, StoredFile, explained, new_path
from ..store.manifest import FORMAT_VERSION, Manifest, SegmentFiles
from ..store.records import Record
from ..store.segment import Segment
from ..store.snapshot import Snapshot
from ..store.trained import models_of
from ..store.writer import fits, write_segments

# A segment is small if this many would fit in one. Small ones are joined, so that a search meets few segments.
_SMALL = 16

Selection = tuple[Snapshot, Array]
"""An index, and a mask of its pictures."""


def is_large(segment: Segment) -> bool:
    return not segment.is_format_1 and not fits(_SMALL * segment.file.stored.size, _SMALL * len(segment))


def require_vocabulary(snapshot: Snapshot) -> None:
    if snapshot.manifest.config["index"]["features"].keys() - models_of(snapshot).keys():
        raise StoreError(f"The index {snapshot.folder} has no vocabulary to share yet: add pictures to it first.")


def _copied(file: OpenFile, folder: Path) -> StoredFile:
    with explained(f"write the index {folder}"):
        return copy_file(file, new_path(folder, file.path.suffix.removeprefix(".")))


def absent_of(selections: Sequence[Selection]) -> AbsentFiles:
    """The labels that wait for their files and go with these pictures. The first index that has a file's counts."""
    digests = (entry.digest for index, wanted in selections for entry in index.read(wanted.nonzero()[0]))
    return for_copy({key: row for index, _ in reversed(selections) for key, row in index.absent.items()}, digests)


def manifest_like(
    model: Snapshot, folder: Path, segments: Sequence[SegmentFiles] = (), selections: Sequence[Selection] = ()
) -> Manifest:
    """For a new index in `folder`, to which the vocabulary is copied. The `segments` hold the `selections`."""
    with explained(f"write the index {folder}"):
        absent = write_absent(folder, absent_of(selections))
    file = model.vocabulary_file and _copied(model.vocabulary_file, folder)
    vocabulary = model.manifest.vocabulary.for_sharing().model_copy(update={"file": file})
    return model.manifest.model_copy(
        update={"format": FORMAT_VERSION, "vocabulary": vocabulary, "segments": tuple(segments), "absent": absent}
    )


class Transfer:
    """Reports `total` pictures as one stage, over any number of folders."""

    def __init__(self, stage: str, total: int, progress: ProgressCallback) -> None:
        self._stage, self._total, self._progress = stage, total, progress
        self._done = 0

    def write(self, folder: Path, selections: Sequence[Selection]) -> list[SegmentFiles]:
        """The largest first. A large segment that is wanted whole is copied, and all others are built anew."""
        written, rest = [], []
        for snapshot, wanted in selections:
            for first, segment in zip(snapshot.firsts.tolist(), snapshot.segments, strict=False):
                own = wanted[first : first + len(segment)]
                if own.all() and is_large(segment):
                    blobs = None if segment.blob_file is None else _copied(segment.blob_file, folder)
                    arrays = _copied(segment.file, folder)
                    written.append(
                        SegmentFiles(arrays=arrays, blobs=blobs, pictures=len(segment), committed=segment.committed)
                    )
                    self._advance(len(segment))
                elif own.any():
                    rest.append((segment, own))
        written += write_segments(folder, (record for part in rest for record in self._records(*part)))
        return sorted(written, key=lambda files: -files.arrays.size)

    def _records(self, segment: Segment, wanted: Array) -> Iterator[Record]:
        for record in segment.records(wanted.nonzero()[0].tolist()):
            # Copied, or a few rows would keep their whole segment's payloads in memory.
            yield replace(record, columns={name: rows.copy() for name, rows in record.columns.items()})
            self._advance(1)

    def _advance(self, pictures: int) -> None:
        self._done += pictures
        self._progress(Progress(self._stage, self._done, self._total))
