"""Bringing files into an index: only new content is extracted, and every batch is a commit."""

import hashlib
import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import PictureError
from ..input.pictures import read_picture
from ..results import AddReport, Progress, Skipped
from ..store.records import Entry, Record
from .describing import extracted_record
from .learning import Committer

# An interrupted run loses at most one batch: about half a minute of one core.
BATCH_PICTURES = 256
_BATCH_FEATURES = 1_000_000

log = logging.getLogger("gridsearch")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


class FileAdder:
    def __init__(self, committer: Committer) -> None:
        self.committer = committer
        self.before = committer.writer.snapshot
        self.stored = {entry.id: entry for entry in self.before.entries()}
        self.sizes = {entry.stamp[0] for entry in self.stored.values() if entry.stamp}
        self.by_digest: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in self.stored.values():
            self.by_digest[entry.digest].append(entry)

    def add(self, files: Sequence[Path], report: AddReport) -> None:
        pending = []
        for path in files:
            if self._is_untouched(path):
                report.unchanged.append(str(path))
            else:
                pending.append(path)
        # Shuffled, so that the first batches, from which the vocabulary is learned, are a fair sample.
        random.Random(0).shuffle(pending)
        batch: list[Record] = []
        features = 0
        for done, outcome in enumerate(self.committer.workers.map(self._read, pending), 1):
            if isinstance(outcome, Skipped):
                log.info("Skipped %s: %s", outcome.path, outcome.reason)
                report.skipped.append(outcome)
            else:
                record, name = outcome, outcome.entry.id
                if name not in self.stored:
                    report.added.append(name)
                else:
                    same = self.stored[name].digest == record.entry.digest
                    (report.unchanged if same else report.replaced).append(name)
                batch.append(record)
                features += sum(len(column) for key, column in record.columns.items() if key.startswith("points/"))
            self.committer.progress(Progress("indexing", done, len(pending)))
            # The last commit is made even with an empty batch, because the end of a run may relearn the vocabulary.
            is_last = done == len(pending) and (batch or self.committer.writer.snapshot is not self.before)
            if is_last or len(batch) == BATCH_PICTURES or features >= _BATCH_FEATURES:
                self.committer.commit(batch, to_come=len(pending) - done)
                batch, features = [], 0
        for names in (report.added, report.replaced, report.unchanged):
            names.sort()
        report.skipped.sort(key=lambda skipped: skipped.path)

    def _is_untouched(self, path: Path) -> bool:
        try:
            return str(path) in self.stored and self.stored[str(path)].stamp == _stamp(path)
        except OSError:
            return False

    def _read(self, path: Path) -> Record | Skipped:
        name, pipeline = str(path), self.committer.pipeline
        metadata = self.stored[name].metadata if name in self.stored else {}
        try:
            # Stamped first: a file that changes while it is read is read again by the next run.
            stamp = _stamp(path)
            digest = _digest(path) if stamp[0] in self.sizes else None
            twins = self.by_digest.get(digest) if digest else None
            picture = None if twins else read_picture(path, longest=pipeline.size)
            digest = digest or _digest(path)
        except PictureError as error:
            return Skipped(name, error.reason)
        except OSError as error:
            return Skipped(name, (error.strerror or str(error)).lower())
        if picture:
            return extracted_record(pipeline, Entry(name, picture.size, digest, stamp, metadata), picture)
        assert twins
        number = self.before.find(twins[0].id)
        assert number is not None
        entry = Entry(name, twins[0].size, digest, stamp, metadata)
        return replace(self.before.record(number), entry=entry)
