"""What one sync has taken in: its report, and the batch that its next commit holds."""

import logging
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from ..base.cache import once
from ..base.places import possible_holders
from ..base.results import AddReport, Metadata, Skipped
from ..input.locations import Location
from ..store.absent import Absent
from ..store.entries import Entry
from ..store.records import Column, Record
from .absences import Labelling, set_aside
from .commit import Committer
from .file_changes import held_by, is_whole
from .file_records import Ended, Outcome, record_in

# An interrupted run loses at most one batch: about a quarter of a minute of one core.
BATCH_PICTURES = 256
_BATCH_FEATURES = 1_000_000
log = logging.getLogger("gridsearch")


class Intake:
    """A file goes by its name, however many pictures it holds. `labels` is the metadata given with this run."""

    def __init__(self, committer: Committer, labels: Mapping[str, Metadata], frame_every: float) -> None:
        self.committer, self.labels, self.frame_every = committer, labels, frame_every
        self.stored: dict[str, list[Entry]] = {}
        """What the index held, before this run, of the files that the run concerns."""
        self.returning: dict[str, Absent] = {}
        """The files of this run whose labels were set aside."""
        self.known: set[object] = set()
        """For `Wanted.known`: what an interrupted run has committed."""
        self.report = AddReport()
        self.batch: list[Record] = []
        self.stale: list[str] = []
        """The ids that the next commit removes."""
        self._features = 0
        self._labelling = "", Labelling()

    def labelling(self, name: str, earlier: str | None = None) -> Labelling:
        """`earlier` is the name that the file had, if it has moved."""
        held = self.stored.get(earlier or name, [])
        before = Labelling(self.returning[name].labels) if name in self.returning else Labelling.held_in(held)
        return before.given(self.labels_by_file.get(name, {})).dated_as(held)

    @once
    def labels_by_file(self) -> dict[str, dict[str, Metadata]]:
        """And then by place, which is "" for the file as a whole."""
        by_file: dict[str, dict[str, Metadata]] = {}
        for name, metadata in self.labels.items():
            for holder in (name, *possible_holders(name)):
                by_file.setdefault(holder, {})[name.removeprefix(holder)] = metadata
        return by_file

    def ids(self, names: Iterable[str]) -> list[str]:
        return [entry.id for name in names for entry in self.stored.get(name, ())]

    def skip(self, skipped: Skipped) -> None:
        log.info("Skipped %s: %s", skipped.path, skipped.reason)
        self.report.skipped.append(skipped)

    def take(self, name: str, outcome: Outcome) -> None:
        if isinstance(outcome, Skipped):
            self.skip(outcome)
            if outcome.path == name:
                self._void(name)
            return
        record = record_in(outcome)
        if self._labelling[0] != name:
            self._labelling = name, self.labelling(name)
        self.keep(replace(record, entry=self._labelling[1].of(record.entry)))
        if isinstance(outcome, Ended):
            self.finish(name, outcome.ids)

    def keep(self, record: Record) -> None:
        self.batch.append(record)
        self._features += record.rows_of(Column.POINTS)

    def _void(self, name: str) -> None:
        """An earlier state of the file stays, unless pictures of this one have joined it."""
        self.batch = [record for record in self.batch if record.entry.holder != name]
        held = held_by(self.committer.writer.snapshot, [name]).get(name, [])
        before = {(entry.id, entry.digest, entry.stamp) for entry in self.stored.get(name, ())}
        has_grown = any((entry.id, entry.digest, entry.stamp) not in before for entry in held)
        if (has_grown or len({entry.digest for entry in held}) > 1) and not is_whole(held):
            set_aside(self.committer.writer, [held])
            self.stale += [entry.id for entry in held]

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

    def extract(self, pictures: Sequence[Location], others: Mapping[Location, int]) -> None:
        """By their suffixes, `others` hold several pictures; it has their sizes. The sync commits the last batch."""
