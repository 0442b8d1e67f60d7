"""Changes to a whole index, each of them one commit."""

import os
import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath

from ..base.arguments import PathSource, resolved
from ..base.errors import InputError, StoreError, some_of
from ..base.results import Skipped
from ..base.spelling import composed, on_disk
from ..base.system import path_of_any_system
from ..input.locations import is_url, location_of
from ..store.entries import Entry
from ..store.records import PIXELS, Record, has_descriptors
from .absences import Labelling, without
from .commit import Committer
from .file_changes import held_by, holdings, relabel, renamed
from .file_records import Wanted, read_parts, read_single, record_in
from .vocabulary import feature_counts, is_enough

_NAMES_SHOWN = 20
# About as many pictures as a vocabulary is learned from.
_FIRST_PASS = 1000


def remove(committer: Committer, entries: Sequence[Entry]) -> None:
    writer, ids = committer.writer, {entry.id for entry in entries}
    held = held_by(writer.snapshot, {entry.holder for entry in entries} & {name for name, _ in writer.absent})
    staying = {name for name, own in held.items() if any(entry.id not in ids for entry in own)}
    writer.set_absent(without(writer.absent, entries, staying))
    writer.commit(removed=ids)


def compact(committer: Committer) -> None:
    snapshot = committer.writer.snapshot
    committer.writer.set_absent({})
    vocabulary = snapshot.manifest.vocabulary
    if vocabulary.provisional or not (len(snapshot) or vocabulary.shared):
        # The words of a small collection are little more than its pictures' features, the removed ones' included.
        committer.relearn(list(snapshot.records()))
    else:
        committer.writer.rewrite(committer.reported("compacting", snapshot.records()))


def retrain(committer: Committer) -> None:
    snapshot, pipeline, workers = committer.writer.snapshot, committer.pipeline, committer.workers
    entries = dict(sorted(snapshot.numbered_entries(), key=lambda numbered: numbered[1].id))

    def needs_file(picture: int) -> bool:
        segment, number = snapshot.locate(picture)
        return bool(pipeline.features) and not has_descriptors(segment.blob_names(number))

    unkept = {picture: entry for picture, entry in entries.items() if needs_file(picture)}
    if lost := sorted(
        {e.holder for e in unkept.values() if not (e.file and (is_url(e.file) or os.access(e.file, os.R_OK)))}
    ):
        raise _cannot_retrain(lost, "have neither a file that can be read nor kept descriptors")

    def single(picture: int) -> Record:
        if picture not in unkept:
            return snapshot.record(picture)
        entry = unkept[picture]
        if isinstance(fresh := read_single(pipeline, workers, location_of(entry.id), as_one=True), Skipped):
            raise _cannot_retrain([entry.id], f"cannot be read, as {fresh.reason}")
        assert fresh
        return replace(fresh.last, entry=Labelling.held_in([entry]).dated_as([entry]).of(fresh.last.entry))

    def described(pictures: Sequence[int]) -> Iterator[Record]:
        """The parts of files come last, for a file is read from start to end."""
        parts = {picture for picture in pictures if picture in unkept and unkept[picture].place}
        yield from workers.map(single, (picture for picture in pictures if picture not in parts))
        yield from _parts_again(committer, [unkept[picture] for picture in sorted(parts)])

    names = list(entries)
    random.Random(0).shuffle(names)
    # Two passes over the files, so that the sample is drawn from the whole of each.
    stream = committer.reported("retraining", chain(described(names[:_FIRST_PASS]), described(names[_FIRST_PASS:])))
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


def _parts_again(committer: Committer, entries: Sequence[Entry]) -> Iterator[Record]:
    files = (Wanted(location_of(name), places={e.place for e in held}) for name, held in holdings(entries).items())
    waiting = {entry.id: entry for entry in entries}
    for name, outcome in read_parts(committer.pipeline, committer.workers, files):
        if isinstance(outcome, Skipped):
            raise _cannot_retrain([name], f"cannot be read, as {outcome.reason}")
        record = record_in(outcome)
        if (entry := waiting.pop(record.entry.id, None)) is None or entry.digest != record.entry.digest:
            raise _cannot_retrain([name], "cannot be read, as it has changed since it was indexed")
        yield replace(record, entry=entry)
    if waiting:
        raise _cannot_retrain(list(waiting), "are no longer in their files")


def outdated_pictures(committer: Committer) -> dict[str, str]:
    """The file of each picture, by id, that the index would store otherwise today."""
    snapshot, longest = committer.writer.snapshot, committer.pipeline.resolution.longest

    def is_outdated(picture: int, entry: Entry) -> bool:
        segment, number = snapshot.locate(picture)
        return PIXELS not in segment.blob_names(number) or segment.working_sizes[number].max() != longest(*entry.size)

    return {e.id: e.file for picture, e in snapshot.numbered_entries() if e.file and is_outdated(picture, e)}


def _cannot_retrain(names: Sequence[str], cause: str) -> StoreError:
    return StoreError(f"The index is unchanged, because these pictures {cause}: {some_of(names, _NAMES_SHOWN)}.")


def _new_names(names: Collection[str], source: PurePath, target: Path) -> dict[str, str]:
    """Of those below `source`. Copying to or from a Mac can change how the accents in a name are composed."""
    below = [name for name in names if path_of_any_system(name).is_relative_to(str(source))] or [
        name for name in names if path_of_any_system(composed(name)).is_relative_to(composed(str(source)))
    ]
    rest = {name: path_of_any_system(name).parts[len(source.parts) :] for name in below}
    # Joined as text, because Windows would take a part such as `c:d.jpg` for another drive.
    return {name: str(on_disk(Path(os.sep.join([str(target).rstrip(os.sep), *rest[name]])))) for name in below}  # noqa: PTH118


def relocate(committer: Committer, old: PathSource, new: PathSource) -> int:
    snapshot, target = committer.writer.snapshot, resolved(new)
    files = holdings(entry for entry in snapshot.entries() if entry.digest and not is_url(entry.id))
    # A link to the new place is often left in the old one, and resolving it would lose what the ids start with.
    here = [resolved(old), resolved(Path(old).parent) / Path(old).name]
    # The index may come from another system. Windows turns the slashes of a path round, and `as_posix` turns them back.
    elsewhere = [path for path in map(path_of_any_system, (str(old), Path(old).as_posix())) if path.is_absolute()]
    for source in (*here, *elsewhere):
        if (moved := _new_names(files, source, target)) and source != target:
            break
    if not moved:
        raise InputError(f"The index has no file below {(elsewhere or here)[0]}.")
    names = list(moved.values())
    if not any(map(os.path.isfile, names)):
        raise InputError(f"None of the pictures is below {target}: there is no {names[0]}, for one.")
    if taken := [name for name in names if name not in moved and (name in files or snapshot.find(name) is not None)]:
        raise InputError(f"The index already has {taken[0]}: remove one of the two first.")
    if shared := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two files of the index would both become {shared[0]}: remove one of the two first.")
    changes = [change for name in moved for change in renamed(files[name], moved[name])]
    absent = committer.writer.absent
    away = _new_names([name for name, _ in absent], source, target)
    committer.writer.set_absent({(away.get(name, name), digest): row for (name, digest), row in absent.items()})
    relabel(committer, changes, removed=[source for source, _ in changes])
    return len(moved)
