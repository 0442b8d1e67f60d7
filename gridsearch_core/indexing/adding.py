"""Bringing an index up to date with files: only new content is extracted, and every batch is a commit."""

import logging
import math
import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..input.containers import is_video
from ..input.files import Found
from ..input.sampling import Watcher
from ..results import AddReport, Metadata, Progress, Skipped
from ..store.records import Entry, Record
from .holdings import holdings, is_whole, renamed
from .learning import Committer, feature_count
from .moves import has_vanished, origins, prunable
from .reading import digest_of, read_file, read_video, stamp_of
from .relabelling import relabel

# An interrupted run loses at most one batch: about a quarter of a minute of one core.
BATCH_PICTURES = 256
_BATCH_FEATURES = 1_000_000

_Content = tuple[str, tuple[int, ...]]
"""A file's digest, or "" if its size shows that it is new, and its stamp."""

log = logging.getLogger("gridsearch")


def _size(path: Path) -> int:
    with suppress(OSError):  # reading it will report the cause
        return max(1, path.stat().st_size)
    return 1


class Sync:
    """`labels` is the metadata given with this run. Here a video goes by its path, like a picture."""

    def __init__(self, committer: Committer, labels: Mapping[str, Metadata], frame_every: float) -> None:
        self.committer = committer
        self.labels = labels
        self.frame_every = frame_every
        self.stored = holdings(committer.writer.snapshot.entries())
        self.files = {
            name: (held[0].digest, held[0].stamp)
            for name, held in self.stored.items()
            if held[0].digest and is_whole(held)
        }
        self.report = AddReport()
        # What the next commit adds and removes.
        self._batch: list[Record] = []
        self._features = 0
        self._stale: list[str] = []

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
        fresh = [path for path in touched if str(path) not in reused]
        # Shuffled, so that the first batches, from which the vocabulary is learned, are a fair sample.
        random.Random(0).shuffle(fresh)
        videos = {path: _size(path) for path in fresh if is_video(path)}
        self._extract([path for path in fresh if path not in videos], videos)
        if prune:
            read = {*report.unchanged, *report.added, *report.replaced, *reused}
            files = {name for name, held in self.stored.items() if held[0].digest}
            report.pruned, spared = prunable(files - report.moved.keys(), read, found.folders)
            report.skipped += spared
            self._stale += self._ids(report.pruned)
        # Even with an empty batch, because the end of a run may relearn the vocabulary.
        self._commit(to_come=0)
        for names in (report.added, report.replaced, report.unchanged, report.pruned):
            names.sort()
        report.skipped.sort(key=lambda skipped: skipped.path)
        return report

    def _is_untouched(self, path: Path) -> bool:
        with suppress(KeyError, OSError):
            return self.files[str(path)][1] == stamp_of(path)
        return False

    def _metadata(self, name: str, earlier: str) -> Metadata:
        return self.labels.get(name, self.stored[earlier][0].metadata if earlier in self.stored else {})

    def _ids(self, names: Iterable[str]) -> list[str]:
        return [entry.id for name in names for entry in self.stored.get(name, ())]

    def _contents(self, paths: Sequence[Path]) -> dict[str, _Content]:
        sizes = {stamp[0] for _, stamp in self.files.values() if stamp}

        def content(path: Path) -> dict[str, _Content]:
            with suppress(OSError):  # reading it as a picture will report the cause
                stamp = stamp_of(path)
                return {str(path): (digest_of(path) if stamp[0] in sizes else "", stamp)}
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
        arrived = {name: digest for name, digest in known.items() if self.files.get(name, [None])[0] != digest}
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
            metadata = self._metadata(name, origin.get(name, name))
            changes[name] = renamed(source, name, stamp=contents[name][1], metadata=metadata)
        vacated = report.moved.keys() - contents.keys()
        for name in (self.labels.keys() & stored.keys()) - changes.keys() - vacated:
            if any(entry.metadata != self.labels[name] for entry in stored[name]):
                changes[name] = renamed(stored[name], name, metadata=self.labels[name])
        in_order = [change for name in sorted(changes) for change in changes[name]]
        relabel(self.committer, in_order, self._ids([*vacated, *changes]))
        return set(known)

    def _extract(self, pictures: Sequence[Path], videos: Mapping[Path, int]) -> None:
        """The one step that a cluster does otherwise. `videos` has their sizes."""
        self._extract_pictures(pictures, len(videos))
        self._extract_videos(videos)

    def _extract_pictures(self, paths: Sequence[Path], videos: int) -> None:
        committer = self.committer
        read = partial(read_file, committer.pipeline, committer.workers)
        for done, outcome in enumerate(committer.workers.map(read, paths), 1):
            if isinstance(outcome, Skipped):
                self._skip(outcome)
            else:
                self._finish(outcome.entry.id, outcome, {outcome.entry.id})
            committer.progress(Progress("indexing", done, len(paths)))
            self._commit_if_full(to_come=len(paths) - done + videos)

    def _extract_videos(self, sizes: Mapping[Path, int]) -> None:
        """The frames to come, for which the vocabulary is sized, are estimated from the bytes to come."""
        committer, total = self.committer, sum(sizes.values())
        frames = bytes_done = 0
        share = 1.0

        def watch(stage: str, time: float, duration: float) -> None:
            nonlocal share
            share = time / duration if time else 1.0
            committer.progress(Progress(stage, int(time), math.ceil(duration)))

        for number, (path, size) in enumerate(sizes.items(), 1):
            watcher = partial(watch, f"indexing video {number} of {len(sizes)}, by the second")
            for _ in self._extract_video(path, watcher):
                frames += 1
                self._commit_if_full(to_come=1 + round(frames * (total / (bytes_done + share * size) - 1)))
            bytes_done += size

    def _extract_video(self, path: Path, watch: Watcher) -> Iterator[None]:
        """Yields after each frame. The opening one is held back, so that only the last commit makes the video whole."""
        committer, name = self.committer, str(path)
        # What an interrupted run has committed need not be extracted again.
        known = {(e.digest, e.stamp, e.span) for e in self.stored.get(name, ()) if e.span and e.span[0]}
        opening, ids = None, set()
        for outcome in read_video(committer.pipeline, committer.workers, path, self.frame_every, watch, known):
            if isinstance(outcome, Skipped):
                self._skip(outcome)
                self._batch = [record for record in self._batch if record.entry.file != name]
                # An earlier state of the file stays, as a picture's does, unless frames of this one have joined it.
                held = [committer.writer.snapshot.entry(frame) for frame in committer.writer.snapshot.frames(name)]
                self._stale += [entry.id for entry in held] if held and not is_whole(held) else []
                return
            ids.add(outcome.id if isinstance(outcome, Entry) else outcome.entry.id)
            if isinstance(outcome, Record) and opening:
                self._add(name, outcome)
            elif isinstance(outcome, Record):
                opening = outcome
            yield
        assert opening
        self._finish(name, opening, ids)
        yield

    def _skip(self, skipped: Skipped) -> None:
        log.info("Skipped %s: %s", skipped.path, skipped.reason)
        self.report.skipped.append(skipped)

    def _add(self, name: str, record: Record) -> None:
        self._batch.append(replace(record, entry=replace(record.entry, metadata=self._metadata(name, name))))
        self._features += feature_count(record)

    def _finish(self, name: str, last: Record, ids: Collection[str]) -> None:
        """`ids` are all that the file has now."""
        self._add(name, last)
        self._stale += [stored for stored in self._ids([name]) if stored not in ids]
        self._note(name)

    def _note(self, name: str) -> None:
        (self.report.replaced if name in self.stored else self.report.added).append(name)

    def _commit_if_full(self, to_come: int) -> None:
        if to_come and (len(self._batch) >= BATCH_PICTURES or self._features >= _BATCH_FEATURES):
            self._commit(to_come)

    def _commit(self, to_come: int) -> None:
        self.committer.commit(self._batch, self._stale, to_come)
        self._batch, self._features, self._stale = [], 0, []
