"""Changes to a whole index, each of them one commit."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

from ..base.arguments import PathSource, resolved
from ..base.errors import InputError, PictureError, StoreError, some_of
from ..base.results import Metadata, Skipped
from ..input.pictures import Picture
from ..pipeline.features import extracted_record
from ..store.records import Entry, Record, has_descriptors
from .commit import Committer
from .file_changes import holdings, relabel, renamed
from .file_records import frames_again, read_file
from .vocabulary import feature_counts, is_enough

_NAMES_SHOWN = 20
# About as many frames as a vocabulary is learned from.
_FIRST_PASS = 1000


def compact(committer: Committer) -> None:
    snapshot = committer.writer.snapshot
    vocabulary = snapshot.manifest.vocabulary
    if vocabulary.provisional or not (len(snapshot) or vocabulary.shared):
        # The words of a small collection are little more than its pictures' features, the removed ones' included.
        committer.relearn(list(snapshot.records()))
    else:
        committer.writer.rewrite(committer.reported("compacting", snapshot.records()))


def retrain(committer: Committer) -> None:
    snapshot, pipeline = committer.writer.snapshot, committer.pipeline
    pictures = {snapshot.entry(picture).id: picture for picture in snapshot.alive.nonzero()[0].tolist()}

    def needs_file(picture: int) -> bool:
        segment, number = snapshot.locate(picture)
        return bool(pipeline.features) and not has_descriptors(segment.blob_names(number))

    unkept = {name: snapshot.entry(picture) for name, picture in pictures.items() if needs_file(picture)}
    if lost := sorted({e.file or e.id for e in unkept.values() if not (e.file and os.access(e.file, os.R_OK))}):
        raise _cannot_retrain(lost, "have neither a file that can be read nor kept descriptors")

    def sources(names: Iterable[str]) -> Iterator[str | tuple[Entry, Picture]]:
        """Frames come last, with their pixels, for a video is decoded from start to end."""
        frames = []
        for name in names:
            if name in unkept and unkept[name].span:
                frames.append(unkept[name])
            else:
                yield name
        for video, own in groupby(sorted(frames, key=lambda e: (e.file, e.span)), lambda e: str(e.file)):
            try:
                yield from frames_again(pipeline, Path(video), own)
            except PictureError as error:
                raise _cannot_retrain([video], f"cannot be read, as {error.reason}") from error

    def described(source: str | tuple[Entry, Picture]) -> Record:
        if not isinstance(source, str):
            return extracted_record(pipeline, *source)
        if source not in unkept:
            return snapshot.record(pictures[source])
        if isinstance(fresh := read_file(pipeline, committer.workers, Path(source)), Skipped):
            raise _cannot_retrain([source], f"cannot be read, as {fresh.reason}")
        return replace(fresh, entry=replace(fresh.entry, metadata=unkept[source].metadata))

    names = sorted(pictures)
    random.Random(0).shuffle(names)
    # Two passes over the videos, so that the sample is drawn from the whole of each.
    in_passes = chain(sources(names[:_FIRST_PASS]), sources(names[_FIRST_PASS:]))
    stream = committer.reported("retraining", committer.workers.map(described, in_passes))
    # Only the sample is held in memory. The rest streams past the new vocabulary.
    sample: list[Record] = []
    counts = dict.fromkeys(pipeline.features, 0)
    for record in stream:
        sample.append(record)
        counts = {name: counts[name] + count for name, count in feature_counts(pipeline, [record]).items()}
        if is_enough(pipeline, counts, len(names) / len(sample)):
            break
    models, vocabulary = committer.train(sample, len(names) / max(1, len(sample)))
    committer.writer.rewrite(committer.encoded(chain(sample, stream), models, vocabulary), vocabulary)


def _cannot_retrain(names: Sequence[str], cause: str) -> StoreError:
    return StoreError(f"The index is unchanged, because these pictures {cause}: {some_of(names, _NAMES_SHOWN)}.")


def relocate(committer: Committer, old: PathSource, new: PathSource) -> int:
    snapshot, target = committer.writer.snapshot, resolved(new)
    files = holdings(entry for entry in snapshot.entries() if entry.digest)
    # A link to the new place is often left in the old one, and resolving it would lose what the ids start with.
    for source in (resolved(old), resolved(Path(old).parent) / Path(old).name):
        below = (name for name in files if Path(name).is_relative_to(source))
        moved = {name: str(target / Path(name).relative_to(source)) for name in below}
        if moved and source != target:
            break
    if not moved:
        raise InputError(f"The index has no file below {source}.")
    names = list(moved.values())
    if not any(map(os.path.isfile, names)):
        raise InputError(f"None of the pictures is below {target}: there is no {names[0]}, for one.")
    if taken := [name for name in names if name not in moved and (name in files or snapshot.find(name) is not None)]:
        raise InputError(f"The index already has {taken[0]}: remove one of the two first.")
    changes = [change for name in moved for change in renamed(files[name], moved[name])]
    relabel(committer, changes, removed=[source for source, _ in changes])
    return len(moved)


def set_metadata(committer: Committer, metadata: Mapping[str, Metadata]) -> None:
    held = holdings(committer.writer.snapshot.entries())
    changes = [
        (entry.id, replace(entry, metadata=metadata[name]))
        for name, entries in held.items()
        for entry in entries
        if metadata.get(name, entry.metadata) != entry.metadata
    ]
    relabel(committer, changes)
