"""Changing an index: one writer at a time, each commit whole or not at all."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ..base.arguments import MANIFEST
from ..base.arrays import Array
from ..base.errors import StoreError
from ..base.system import delete_unless_held, flush, patiently
from .absent import AbsentFiles, write_absent
from .array_file import write_arrays
from .files import explained, new_path
from .lock import HOLDER, LOCK, locked
from .manifest import (
    FORMAT_VERSION,
    NEXT_MANIFEST,
    Manifest,
    SegmentFiles,
    Vocabulary,
    parse_manifest,
    read_manifest,
    write_manifest,
)
from .postings import MAX_PICTURES
from .records import Column, Record
from .segment import Segment, write_segment
from .snapshot import Snapshot

DATA_FILE = re.compile(r"[0-9a-f]{16}\.(segment|blobs|vocabulary|labels)")
_STAGING_FOLDER = re.compile(r"[0-9a-f]{16}\.staging")
# Tells a backup that was cut short, whose files may be deleted, from an index that has lost its manifest.
UNFINISHED_BACKUP = "gridsearch-backup.unfinished"

# A segment is built in memory, at about three times this size.
MAX_SEGMENT_BYTES = 900 << 20
# Each segment is at least this many times as large as all later ones together, so a search meets few of them.
TIER = 4


def require_vacant(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise StoreError(f"There is already an index at {folder}.")
    # A creation that was cut short leaves nothing but these.
    if folder.exists() and (not folder.is_dir() or {p.name for p in folder.iterdir()} - {LOCK, HOLDER, NEXT_MANIFEST}):
        raise StoreError(f"{folder} exists and is not an index: choose a new or empty folder.")


def create(folder: Path, manifest: Manifest, timeout: float) -> None:
    with explained(f"create the index {folder}"):
        require_vacant(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder, timeout):
            require_vacant(folder)
            write_manifest(folder, manifest)
            flush(folder.parent)


@contextmanager
def writing(earlier: Snapshot, timeout: float) -> Iterator["Writer"]:
    with locked(earlier.folder, timeout):
        writer, process = Writer(Snapshot.latest(earlier.folder, earlier)), os.getpid()
        if not writer.snapshot.manifest.has_pipeline_of(earlier.manifest):
            raise writer.replaced()
        writer.delete_staging_folders()
        writer.delete_unused_files()
        try:
            if writer.snapshot.manifest.format < FORMAT_VERSION:
                writer.rewrite(writer.snapshot.records())
            yield writer
        finally:
            # A child that was forked meanwhile would delete the files that its parent is about to commit.
            if os.getpid() == process:
                with suppress(StoreError):  # it would hide why the work ended, and the next writer tries again
                    writer.delete_staging_folders()
                    writer.delete_unused_files()


def delete_leftovers(folder: Path) -> bool:
    """For when this process has let go of them. Returns whether all are gone, and waits for no other writer."""
    with suppress(StoreError, OSError), locked(folder, 0):
        return _delete_unused_files(folder)
    return False


def _delete_unused_files(folder: Path) -> bool:
    """Whether all are gone."""
    # Goes by the manifest on disk: an interrupt can fall between a commit and the writer's knowing of it.
    used = {file.name for file in parse_manifest(folder, read_manifest(folder)).files()}
    names = (path.name for path in folder.iterdir() if path.name not in used)
    unused = [name for name in names if DATA_FILE.fullmatch(name) or name in (NEXT_MANIFEST, UNFINISHED_BACKUP)]
    return not [name for name in unused if not delete_unless_held(folder / name)]


def _bytes_of(record: Record) -> int:
    # Terms count twice, for their postings.
    return sum(column.nbytes for column in record.columns.values()) + 4 * record.rows_of(Column.TERM)


def fits(size: int, pictures: int) -> bool:
    """Whether one segment may hold this much."""
    return size <= MAX_SEGMENT_BYTES and pictures <= MAX_PICTURES


def write_segments(folder: Path, records: Iterable[Record], version: int = FORMAT_VERSION) -> Iterator[SegmentFiles]:
    def written(batch: Sequence[Record]) -> SegmentFiles:
        with explained(f"write the index {folder}"):
            return write_segment(folder, batch, version)

    batch: list[Record] = []
    size = 0
    for record in records:
        if batch and not fits(size + _bytes_of(record), len(batch) + 1):
            yield written(batch)
            batch, size = [], 0
        batch.append(record)
        size += _bytes_of(record)
    if batch:
        yield written(batch)


class Writer:
    def __init__(self, snapshot: Snapshot, folder: Path | None = None) -> None:
        """Another `folder` than the snapshot's is for the files of a copy, and takes no commit."""
        self.folder = folder or snapshot.folder
        self.snapshot = snapshot
        self._absent: AbsentFiles | None = None
        self._is_absent_written = True
        self.has_leftovers = False
        """Whether unused files had to stay, because Windows deletes none that a snapshot holds."""

    @property
    def absent(self) -> AbsentFiles:
        if self._absent is None:
            self._absent = self.snapshot.absent
        return self._absent

    def set_absent(self, absent: AbsentFiles) -> None:
        """It takes effect with the next commit."""
        if absent != self.absent:
            self._absent, self._is_absent_written = absent, False

    def commit(
        self, added: Sequence[Record] = (), removed: Collection[str] = (), vocabulary: Vocabulary | None = None
    ) -> None:
        """Remove and add pictures in one step. A record replaces the picture that has its id."""
        kept: list[tuple[Segment, SegmentFiles]] = []
        records: list[Record] = []
        for segment, files in self._without([*removed, *(record.entry.id for record in added)]):
            # A segment that is mostly deleted is written anew, so that searches stop reading past its postings.
            if 2 * len(files.deleted) > len(segment):
                records += segment.records(sorted(set(range(len(segment))) - set(files.deleted)))
            else:
                kept.append((segment, files))

        records += added
        size = sum(map(_bytes_of, records))
        while records and kept:
            segment, files = kept[-1]
            staying = len(segment) - len(files.deleted)
            its_size = files.arrays.size * staying // len(segment)
            if staying >= TIER * len(records) or not fits(size + its_size, len(records) + staying):
                break
            records[:0] = segment.records(sorted(set(range(len(segment))) - set(files.deleted)))
            size += its_size
            kept.pop()
        self._publish([*(files for _, files in kept), *write_segments(self.folder, records)], vocabulary)

    def rewrite(self, records: Iterable[Record], vocabulary: Vocabulary | None = None) -> None:
        """Replace all pictures in one step."""
        self._publish(list(write_segments(self.folder, records)), vocabulary)

    def write_vocabulary(self, trained: Mapping[str, Array], *, provisional: bool, learned_from: int) -> Vocabulary:
        """It takes effect with the commit that it is given to."""
        with self._explained():
            file = write_arrays(new_path(self.folder, "vocabulary"), trained, when_used=("",)) if trained else None
        return Vocabulary(file=file, provisional=provisional, learned_from=learned_from)

    def new_staging_folder(self) -> Path:
        """Where other processes can write segments for `adopt`. It lasts as long as this writer."""
        with self._explained():
            (folder := new_path(self.folder, "staging")).mkdir()
        return folder

    def adopt(
        self,
        staging: Path,
        added: Sequence[SegmentFiles],
        removed: Collection[str],
        replaced: Collection[str],
        check: Callable[[Snapshot], object],
    ) -> None:
        """Commit finished segments, rewriting nothing. `removed` are ids, and `replaced` names of `.segment` files.

        `check` sees the result before it is committed.
        """
        staying = [
            files
            for segment, files in self._without(removed)
            if len(files.deleted) < len(segment) and files.arrays.name not in replaced
        ]
        with self._explained():
            for file in (file for files in added for file in files.files()):
                patiently(partial((staging / file.name).rename, self.folder / file.name))
        # The smallest last, where `commit` looks for segments to merge.
        self._publish(sorted([*staying, *added], key=lambda files: -files.arrays.size), None, check)

    def _without(self, ids: Iterable[str]) -> Iterator[tuple[Segment, SegmentFiles]]:
        """Every segment, with these pictures among its deleted ones."""
        snapshot = self.snapshot
        alive = snapshot.alive.copy()
        alive[list(snapshot.find_all(ids))] = False
        for slot, (segment, files) in enumerate(zip(snapshot.segments, snapshot.manifest.segments, strict=True)):
            deleted = (~alive[snapshot.firsts[slot] : snapshot.firsts[slot + 1]]).nonzero()[0].tolist()
            yield segment, files.model_copy(update={"deleted": tuple(deleted)})

    def _publish(
        self,
        segments: Sequence[SegmentFiles],
        vocabulary: Vocabulary | None,
        check: Callable[[Snapshot], object] = lambda _: None,
    ) -> None:
        vocabulary = vocabulary or self.snapshot.manifest.vocabulary
        held, now = {files.arrays for files in self.snapshot.manifest.segments}, {"committed": datetime.now(UTC)}
        segments = [one if one.committed or one.arrays in held else one.model_copy(update=now) for one in segments]
        changes = {"format": FORMAT_VERSION, "segments": tuple(segments), "vocabulary": vocabulary}
        self.publish(self.snapshot.manifest.model_copy(update=changes), check)

    def publish(self, manifest: Manifest, check: Callable[[Snapshot], object] = lambda _: None) -> None:
        if not self._is_absent_written:
            with self._explained():
                manifest = manifest.model_copy(update={"absent": write_absent(self.folder, self.absent)})
        if manifest == self.snapshot.manifest:
            return
        # A restore takes no lock, and this commit would name files that the restored index lacks.
        if read_manifest(self.folder) != self.snapshot.text:
            raise self.replaced()
        # Opened before the commit, so that files which cannot be read back never replace good ones.
        snapshot = Snapshot(self.folder, manifest.to_bytes(), self.snapshot)
        snapshot.check_new(self.snapshot)
        check(snapshot)
        with self._explained():
            write_manifest(self.folder, manifest)
        self.snapshot, self._is_absent_written = snapshot, True
        self.delete_unused_files()

    def delete_unused_files(self) -> None:
        with self._explained():
            self.has_leftovers = not _delete_unused_files(self.folder)

    def delete_staging_folders(self) -> None:
        with self._explained():
            for path in list(self.folder.iterdir()):
                if _STAGING_FOLDER.fullmatch(path.name):
                    # Renamed, which shuts out the tasks that still run. What resists is left to the next writer.
                    with suppress(PermissionError):
                        shutil.rmtree(path.rename(new_path(self.folder, "staging")), ignore_errors=True)

    def replaced(self) -> StoreError:
        return StoreError(f"The index {self.folder} has been replaced during this change: open it again.")

    def _explained(self) -> AbstractContextManager[None]:
        return explained(f"write the index {self.folder}")
