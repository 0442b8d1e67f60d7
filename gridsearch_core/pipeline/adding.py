"""Bringing an index up to date with files: only new content is extracted, and every batch is a commit."""

import hashlib
import logging
import random
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import PictureError
from ..input.files import Found
from ..input.pictures import is_heavy, read_picture
from ..results import AddReport, Metadata, Progress, Skipped
from ..store.records import Entry, Record
from .describing import extracted_record
from .learning import Committer, feature_count
from .moves import has_vanished, origins, prunable
from .relabelling import relabel

# An interrupted run loses at most one batch: about a quarter of a minute of one core.
BATCH_PICTURES = 256
_BATCH_FEATURES = 1_000_000

_Content = tuple[str, tuple[int, ...]]
"""A file's digest, or "" if its size shows that it is new, and its stamp."""

log = logging.getLogger("gridsearch")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def read_file(committer: Committer, path: Path) -> Record | Skipped:
    try:
        # Stamped first: a file that changes while it is read is read again by the next run.
        stamp = _stamp(path)
        with committer.workers.heavy_decoding if is_heavy(path) else nullcontext():
            picture = read_picture(path, longest=committer.pipeline.size)
        digest = _digest(path)
        if _stamp(path) != stamp:
            return Skipped(str(path), "it changed while it was being read")
    except PictureError as error:
        return Skipped(str(path), error.reason)
    except OSError as error:
        return Skipped(str(path), (error.strerror or str(error)).lower())
    return extracted_record(committer.pipeline, Entry(str(path), picture.size, digest, stamp), picture)


class Sync:
    """`labels` is the metadata given with this run, by id."""

    def __init__(self, committer: Committer, labels: Mapping[str, Metadata]) -> None:
        self.committer = committer
        self.labels = labels
        self.stored = {entry.id: entry for entry in committer.writer.snapshot.entries()}
        self.files = {name: (entry.digest, entry.stamp) for name, entry in self.stored.items() if entry.digest}
        self.report = AddReport()

    def run(self, found: Found, prune: bool) -> AddReport:
        report = self.report
        report.skipped += found.skipped
        touched = []
        for path in found.files:
            if self._is_untouched(path):
                report.unchanged.append(str(path))
            else:
                touched.append(path)
        reused = self._reuse(self._contents(touched))
        last_batch = self._extract([path for path in touched if str(path) not in reused])
        if prune:
            read = {*report.unchanged, *report.added, *report.replaced, *reused}
            report.pruned, spared = prunable(self.files.keys() - report.moved.keys(), read, found.folders)
            report.skipped += spared
        # Even with an empty batch, because the end of a run may relearn the vocabulary.
        self.committer.commit(last_batch, report.pruned)
        for names in (report.added, report.replaced, report.unchanged, report.pruned):
            names.sort()
        report.skipped.sort(key=lambda skipped: skipped.path)
        return report

    def _is_untouched(self, path: Path) -> bool:
        with suppress(KeyError, OSError):
            return self.files[str(path)][1] == _stamp(path)
        return False

    def _metadata(self, name: str, earlier: Entry | None) -> Metadata:
        return self.labels.get(name, earlier.metadata if earlier else {})

    def _contents(self, paths: Sequence[Path]) -> dict[str, _Content]:
        sizes = {stamp[0] for _, stamp in self.files.values() if stamp}

        def content(path: Path) -> dict[str, _Content]:
            with suppress(OSError):  # reading it as a picture will report the cause
                stamp = _stamp(path)
                return {str(path): (_digest(path) if stamp[0] in sizes else "", stamp)}
            return {}

        contents: dict[str, _Content] = {}
        for done, one in enumerate(self.committer.workers.map(content, paths if sizes else ()), 1):
            contents |= one
            self.committer.progress(Progress("comparing files", done, len(paths)))
        return contents

    def _reuse(self, contents: Mapping[str, _Content]) -> set[str]:
        """Commit the files whose bytes the index knows, and return them.

        It is one commit: between two, half of a swap would have overwritten what the other half needs.
        """
        stored, report = self.stored, self.report
        twins = {digest: name for name, (digest, _) in self.files.items()}
        known = {name: digest for name, (digest, _) in contents.items() if digest in twins}
        arrived = {
            name: digest for name, digest in known.items() if name not in stored or stored[name].digest != digest
        }
        wanted = set(arrived.values())
        left = {
            name: digest
            for name, (digest, _) in self.files.items()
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
            metadata = self._metadata(name, stored.get(origin.get(name, name)))
            changes[name] = source.id, replace(source, id=name, stamp=contents[name][1], metadata=metadata)
        vacated = report.moved.keys() - contents.keys()
        for name in (self.labels.keys() & stored.keys()) - changes.keys() - vacated:
            if self.labels[name] != stored[name].metadata:
                changes[name] = name, replace(stored[name], metadata=self.labels[name])
        relabel(self.committer, [changes[name] for name in sorted(changes)], vacated)
        return set(known)

    def _extract(self, paths: list[Path]) -> list[Record]:
        """Commit every batch but the last, which is returned."""
        committer, report = self.committer, self.report
        # Shuffled, so that the first batches, from which the vocabulary is learned, are a fair sample.
        random.Random(0).shuffle(paths)
        batch: list[Record] = []
        features = 0
        for done, outcome in enumerate(committer.workers.map(partial(read_file, committer), paths), 1):
            if isinstance(outcome, Skipped):
                log.info("Skipped %s: %s", outcome.path, outcome.reason)
                report.skipped.append(outcome)
            else:
                name, earlier = outcome.entry.id, self.stored.get(outcome.entry.id)
                (report.replaced if earlier else report.added).append(name)
                batch.append(replace(outcome, entry=replace(outcome.entry, metadata=self._metadata(name, earlier))))
                features += feature_count(outcome)
            committer.progress(Progress("indexing", done, len(paths)))
            if done < len(paths) and (len(batch) == BATCH_PICTURES or features >= _BATCH_FEATURES):
                committer.commit(batch, to_come=len(paths) - done)
                batch, features = [], 0
        return batch
