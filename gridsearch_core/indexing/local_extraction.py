"""Extracting a sync's new files on this process's threads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from ..base.results import Progress, Skipped
from ..input.frame_samples import Watcher
from ..store.records import Entry, Record
from .file_changes import is_whole
from .file_records import read_file, read_video
from .intake import Intake


class LocalExtraction:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def extract(self, pictures: Sequence[Path], videos: Mapping[Path, int]) -> None:
        self._extract_pictures(pictures, len(videos))
        self._extract_videos(videos)

    def _extract_pictures(self, paths: Sequence[Path], videos: int) -> None:
        committer = self._intake.committer
        read = partial(read_file, committer.pipeline, committer.workers)
        for done, outcome in enumerate(committer.workers.map(read, paths), 1):
            if isinstance(outcome, Skipped):
                self._intake.skip(outcome)
            else:
                self._intake.add(outcome.entry.id, outcome)
                self._intake.finish(outcome.entry.id, {outcome.entry.id})
            committer.progress(Progress("indexing", done, len(paths)))
            self._intake.commit_if_full(to_come=len(paths) - done + videos)

    def _extract_videos(self, sizes: Mapping[Path, int]) -> None:
        """The frames to come, for which the vocabulary is sized, are estimated from the bytes to come."""
        committer, total = self._intake.committer, sum(sizes.values())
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
                self._intake.commit_if_full(to_come=1 + round(frames * (total / (bytes_done + share * size) - 1)))
            bytes_done += size

    def _extract_video(self, path: Path, watch: Watcher) -> Iterator[None]:
        """Yields after each frame. The opening one is held back, so that only the last commit makes the video whole."""
        committer, name = self._intake.committer, str(path)
        # What an interrupted run has committed need not be extracted again.
        known = {(e.digest, e.stamp, e.span) for e in self._intake.stored.get(name, ()) if e.span and e.span[0]}
        opening, ids = None, set()
        for outcome in read_video(committer.pipeline, committer.workers, path, self._intake.frame_every, watch, known):
            if isinstance(outcome, Skipped):
                self._intake.skip(outcome)
                self._intake.batch = [record for record in self._intake.batch if record.entry.file != name]
                # An earlier state of the file stays, as a picture's does, unless frames of this one have joined it.
                held = [committer.writer.snapshot.entry(frame) for frame in committer.writer.snapshot.frames(name)]
                self._intake.stale += [entry.id for entry in held] if held and not is_whole(held) else []
                return
            ids.add(outcome.id if isinstance(outcome, Entry) else outcome.entry.id)
            if isinstance(outcome, Record) and opening:
                self._intake.add(name, outcome)
            elif isinstance(outcome, Record):
                opening = outcome
            yield
        assert opening
        self._intake.add(name, opening)
        self._intake.finish(name, ids)
        yield
