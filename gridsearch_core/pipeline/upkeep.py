"""Changes to a whole index, each of them one commit."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ..errors import InputError, StoreError
from ..results import Metadata, Progress, Skipped
from ..store.records import Record
from .adding import read_file
from .describing import has_descriptors
from .learning import Committer, feature_counts

_NAMES_SHOWN = 20


def _reported(committer: Committer, stage: str, records: Iterable[Record]) -> Iterator[Record]:
    total = len(committer.writer.snapshot)
    for done, record in enumerate(records, 1):
        committer.progress(Progress(stage, done, total))
        yield record


def compact(committer: Committer) -> None:
    snapshot = committer.writer.snapshot
    if snapshot.manifest.vocabulary.provisional or not len(snapshot):
        # The words of a small collection are little more than its pictures' features, the removed ones' included.
        committer.relearn(list(snapshot.records()))
    else:
        committer.writer.rewrite(_reported(committer, "compacting", snapshot.records()))


def retrain(committer: Committer) -> None:
    snapshot, pipeline = committer.writer.snapshot, committer.pipeline
    pictures = {snapshot.entry(picture).id: picture for picture in snapshot.alive.nonzero()[0].tolist()}

    def is_lost(picture: int) -> bool:
        segment, number = snapshot.locate(picture)
        entry = segment.entries[number]
        return not has_descriptors(segment.blob_names(number)) and not (entry.digest and os.access(entry.id, os.R_OK))

    if pipeline.features and (lost := sorted(name for name, picture in pictures.items() if is_lost(picture))):
        raise _cannot_retrain(lost, "have neither a file that can be read nor kept descriptors")

    def described(name: str) -> Record:
        stored = snapshot.record(pictures[name])
        if has_descriptors(stored.blobs) or not pipeline.features:
            return stored
        if isinstance(fresh := read_file(pipeline, Path(name)), Skipped):
            raise _cannot_retrain([name], f"cannot be read, as {fresh.reason}")
        return replace(fresh, entry=replace(fresh.entry, metadata=stored.entry.metadata))

    names = sorted(pictures)
    random.Random(0).shuffle(names)
    stream = _reported(committer, "retraining", committer.workers.map(described, names))
    # Only the sample is held in memory. The rest streams past the new vocabulary.
    sample: list[Record] = []
    counts = dict.fromkeys(pipeline.features, 0)
    for record in stream:
        sample.append(record)
        counts = {name: counts[name] + count for name, count in feature_counts(pipeline, [record]).items()}
        if committer.is_enough(counts, len(names) / len(sample)):
            break
    models, vocabulary = committer.train(sample, len(names) / max(1, len(sample)))
    committer.writer.rewrite(committer.encoded(chain(sample, stream), models, vocabulary.provisional), vocabulary)


def _cannot_retrain(names: Sequence[str], cause: str) -> StoreError:
    listed = ", ".join(names[:_NAMES_SHOWN]) + (
        f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    )
    return StoreError(f"The index is unchanged, because these pictures {cause}: {listed}.")


def relocate(committer: Committer, old: Path, new: Path) -> int:
    snapshot = committer.writer.snapshot
    renamed = {
        entry.id: str(new / Path(entry.id).relative_to(old))
        for entry in snapshot.entries()
        if entry.digest and Path(entry.id).is_relative_to(old)
    }
    if not renamed:
        raise InputError(f"The index has no file below {old}.")
    if not any(map(os.path.isfile, renamed.values())):
        raise InputError(f"None of the pictures is below {new}: there is no {next(iter(renamed.values()))}, for one.")
    if taken := [name for name in renamed.values() if name not in renamed and snapshot.find(name) is not None]:
        raise InputError(f"The index already has {taken[0]}: remove one of the two first.")

    def moved(record: Record) -> Record:
        return replace(record, entry=replace(record.entry, id=renamed.get(record.entry.id, record.entry.id)))

    committer.writer.rewrite(map(moved, _reported(committer, "relocating", snapshot.records())))
    return len(renamed)


def set_metadata(committer: Committer, metadata: Mapping[str, Metadata]) -> None:
    snapshot = committer.writer.snapshot

    def labelled(record: Record) -> Record:
        return replace(
            record, entry=replace(record.entry, metadata=metadata.get(record.entry.id, record.entry.metadata))
        )

    pictures = [picture for name in metadata if (picture := snapshot.find(name)) is not None]
    changed = [picture for picture in pictures if (entry := snapshot.entry(picture)).metadata != metadata[entry.id]]
    # Many records would not fit in memory at once, but a rewrite streams.
    if len(changed) > 1000:
        committer.writer.rewrite(map(labelled, snapshot.records()))
    elif changed:
        committer.writer.commit([labelled(snapshot.record(picture)) for picture in changed])
