"""Bringing an index up to date with files: only new content is extracted, and every batch is a commit."""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..base.results import AddReport, Progress
from ..input.containers import is_video
from ..input.files import Found
from .commit import Committer
from .file_changes import has_vanished, is_whole, origins, prunable, relabel, renamed
from .file_records import digest_of, stamp_of
from .intake import Extraction, Intake

_Content = tuple[str, tuple[int, ...]]
"""A file's digest, or "" if its size shows that it is new, and its stamp."""


def _size(path: Path) -> int:
    with suppress(OSError):  # reading it will report the cause
        return max(1, path.stat().st_size)
    return 1


def sync(intake: Intake, found: Found, prune: bool, extraction: Extraction) -> AddReport:
    report = intake.report
    report.skipped += found.skipped
    files = {
        name: (held[0].digest, held[0].stamp or ())
        for name, held in intake.stored.items()
        if held[0].digest and is_whole(held)
    }
    touched = []
    for path in found.files:
        if _is_untouched(path, files):
            report.unchanged.append(str(path))
        else:
            touched.append(path)
    reused = _reuse(intake, files, _contents(intake.committer, files, touched))
    fresh = [path for path in touched if str(path) not in reused]
    # Shuffled, so that the first batches, from which the vocabulary is learned, are a fair sample.
    random.Random(0).shuffle(fresh)
    videos = {path: _size(path) for path in fresh if is_video(path)}
    extraction.extract([path for path in fresh if path not in videos], videos)
    if prune:
        read = {*report.unchanged, *report.added, *report.replaced, *reused}
        on_disk = {name for name, held in intake.stored.items() if held[0].digest}
        report.pruned, spared = prunable(on_disk - report.moved.keys(), read, found.folders)
        report.skipped += spared
        intake.stale += intake.ids(report.pruned)
    # Even with an empty batch, because the end of a run may relearn the vocabulary.
    intake.commit(to_come=0)
    for names in (report.added, report.replaced, report.unchanged, report.pruned):
        names.sort()
    report.skipped.sort(key=lambda skipped: skipped.path)
    return report


def _is_untouched(path: Path, files: Mapping[str, _Content]) -> bool:
    with suppress(KeyError, OSError):
        return files[str(path)][1] == stamp_of(path)
    return False


def _contents(committer: Committer, files: Mapping[str, _Content], paths: Sequence[Path]) -> dict[str, _Content]:
    sizes = {stamp[0] for _, stamp in files.values() if stamp}

    def content(path: Path) -> dict[str, _Content]:
        with suppress(OSError):  # reading it as a picture will report the cause
            stamp = stamp_of(path)
            return {str(path): (digest_of(path) if stamp[0] in sizes else "", stamp)}
        return {}

    contents: dict[str, _Content] = {}
    for done, one in enumerate(committer.workers.map(content, paths if sizes else ()), 1):
        contents |= one
        committer.progress(Progress("comparing files", done, len(paths)))
    return contents


def _reuse(intake: Intake, files: Mapping[str, _Content], contents: Mapping[str, _Content]) -> set[str]:
    """Commit the files whose bytes the index knows, and return them.

    It is one commit: between two, half of a swap would have overwritten what the other half needs.
    """
    stored, report = intake.stored, intake.report
    twins = {digest: name for name, (digest, _) in files.items()}
    known = {name: digest for name, (digest, _) in contents.items() if digest in twins}
    arrived = {name: digest for name, digest in known.items() if files.get(name, [None])[0] != digest}
    wanted = set(arrived.values())
    left = {
        name: digest
        for name, (digest, _) in files.items()
        if digest in wanted and (contents[name][0] != digest if name in contents else has_vanished(name))
    }
    origin = origins(left, arrived)
    changes = {}
    for name, digest in known.items():
        if name in origin:
            report.moved[origin[name]] = name
        elif name not in arrived:
            report.unchanged.append(name)
        else:
            (report.replaced if name in stored else report.added).append(name)
        source = stored[origin.get(name, twins[digest]) if name in arrived else name]
        metadata = intake.metadata(name, origin.get(name))
        changes[name] = renamed(source, name, stamp=contents[name][1], metadata=metadata)
    vacated = report.moved.keys() - contents.keys()
    for name in (intake.labels.keys() & stored.keys()) - changes.keys() - vacated:
        if any(entry.metadata != intake.labels[name] for entry in stored[name]):
            changes[name] = renamed(stored[name], name, metadata=intake.labels[name])
    in_order = [change for name in sorted(changes) for change in changes[name]]
    relabel(intake.committer, in_order, intake.ids([*vacated, *changes]))
    return set(known)
