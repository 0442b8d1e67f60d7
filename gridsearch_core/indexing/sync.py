"""Bringing an index up to date with files: only new content is extracted, and every batch is a commit."""

import random
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ..base.places import possible_holders
from ..base.results import AddReport, Progress, Skipped
from ..input.files import PICTURE_SUFFIXES, Found
from ..input.locations import Location, digest_of, has_vanished, size_of, stamp_of, suffix_of
from ..store.entries import Entry
from .absences import drop_returned, relabel_away, returning, set_aside
from .commit import Committer
from .file_changes import held_by, holdings, is_whole, labelled, origins, prunable, relabel, renamed
from .intake import Extraction, Intake

_Content = tuple[str, tuple[int, ...]]
"""A file's digest, or "" if its size shows that it is new, and its stamp."""


def sync(intake: Intake, found: Found, prune: bool, extraction: Extraction, outdated: Container[str] = ()) -> AddReport:
    """The files that hold `outdated` pictures are read again, even if they are unchanged."""
    report, writer = intake.report, intake.committer.writer
    report.skipped += found.skipped
    intake.stored = held_by(writer.snapshot, map(str, found.files))
    touched, fresh = [], []
    for file in found.files:
        held = intake.stored.get(str(file), [])
        intake.known |= {(e.id, e.digest, e.stamp, e.span) for e in held if not e.parts and e.id not in outdated}
        if any(entry.id in outdated for entry in held):
            fresh.append(file)
        elif _is_untouched(file, held):
            report.unchanged.append(str(file))
        else:
            touched.append(file)
    reused = _reuse(intake, _contents(intake.committer, touched))
    fresh += [file for file in touched if str(file) not in reused]
    # Shuffled, so that the first batches, from which the vocabulary is learned, are a fair sample.
    random.Random(0).shuffle(fresh)
    suffixes = intake.committer.pipeline.sources.suffixes() - PICTURE_SUFFIXES
    others = {file: size_of(file) for file in fresh if suffix_of(file) in suffixes}
    extraction.extract([file for file in fresh if file not in others], others)
    read = {*report.unchanged, *report.added, *report.replaced, *reused}
    if prune:
        stored = holdings(entry for entry in writer.snapshot.entries() if entry.digest)
        report.pruned, spared = prunable(stored.keys() - report.moved.keys(), read, found)
        report.skipped += spared
        set_aside(writer, (stored[name] for name in report.pruned), named=intake.labels_by_file)
        intake.stale += [entry.id for name in report.pruned for entry in stored[name]]
    # Even with an empty batch, because the end of a run may relearn the vocabulary.
    intake.commit(to_come=0)
    drop_returned(writer, read)
    moved = relabel_away(writer, intake.labels_by_file) - report.moved.keys()
    report.skipped += [Skipped(name, "the metadata names it, but it has moved") for name in moved]
    report.skipped += _unused_labels(intake)
    relabelled = set(report.relabelled).difference(report.added, report.replaced, report.moved.values(), report.pruned)
    report.relabelled, report.unchanged = list(relabelled), list(set(report.unchanged) - relabelled)
    for names in (report.added, report.replaced, report.unchanged, report.pruned, report.relabelled):
        names.sort()
    report.skipped.sort(key=lambda skipped: skipped.path)
    return report


def _unused_labels(intake: Intake) -> list[Skipped]:
    """Which places a file has is known only once it has been read."""
    snapshot, report = intake.committer.writer.snapshot, intake.report
    read = {*report.added, *report.replaced, *report.unchanged, *report.moved.values()}
    parts = {name for name in intake.labels.keys() - read if not read.isdisjoint(possible_holders(name))}
    parts -= {entry.id for entry in snapshot.find_all(parts).values()} | {one.path for one in report.skipped}
    return [Skipped(name, "the metadata names it, but its file has no such picture") for name in parts]


def _is_untouched(file: Location, held: Sequence[Entry]) -> bool:
    with suppress(OSError):
        return bool(held) and is_whole(held) and held[0].stamp == stamp_of(file)
    return False


def _contents(committer: Committer, files: Sequence[Location]) -> dict[str, _Content]:
    if not files:
        return {}
    waiting = {name for name, _ in committer.writer.absent}
    away = np.array([row.stamp[0] for row in committer.writer.absent.values()], np.int64)
    sizes = np.sort(np.concatenate([away, *(s.entries.file_sizes for s in committer.writer.snapshot.segments)]))
    if not len(sizes):
        return {}

    def content(file: Location) -> dict[str, _Content]:
        with suppress(OSError):  # reading it as a picture will report the cause
            stamp = stamp_of(file)
            is_known_size = sizes.take(sizes.searchsorted(stamp[0]), mode="clip") == stamp[0]
            return {str(file): (digest_of(file) if is_known_size or str(file) in waiting else "", stamp)}
        return {}

    contents: dict[str, _Content] = {}
    for done, one in enumerate(committer.workers.map(content, files), 1):
        contents |= one
        committer.progress(Progress("comparing files", done, len(files)))
    return contents


def _reuse(intake: Intake, contents: Mapping[str, _Content]) -> set[str]:
    """Commit the files whose bytes the index knows, and the new labels, and return those files.

    It is one commit: between two, half of a swap would have overwritten what the other half needs.
    """
    stored, report, writer = intake.stored, intake.report, intake.committer.writer
    snapshot = writer.snapshot
    digests = [digest for digest, _ in contents.values() if digest]
    alike = held_by(snapshot, (entry.holder for _, entry in snapshot.chosen(lambda own: own.with_digests(digests))))
    stored |= alike
    files = {name: str(held[0].digest) for name, held in alike.items() if is_whole(held)}
    twins = {digest: name for name, digest in files.items()}
    known = {name: digest for name, (digest, _) in contents.items() if digest in twins}
    arrived = {name: digest for name, digest in known.items() if files.get(name) != digest}
    wanted = set(arrived.values())
    left = {
        name: digest
        for name, digest in files.items()
        if digest in wanted and (contents[name][0] != digest if name in contents else has_vanished(name))
    }
    origin = origins(left, arrived)
    new = {name: content for name, content in contents.items() if content[0] and files.get(name) != content[0]}
    intake.returning = returning(writer, new, {name: stored[old] for name, old in origin.items()}, stored)
    # A file that seems to have moved may only be away, and so may one in whose place another has appeared.
    displaced = (name for name in (*origin, *intake.returning) if name in stored)
    leaving = {*origin.values(), *(name for name in displaced if stored[name][0].digest != new[name][0])}
    set_aside(writer, (stored[name] for name in sorted(leaving)), set(origin.values()), intake.labels_by_file)
    changes = {}
    for name, digest in known.items():
        if name in origin:
            report.moved[origin[name]] = name
        elif name not in arrived:
            report.unchanged.append(name)
        else:
            (report.replaced if name in stored else report.added).append(name)
        source = stored[origin.get(name, twins[digest]) if name in arrived else name]
        labelling = intake.labelling(name, origin.get(name))
        changes[name] = [(old, labelling.of(entry)) for old, entry in renamed(source, name, stamp=contents[name][1])]
        if any(old.metadata != entry.metadata for old, (_, entry) in zip(source, changes[name], strict=True)):
            report.relabelled.append(name)
    gone = {*(report.moved.keys() - contents.keys()), *changes}
    relabelled = [change for change in labelled(snapshot, intake.labels) if change[1].holder not in gone]
    report.relabelled += [entry.holder for _, entry in relabelled]
    in_order = [change for name in sorted(changes) for change in changes[name]]
    relabel(intake.committer, in_order + relabelled, intake.ids(gone))
    return set(known)
