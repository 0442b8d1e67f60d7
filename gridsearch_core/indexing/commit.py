"""From extracted records to a commit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from ..base.arrays import Array
from ..base.results import Progress, ProgressCallback
from ..pipeline.contracts import same_columns
from ..pipeline.features import encoded_record
from ..pipeline.stages import Pipeline
from ..plugin import Pairs
from ..store.entries import AT_COMMIT
from ..store.manifest import Vocabulary
from ..store.records import PIXELS, Column, Record, has_descriptors
from ..store.trained import Models, models_of, pairs_of, trained_arrays
from ..store.writer import Writer
from .vocabulary import feature_counts, growth_if_due, is_enough, is_put_off, learn
from .workers import Workers


class Committer:
    """Encodes records and commits them, relearning the vocabulary first when that is due."""

    def __init__(self, pipeline: Pipeline, writer: Writer, workers: Workers, progress: ProgressCallback) -> None:
        self.pipeline = pipeline
        self.writer = writer
        self.workers = workers
        self.progress = progress
        self.pairs: Mapping[str, Array] = pairs_of(writer.snapshot)
        self.is_growing = len(writer.snapshot) > 0
        """Whether more is to be expected than this run is known to add."""
        self.waits = False
        """Whether a stream is under way, whose later pictures should have a say in a vocabulary that settles."""

    def reported(self, stage: str, records: Iterable[Record], total: int | None = None) -> Iterator[Record]:
        """`total` is by default the size of the collection."""
        total = len(self.writer.snapshot) if total is None else total
        for done, record in enumerate(records, 1):
            self.progress(Progress(stage, done, total))
            yield record

    def commit(self, records: Sequence[Record], removed: Sequence[str] = (), to_come: int = 0) -> None:
        """`to_come` is the number of pictures that this run will still add."""
        snapshot, records = self.writer.snapshot, self._dated(records)
        if growth := growth_if_due(self.pipeline, snapshot, records, to_come, self.is_growing, self.waits):
            gone = {*removed, *(record.entry.id for record in records)}
            self.relearn([*(record for record in snapshot.records() if record.entry.id not in gone), *records], growth)
            return
        if (vocabulary := snapshot.manifest.vocabulary).provisional:
            added = vocabulary.added_since + sum(record.rows_of(Column.POINTS) for record in records)
            vocabulary = vocabulary.model_copy(update={"added_since": added})
        self.writer.commit(list(self.encoded(records, models_of(snapshot), vocabulary)), removed, vocabulary)

    def _dated(self, records: Sequence[Record]) -> list[Record]:
        """A picture from memory has no digest, so its pixels show whether the index has it already."""
        snapshot = self.writer.snapshot
        stored = snapshot.find_all(record.entry.id for record in records if record.entry.digest is None)
        earlier = {entry.id: picture for picture, entry in stored.items()}

        def added(record: Record) -> datetime | None:
            entry = record.entry
            if entry.digest:
                return entry.added
            if (picture := earlier.get(entry.id)) is not None and PIXELS in record.blobs:
                before = snapshot.record(picture).blobs.get(PIXELS)
                if before and before() == record.blobs[PIXELS]():
                    return stored[picture].added
            return AT_COMMIT

        return [replace(record, entry=replace(record.entry, added=added(record))) for record in records]

    def relearn(self, records: Sequence[Record], growth: float = 1.0) -> None:
        """Replace the collection by these records, which have descriptors. It is to grow `growth` times as large."""
        # By id, so that the vocabulary does not depend on the order of adding.
        records = sorted(records, key=lambda record: record.entry.id)
        models, vocabulary = self.train(records, growth)
        encoded = self.encoded(records, models, vocabulary)
        self.writer.rewrite(self.reported("assigning words", encoded, len(records)), vocabulary)

    def train(self, records: Sequence[Record], growth: float) -> tuple[Models, Vocabulary]:
        counts = feature_counts(self.pipeline, records)
        provisional = (self.waits and is_put_off(counts)) or not is_enough(self.pipeline, counts, growth)
        growth = 1 if provisional else growth
        pairs = Pairs(**self.pairs) if len(self.pairs.get("same", ())) else None
        models = {}
        for done, (name, count) in enumerate(counts.items()):
            self.progress(Progress("learning the vocabulary", done, len(counts)))
            if count:
                models[name] = learn(self.pipeline, name, records, round(count * growth), pairs, self.workers.map)
        arrays, sized_for = trained_arrays(models, self.pairs), round(sum(counts.values()) * growth)
        return models, self.writer.write_vocabulary(arrays, provisional=provisional, learned_from=sized_for)

    def encoded(self, records: Iterable[Record], models: Models, vocabulary: Vocabulary) -> Iterator[Record]:
        def encode(record: Record) -> Record:
            # A record with no descriptors comes from this index after its vocabulary settled, so it is up to date.
            record = encoded_record(self.pipeline, record, models) if has_descriptors(record.blobs) else record
            return record if vocabulary.provisional or self.pipeline.keep_descriptors else record.without_descriptors()

        return same_columns(self.pipeline, self.writer.snapshot, self.workers.map(encode, records))
