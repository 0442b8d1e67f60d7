"""Bringing an index up to date with files: only new content is extracted, and every batch is a commit."""

import hashlib
import logging
import os
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..errors import PictureError
from ..input.files import Found
from ..input.pictures import read_picture
from ..results import AddReport, Metadata, Progress, Skipped
from ..store.records import Entry, Record
from .describing import extracted_record
from .learning import Committer, feature_count
from .stages import Pipeline

# An interrupted run loses at most one batch: about a quarter of a minute of one core.
BATCH_PICTURES = 256
_BATCH_FEATURES = 1_000_000

log = logging.getLogger("gridsearch")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _has_vanished(name: str) -> bool:
    """Not if the file system merely will not say."""
    try:
        os.lstat(name)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def read_file(pipeline: Pipeline, path: Path) -> Record | Skipped:
    try:
        # Stamped first: a file that changes while it is read is read again by the next run.
        stamp = _stamp(path)
        picture = read_picture(path, longest=pipeline.size)
        digest = _digest(path)
        if _stamp(path) != stamp:
            return Skipped(str(path), "it changed while it was being read")
    except PictureError as error:
        return Skipped(str(path), error.reason)
    except OSError as error:
        return Skipped(str(path), (error.strerror or str(error)).lower())
    return extracted_record(pipeline, Entry(str(path), picture.size, digest, stamp), picture)


class Sync:
    def __init__(self, committer: Committer) -> None:
        self.committer = committer
        self.before = committer.writer.snapshot
        self.stored = {entry.id: entry for entry in self.before.entries()}
        self.sizes = {entry.stamp[0] for entry in self.stored.values() if entry.stamp}
        self.by_digest: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in self.stored.values():
            self.by_digest[entry.digest].append(entry)
        self.report = AddReport()

    def run(self, found: Found, metadata: Mapping[str, Metadata], prune: bool) -> AddReport:
        report = self.report
        report.skipped += found.skipped
        pending = []
        for path in found.files:
            if self._is_untouched(path, metadata):
                report.unchanged.append(str(path))
            else:
                pending.append(path)
        # Shuffled, so that the first batches, from which the vocabulary is learned, are a fair sample.
        random.Random(0).shuffle(pending)
        batch: list[Record] = []
        moved_from: list[str] = []
        features = 0
        for done, outcome in enumerate(self.committer.workers.map(self._read, pending), 1):
            if isinstance(outcome, Skipped):
                log.info("Skipped %s: %s", outcome.path, outcome.reason)
                report.skipped.append(outcome)
            else:
                name, earlier = outcome.entry.id, self._earlier_self(outcome.entry)
                moved_from += [earlier.id] if earlier and earlier.id != name else []
                own = metadata.get(name, earlier.metadata if earlier else {})
                batch.append(replace(outcome, entry=replace(outcome.entry, metadata=own)))
                features += feature_count(outcome)
            self.committer.progress(Progress("indexing", done, len(pending)))
            if done < len(pending) and (len(batch) == BATCH_PICTURES or features >= _BATCH_FEATURES):
                self.committer.commit(batch, moved_from, to_come=len(pending) - done)
                batch, moved_from, features = [], [], 0
        if prune:
            self._choose_pruned(found)
        # Even with an empty batch, because the end of a run may relearn the vocabulary.
        self.committer.commit(batch, moved_from + report.pruned)
        for names in (report.added, report.replaced, report.unchanged, report.pruned):
            names.sort()
        report.skipped.sort(key=lambda skipped: skipped.path)
        return report

    def _is_untouched(self, path: Path, metadata: Mapping[str, Metadata]) -> bool:
        entry = self.stored.get(str(path))
        try:
            return bool(
                entry and entry.stamp == _stamp(path) and metadata.get(entry.id, entry.metadata) == entry.metadata
            )
        except OSError:
            return False

    def _read(self, path: Path) -> Record | Skipped:
        """The features of a stored picture with the same bytes are used again."""
        try:
            stamp = _stamp(path)
            twins = self.by_digest.get(_digest(path)) if stamp[0] in self.sizes else None
        except OSError:
            twins = None
        if not twins or (picture := self.before.find(twins[0].id)) is None:
            return read_file(self.committer.pipeline, path)
        return replace(self.before.record(picture), entry=Entry(str(path), twins[0].size, twins[0].digest, stamp))

    def _earlier_self(self, entry: Entry) -> Entry | None:
        """Note in the report what this file is, and return the stored picture that it takes over from."""
        report, same_path = self.report, self.stored.get(entry.id)
        if same_path and same_path.digest == entry.digest:
            report.unchanged.append(entry.id)
            return same_path
        gone = (
            twin
            for twin in self.by_digest.get(entry.digest, ())
            if twin.id not in report.moved and _has_vanished(twin.id)
        )

        def shared_ending(twin: Entry) -> int:
            return len(os.path.commonprefix([twin.id[::-1], entry.id[::-1]]))  # noqa: RUF071

        # Of identical files that moved together, each keeps its own metadata.
        if origin := max(gone, key=shared_ending, default=None):
            report.moved[origin.id] = entry.id
            return origin
        (report.replaced if same_path else report.added).append(entry.id)
        return same_path

    def _choose_pruned(self, found: Found) -> None:
        """A drive that is not mounted looks like an empty folder, so nothing below an empty folder is pruned."""
        occupied = {folder for path in found.files for folder in path.parents}
        named, present = set(found.folders), set(map(str, found.files))
        spared: dict[Path, int] = defaultdict(int)
        is_there = cache(os.path.lexists)
        for name, entry in self.stored.items():
            if entry.digest is None or name in present or name in self.report.moved:
                continue
            above: Sequence[Path] = Path(name).parents
            if not named.isdisjoint(above) and _has_vanished(name):
                nearest = next(folder for folder in above if is_there(folder))
                if nearest in occupied:
                    self.report.pruned.append(name)
                else:
                    spared[nearest] += 1
        for folder, count in spared.items():
            reason = f"it holds no pictures and may not be mounted, so its {count} in the index are not pruned"
            self.report.skipped.append(Skipped(str(folder), reason))
