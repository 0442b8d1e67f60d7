"""What one sync has taken in: its report, and the batch that its next commit holds."""

import logging
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from ..base.results import AddReport, Metadata, Skipped
from ..store.records import Column, Record
from .commit import Committer
from .file_changes import holdings

# An interrupted run loses at most one batch: about a quarter of a minute of one core.
BATCH_PICTURES = 256
_BATCH_FEATURES = 1_000_000
log = logging.getLogger("gridsearch")


class Intake:
    """A file goes by its path, also a video with its many entries."""

    def __init__(self, committer: Committer, frame_every: float) -> None:
        self.committer = committer
        self.frame_every = frame_every
        self.stored = holdings(committer.writer.snapshot.entries())
        self.labels: Mapping[str, Metadata] = {}
        """The metadata given with this run."""
        self.report = AddReport()
        self.batch: list[Record] = []
        self.stale: list[str] = []
        """The ids that the next commit removes."""
        self._features = 0

    def metadata(self, name: str, earlier: str | None = None) -> Metadata:
        """`earlier` is the path that the file had, if it has moved."""
        held = self.stored.get(earlier or name)
        return self.labels.get(name, held[0].metadata if held else {})

    def ids(self, names: Iterable[str]) -> list[str]:
        return [entry.id for name in names for entry in self.stored.get(name, ())]

    def skip(self, skipped: Skipped) -> None:
        log.info("Skipped %s: %s", skipped.path, skipped.reason)
        self.report.skipped.append(skipped)

    def add(self, name: str, record: Record) -> None:
        self.batch.append(replace(record, entry=replace(record.entry, metadata=self.metadata(name))))
        self._features += record.rows_of(Column.POINTS)

    def finish(self, name: str, keeping: Container[str] = ()) -> None:
        """The file is done. Of the entries that it had before, the next commit removes all but `keeping`."""
        self.stale += [stored for stored in self.ids([name]) if stored not in keeping]
        (self.report.replaced if name in self.stored else self.report.added).append(name)

    def commit_if_full(self, to_come: int) -> None:
        if to_come and (len(self.batch) >= BATCH_PICTURES or self._features >= _BATCH_FEATURES):
            self.commit(to_come)

    def commit(self, to_come: int) -> None:
        self.committer.commit(self.batch, self.stale, to_come)
        self.batch, self._features, self.stale = [], 0, []


class Extraction(Protocol):
    """The step of a sync that reads new files into its intake. It can run here, or on a cluster."""

    def extract(self, pictures: Sequence[Path], videos: Mapping[Path, int]) -> None:
        """`videos` has their sizes. What is left in the intake's batch is committed by the sync."""
