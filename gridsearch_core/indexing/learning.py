"""Learning the vocabulary from the collection, and deciding when to do so again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from ..arrays import Array, starts_of
from ..errors import InputError
from ..pipeline.contracts import Contract, same_columns
from ..pipeline.describing import (
    TRAINED,
    Learned,
    Models,
    encoded_record,
    has_descriptors,
    kept_vectors,
    models_of,
    without_descriptors,
)
from ..pipeline.stages import Pipeline
from ..plugin import Features, Model, Pairs
from ..plugin.points import unpack_points
from ..results import Progress, ProgressCallback
from ..store.manifest import Vocabulary
from ..store.records import Record
from ..store.writer import Writer
from .pairs import pairs_in, stored_pairs
from .workers import Workers

# With this many features, about a thousand photographs, a vocabulary serves other pictures as well as its own.
SETTLED_FEATURES = 2_000_000
# A provisional vocabulary is relearned when this many times its features have been added since: sooner at the end
# of a run than in the middle. Either way the total work stays in proportion to the collection.
_GROWTH_AT_END = 0.5
_GROWTH_MIDWAY = 7.0
# A collection that settles bit by bit will go on growing, so its vocabulary is sized for this many times as much.
_HEADROOM = 3.0


def feature_count(record: Record) -> int:
    return sum(len(column) for name, column in record.columns.items() if name.startswith("points/"))


def feature_counts(pipeline: Pipeline, records: Sequence[Record]) -> dict[str, int]:
    return {
        name: sum(len(record.columns.get(f"points/{name}", ())) for record in records) for name in pipeline.features
    }


def _sample(records: Sequence[Record], features: str, size: int, extractor: object = "extractor") -> Array:
    starts = starts_of([len(record.columns[f"points/{features}"]) for record in records])
    chosen = np.random.default_rng(0).choice(starts[-1], min(size, starts[-1]), replace=False)
    places = np.argsort(chosen)
    cuts = chosen[places].searchsorted(starts)
    sample = None
    for number in np.flatnonzero(np.diff(cuts)).tolist():
        vectors = kept_vectors(records[number], features)
        sample = np.empty((len(chosen), vectors.shape[1]), vectors.dtype) if sample is None else sample
        Contract(extractor).length(vectors, sample.shape[1])
        own = places[cuts[number] : cuts[number + 1]]
        sample[own] = vectors[chosen[own] - starts[number]]
    assert sample is not None
    return sample


def _pictures(records: Sequence[Record], features: str, size: int) -> Iterator[Features]:
    for record in sorted(records, key=lambda record: record.entry.id):
        if len(packed := record.columns[f"points/{features}"]):
            points = unpack_points(packed, record.columns.get(f"shape/{features}"), size)
            yield Features(points, kept_vectors(record, features))


class Committer:
    """Encodes records and commits them, relearning the vocabulary first when that is due."""

    def __init__(self, pipeline: Pipeline, writer: Writer, workers: Workers, progress: ProgressCallback) -> None:
        self.pipeline = pipeline
        self.writer = writer
        self.workers = workers
        self.progress = progress
        self.pairs: Mapping[str, Array] = stored_pairs(writer.snapshot)
        self._is_growing = len(writer.snapshot) > 0

    def reported(self, stage: str, records: Iterable[Record], total: int | None = None) -> Iterator[Record]:
        """`total` is by default the size of the collection."""
        total = len(self.writer.snapshot) if total is None else total
        for done, record in enumerate(records, 1):
            self.progress(Progress(stage, done, total))
            yield record

    def commit(self, records: Sequence[Record], removed: Sequence[str] = (), to_come: int = 0) -> None:
        """`to_come` is the number of pictures that this run will still add."""
        snapshot = self.writer.snapshot
        vocabulary, models = snapshot.manifest.vocabulary, models_of(snapshot)
        new = feature_counts(self.pipeline, records)
        if vocabulary.provisional and (added := vocabulary.added_since + sum(new.values())):
            vocabulary = vocabulary.model_copy(update={"added_since": added})
            stored = {name: int(snapshot.lengths(f"points/{name}").sum(where=snapshot.alive)) for name in new}
            counts = {name: new[name] + stored[name] for name in new}
            growth = max(1 + to_come / max(1, len(snapshot) + len(records)), _HEADROOM if self._is_growing else 1)
            if (
                added >= vocabulary.learned_from * (_GROWTH_MIDWAY if to_come else _GROWTH_AT_END)
                or any(count and name not in models for name, count in new.items())
                or self.is_enough(counts, growth)
            ):
                gone = {*removed, *(record.entry.id for record in records)}
                staying = (record for record in snapshot.records() if record.entry.id not in gone)
                self.relearn(list(chain(staying, records)), growth)
                return
        self.writer.commit(list(self.encoded(records, models, vocabulary.provisional)), removed, vocabulary)

    def relearn(self, records: Sequence[Record], growth: float = 1.0) -> None:
        """Replace the collection by these records, which have descriptors. It is to grow `growth` times as large."""
        # By id, so that the vocabulary does not depend on the order of adding.
        records = sorted(records, key=lambda record: record.entry.id)
        models, vocabulary = self.train(records, growth)
        encoded = self.encoded(records, models, vocabulary.provisional)
        self.writer.rewrite(self.reported("assigning words", encoded, len(records)), vocabulary)

    def train(self, records: Sequence[Record], growth: float) -> tuple[Models, Vocabulary]:
        counts = feature_counts(self.pipeline, records)
        provisional = not self.is_enough(counts, growth)
        models = {}
        for done, (name, count) in enumerate(counts.items()):
            self.progress(Progress("learning the vocabulary", done, len(counts)))
            if count:
                stage = self.pipeline.features[name].quantizer
                total = count if provisional else round(count * growth)
                with stage.running() as quantizer:
                    size = max(1, Contract(stage).count(quantizer.sample_size(total), "sample_size"))
                sample = _sample(records, name, size, self.pipeline.features[name].extractor)
                models[name] = Learned(Contract(stage).model(self._model(name, records, sample, total)))
                models[name].length = sample.shape[1]
                del sample
        trained = {
            f"{features}/{name}": array
            for features, model in models.items()
            for name, array in {**model, TRAINED: np.zeros((0, model.length))}.items()
        } | dict(self.pairs)
        sized_for = round(sum(counts.values()) * (1 if provisional else growth))
        return models, self.writer.write_vocabulary(trained, provisional=provisional, learned_from=sized_for)

    def _model(self, name: str, records: Sequence[Record], sample: Array, total: int) -> Model:
        stage = self.pipeline.features[name].quantizer
        with stage.running() as quantizer:
            if quantizer.learns_from_pairs:
                pairs = pairs_in(self.pairs)
                if pairs and (length := pairs.first.shape[1]) != sample.shape[1]:
                    raise InputError(f"The pairs have {length} numbers a vector, and the features {sample.shape[1]}.")
                if pairs := pairs or quantizer.find_pairs(_pictures(records, name, self.pipeline.size)):
                    Contract(stage).instance(pairs, Pairs)
                    return quantizer.train_on_pairs(sample, pairs, self.workers.map)
            return quantizer.train(sample, total, self.workers.map)

    def is_enough(self, counts: dict[str, int], growth: float) -> bool:
        """Whether a vocabulary learned from this many features can stay."""
        wanted = {}
        for name, count in counts.items():
            with self.pipeline.features[name].quantizer.running() as quantizer:
                wanted[name] = min(quantizer.sample_size(round(count * growth)), round(count * growth))
        plenty = sum(counts.values()) >= SETTLED_FEATURES or not any(wanted.values())
        return plenty and all(counts[name] >= max(1, wanted[name]) for name in counts)

    def encoded(self, records: Iterable[Record], models: Models, provisional: bool) -> Iterator[Record]:
        def encode(record: Record) -> Record:
            # A record with no descriptors comes from this index after its vocabulary settled, so it is up to date.
            record = encoded_record(self.pipeline, record, models) if has_descriptors(record.blobs) else record
            return record if provisional or self.pipeline.keep_descriptors else without_descriptors(record)

        return same_columns(self.pipeline, self.writer.snapshot, self.workers.map(encode, records))
