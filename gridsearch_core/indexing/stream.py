"""Adding a stream of pictures under the caller's own ids: extracted on all cores, and committed in batches."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from operator import length_hint
from typing import NamedTuple

from ..base.errors import InputError, PictureError
from ..base.results import AddReport, Progress, ProgressCallback, Skipped
from ..pipeline.precomputed import Checked, check_length, learned_length
from ..pipeline.stages import Pipeline
from ..store.records import Record
from ..store.trained import Models
from .commit import Committer
from .intake import BATCH_PICTURES
from .memory_records import Item, Taken, id_of, record_of, taken
from .workers import Workers

# Of descriptors and stored pixels: about a million SIFT features.
_BATCH_BYTES = 160 << 20
log = logging.getLogger("gridsearch")


class _Refused(NamedTuple):
    name: str
    error: InputError


class Stream:
    """It holds the writer's lock only to commit, so a slow stream holds up nobody, and may itself change the index."""

    def __init__(
        self,
        models: Models,
        is_growing: bool,
        pipeline: Pipeline,
        workers: Workers,
        committing: Callable[[], AbstractContextManager[Committer]],
    ) -> None:
        self._pipeline, self._workers, self._committing = pipeline, workers, committing
        self._was_growing = is_growing
        self._length = learned_length(pipeline, models)
        self._batch: list[Record] = []
        self._bytes = self._done = self._expected = 0
        self._interruption: BaseException | None = None
        self._report = AddReport()

    def add(self, items: Iterable[Item], progress: ProgressCallback, *, skips: bool = True) -> AddReport:
        """Unless it `skips`, a bad item raises."""
        self._expected = length_hint(items)
        outcomes = self._workers.map(
            self._extracted, self._taken(items), weight=lambda item: item.weight() if isinstance(item, Taken) else 0
        )
        try:
            for self._done, (given, outcome) in enumerate(outcomes, 1):
                self._keep(given, outcome, skips)
                progress(Progress("indexing", self._done, max(self._done, self._expected)))
                if len(self._batch) >= BATCH_PICTURES or self._bytes >= _BATCH_BYTES:
                    self._commit(progress)
            if self._interruption:
                raise self._interruption
        except BaseException:
            # A stream may not be had again. The vocabulary waits for the call that goes on with it.
            if self._batch:
                self._commit(lambda _: None)
            raise
        if self._batch or self._report.added or self._report.replaced:
            self._commit(progress, is_last=True)
        return self._report

    def _taken(self, items: Iterable[Item]) -> Iterator[Taken | _Refused]:
        """Whatever ends the stream early is held back until the items before it are in the index."""
        try:
            for number, item in enumerate(items, 1):
                try:
                    yield taken(self._pipeline, item)
                except InputError as error:
                    yield _Refused(id_of(item) or f"item {number}", error)
        except GeneratorExit:
            raise
        except BaseException as error:
            self._interruption = error

    def _extracted(self, item: Taken | _Refused) -> tuple[Checked | None, Record | _Refused]:
        if isinstance(item, _Refused):
            return None, item
        try:
            return item.given, record_of(self._pipeline, self._workers, item)
        except InputError as error:
            return None, _Refused(item.entry.id, error)

    def _keep(self, given: Checked | None, outcome: Record | _Refused, skips: bool) -> None:
        if given and given.features:
            try:
                check_length(given.features, self._length, given.name)
                self._length = given.features.vectors.shape[1]
            except InputError as error:
                outcome = _Refused(given.name, error)
        if isinstance(outcome, Record):
            self._batch.append(outcome)
            self._bytes += sum(len(blob()) for blob in outcome.blobs.values())
            return
        name, cause = outcome
        if not skips:
            raise cause
        reason = cause.reason if isinstance(cause, PictureError) else f"{cause}"[0].lower() + f"{cause}"[1:].rstrip(".")
        log.info("Skipped %s: %s", name, reason)
        self._report.skipped.append(Skipped(name, reason))

    def _commit(self, progress: ProgressCallback, *, is_last: bool = False) -> None:
        batch, self._batch, self._bytes = self._batch, [], 0
        latest, to_come = {record.entry.id: record for record in batch}, self._expected - self._done
        with self._committing() as committer:
            committer.progress, committer.waits = progress, not is_last
            committer.is_growing = self._was_growing or (not is_last and to_come < 0)
            held = {entry.id for entry in committer.writer.snapshot.find_all(latest).values()}
            committer.commit(list(latest.values()), to_come=0 if is_last else max(1, to_come))
        for name in (record.entry.id for record in batch):
            (self._report.replaced if name in held else self._report.added).append(name)
            held.add(name)
