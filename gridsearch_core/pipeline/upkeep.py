"""Changes to a whole index, each of them one commit."""

import os
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ..arguments import PathSource, resolved
from ..errors import InputError, StoreError
from ..results import Metadata, Skipped
from ..store.records import Record
from .adding import read_file
from .describing import has_descriptors
from .learning import Committer, feature_counts
from .relabelling import relabel

_NAMES_SHOWN = 20


def compact(committer: Committer) -> None:
    snapshot = committer.writer.snapshot
    if snapshot.manifest.vocabulary.provisional or not len(snapshot):
        # The words of a small collection are little more than its pictures' features, the removed ones' included.
        committer.relearn(list(snapshot.records()))
    else:
        committer.writer.rewrite(committer.reported("compacting", snapshot.records()))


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
        if isinstance(fresh := read_file(committer, Path(name)), Skipped):
            raise _cannot_retrain([name], f"cannot be read, as {fresh.reason}")
        return replace(fresh, entry=replace(fresh.entry, metadata=stored.entry.metadata))

    names = sorted(pictures)
    random.Random(0).shuffle(names)
    stream = committer.reported("retraining", committer.workers.map(described, names))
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


def relocate(committer: Committer, old: PathSource, new: PathSource) -> int:
    snapshot, target = committer.writer.snapshot, resolved(new)
    files = [entry for entry in snapshot.entries() if entry.digest]
    # A link to the new place is often left in the old one, and resolving it would lose what the ids start with.
    for source in (resolved(old), resolved(Path(old).parent) / Path(old).name):
        below = (entry for entry in files if Path(entry.id).is_relative_to(source))
        renamed = {e.id: replace(e, id=str(target / Path(e.id).relative_to(source))) for e in below}
        if renamed and source != target:
            break
    if not renamed:
        raise InputError(f"The index has no file below {source}.")
    names = [entry.id for entry in renamed.values()]
    if not any(map(os.path.isfile, names)):
        raise InputError(f"None of the pictures is below {target}: there is no {names[0]}, for one.")
    if taken := [name for name in names if name not in renamed and snapshot.find(name) is not None]:
        raise InputError(f"The index already has {taken[0]}: remove one of the two first.")
    relabel(committer, list(renamed.items()), removed=renamed)
    return len(renamed)


def set_metadata(committer: Committer, metadata: Mapping[str, Metadata]) -> None:
    entries = committer.writer.snapshot.entries()
    changed = (entry for entry in entries if metadata.get(entry.id, entry.metadata) != entry.metadata)
    relabel(committer, [(entry.id, replace(entry, metadata=metadata[entry.id])) for entry in changed])
