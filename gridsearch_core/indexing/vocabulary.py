"""Learning the vocabulary from the collection, and deciding when to do so again."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..base.arrays import Array, starts_of
from ..base.errors import InputError
from ..pipeline.contracts import Contract
from ..pipeline.features import kept_vectors, stored_points
from ..pipeline.stages import Pipeline
from ..plugin import Features, Pairs, ParallelMap
from ..store.records import Column, Record
from ..store.snapshot import Snapshot
from ..store.trained import Learned, models_of

# With this many features, about 800 photographs, a vocabulary serves other pictures as well as its own.
SETTLED_FEATURES = 2_000_000
# A provisional vocabulary is relearned when this many times its features have been added since: sooner at the end
# of a run than in the middle. Either way the total work stays in proportion to the collection.
_GROWTH_AT_END = 0.5
_GROWTH_MIDWAY = 7.0
# A collection that settles bit by bit will go on growing, so its vocabulary is sized for this many times as much.
_HEADROOM = 3.0
# A stream cannot be shuffled, so its start is no fair sample. It settles at its end, or with this many times enough
# features: until then their descriptors take room on the disk, and each picture is encoded twice.
_LONGEST_WAIT = 6


def feature_counts(pipeline: Pipeline, records: Sequence[Record]) -> dict[str, int]:
    return {
        name: sum(len(record.columns.get(Column.POINTS.of(name), ())) for record in records)
        for name in pipeline.features
    }


def _sample(records: Sequence[Record], features: str, size: int, extractor: object = "extractor") -> Array:
    starts = starts_of([len(record.columns[Column.POINTS.of(features)]) for record in records])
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


def _pictures(records: Sequence[Record], features: str) -> Iterator[Features]:
    for record in sorted(records, key=lambda record: record.entry.id):
        if len(points := stored_points(record, features)):
            yield Features(points, kept_vectors(record, features))


def is_enough(pipeline: Pipeline, counts: Mapping[str, int], growth: float) -> bool:
    """Whether a vocabulary learned from this many features can stay, in a collection `growth` times as large."""
    wanted = {}
    for name, count in counts.items():
        with pipeline.features[name].quantizer.running() as quantizer:
            wanted[name] = min(quantizer.sample_size(round(count * growth)), round(count * growth))
    plenty = sum(counts.values()) >= SETTLED_FEATURES or not any(wanted.values())
    return plenty and all(counts[name] >= max(1, wanted[name]) for name in counts)


def is_put_off(counts: Mapping[str, int]) -> bool:
    """Whether, in the middle of a stream, a vocabulary that could settle on this many features waits for more."""
    return SETTLED_FEATURES <= sum(counts.values()) < _LONGEST_WAIT * SETTLED_FEATURES


def growth_if_due(
    pipeline: Pipeline, snapshot: Snapshot, records: Sequence[Record], to_come: int, is_growing: bool, waits: bool
) -> float | None:
    """If these records call for relearning, the factor by which the collection is expected to grow."""
    vocabulary, new = snapshot.manifest.vocabulary, feature_counts(pipeline, records)
    if not (vocabulary.provisional and (added := vocabulary.added_since + sum(new.values()))):
        return None
    growth = max(1 + to_come / max(1, len(snapshot) + len(records)), _HEADROOM if is_growing else 1)
    if any(count and name not in models_of(snapshot) for name, count in new.items()):
        return growth
    counts = {name: count + snapshot.feature_count(name) for name, count in new.items()}
    if waits and is_put_off(counts):
        return None
    has_grown = added >= vocabulary.learned_from * (_GROWTH_MIDWAY if to_come else _GROWTH_AT_END)
    return growth if has_grown or is_enough(pipeline, counts, growth) else None


def learn(
    pipeline: Pipeline, name: str, records: Sequence[Record], total: int, pairs: Pairs | None, parallel: ParallelMap
) -> Learned:
    """The model of one set of features, for a collection that has `total` of them."""
    chain, contract = pipeline.features[name], Contract(pipeline.features[name].quantizer)
    with chain.quantizer.running() as quantizer:
        size = max(1, contract.count(quantizer.sample_size(total), "sample_size"))
    sample = _sample(records, name, size, chain.extractor)
    with chain.quantizer.running() as quantizer:
        if quantizer.learns_from_pairs and pairs and (length := pairs.first.shape[1]) != sample.shape[1]:
            raise InputError(f"The pairs have {length} numbers a vector, and the features {sample.shape[1]}.")
        if quantizer.learns_from_pairs and (pairs := pairs or quantizer.find_pairs(_pictures(records, name))):
            contract.instance(pairs, Pairs)
            model = quantizer.train_on_pairs(sample, pairs, parallel)
        else:
            model = quantizer.train(sample, total, parallel)
    return Learned(dict(contract.model(model)), sample.shape[1])
