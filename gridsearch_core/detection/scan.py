"""One pass over the pictures that a detector is given."""

import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ..base.results import Detection, Metadata, Progress, ProgressCallback, Skipped
from ..base.screen_time import with_tracks
from ..base.verdict import at_threshold
from ..indexing.file_changes import Names
from ..indexing.workers import Workers
from ..input.files import Found, find_files
from ..input.locations import is_url
from ..input.metadata import MetadataSource, metadata_by_id
from ..pipeline.stages import Pipeline
from ..plugin import Candidate
from ..search.appearances import appearances
from ..search.catalogue import in_file_order
from ..store.entries import Entry
from ..store.in_memory import view_of_records
from ..store.records import Record
from .pictures import Job, Seen, in_files, in_memory

_Looked = tuple[Entry, list[Detection]]

# Nearly every picture has some guess, and each holds on to its picture, so an object keeps only its surest.
_GUESSES_KEPT = 32
_WORTH_REVIEW = 0.05


@dataclass
class Scan:
    """It runs once."""

    pipeline: Pipeline
    name: Callable[[Record], list[Detection]]
    least: float | None
    frame_every: float
    metadata: MetadataSource | None
    objects: Path | None
    """The folder of the objects, which is passed over where it lies inside a folder of pictures."""
    progress: ProgressCallback

    def __post_init__(self) -> None:
        self.skipped: list[Skipped] = []
        self.has_folders = False
        self.counts: Counter[str] = Counter()
        """How many pictures of each file were looked at."""
        self.durations: dict[str, float] = {}
        self._labels: dict[str, Metadata] = {}

    def __call__(self, pictures: Iterable[Any], workers: Workers) -> list[Detection]:
        """Every match, and the surest guesses."""
        kept: dict[int, _Looked] = {}
        guesses: dict[str, list[tuple[float, int, int, Entry, Detection]]] = defaultdict(list)
        for number, outcome in enumerate(workers.map(self._look, self._jobs(pictures, workers), bulky=True)):
            if isinstance(outcome, Skipped):
                self.skipped.append(outcome)
                self.counts.pop(outcome.path, None)
                continue
            entry, hits = outcome
            self.counts[entry.holder] += 1
            if entry.video and entry.span:
                self.durations[entry.video] = max(entry.span[1], self.durations.get(entry.video, 0))
            for rank, hit in enumerate(hits):
                if hit.match:
                    kept.setdefault(number, (entry, []))[1].append(hit)
                elif hit.confidence >= _WORTH_REVIEW:
                    push = heapq.heappush if len(guesses[hit.name]) < _GUESSES_KEPT else heapq.heappushpop
                    push(guesses[hit.name], (hit.confidence, -number, rank, entry, hit))
        for _, minus_number, _, entry, hit in chain.from_iterable(guesses.values()):
            kept.setdefault(-minus_number, (entry, []))[1].append(hit)
        self.skipped.sort(key=lambda one: one.path)
        looked = [
            self._labelled(entry, hits) for _, (entry, hits) in sorted(kept.items()) if entry.holder in self.counts
        ]
        # Pictures from memory keep their order, and come first.
        looked.sort(key=lambda one: in_file_order(one[0].id, len(one[0].place)) if one[0].file else ())
        return _joined(looked)

    def _jobs(self, pictures: Iterable[Any], workers: Workers) -> Iterator[Job]:
        paths, names = [], []
        for number, source in enumerate(pictures, 1):
            if isinstance(source, str | os.PathLike):
                paths.append(source)
            else:
                names.append(f"picture {number}")
                yield in_memory(self.pipeline, names[-1], source)
                self.progress(Progress("looking", number, len(pictures) if isinstance(pictures, Sized) else number))
        found = self._files(paths)
        self.has_folders = bool(found.folders or found.prefixes)
        self.skipped += found.skipped
        if self.metadata is not None:
            self._labels = metadata_by_id(
                self.metadata, Names(view_of_records([]), [*names, *found.names]), found.folders
            )
        for outcome in in_files(self.pipeline, workers, found.files, self.frame_every, self.progress):
            yield partial(lambda done: done, outcome)

    def _files(self, paths: Sequence[Any]) -> Found:
        named = {Path(os.path.realpath(path)) for path in paths if not is_url(path) and "\0" not in os.fspath(path)}
        exclude = None if self.objects in named else self.objects
        return find_files(paths, exclude=exclude, others=self.pipeline.sources.suffixes())

    def _look(self, job: Job) -> _Looked | Skipped:
        if isinstance(record := job(), Skipped):
            return record
        seen = Seen(record, self.pipeline.sources)
        return record.entry, [replace(at_threshold(hit, self.least), _picture=seen) for hit in self.name(record)]

    def _labelled(self, entry: Entry, hits: list[Detection]) -> _Looked:
        """A page's own labels come on top of its file's."""
        metadata = {**self._labels.get(entry.holder, {}), **self._labels.get(entry.id, {})}
        return entry, [replace(hit, metadata=dict(metadata)) for hit in hits] if metadata else hits


def _joined(looked: Sequence[_Looked]) -> list[Detection]:
    """With one frame for each appearance of an object."""
    ranked = defaultdict(list)
    for number, (_, hits) in enumerate(looked):
        for hit in hits:
            ranked[hit.name].append(Candidate(number, hit.score, hit.box, hit.confidence, hit.match))
    spans = {
        name: appearances(sorted(own, key=lambda one: (not one.match, -one.score)), lambda n: looked[n][0])
        for name, own in ranked.items()
    }
    order, shown, passed = [], defaultdict(list), defaultdict(list)
    for number, (_, hits) in enumerate(looked):
        for hit in hits:
            if number in spans[hit.name]:
                span = spans[hit.name][number]
                order.append(hit.name)
                shown[hit.name].append(replace(hit, start=span[0], end=span[1]) if span else hit)
            elif hit.match:
                passed[hit.name].append(hit)
    tracked = {name: iter(with_tracks(own, passed[name])) for name, own in shown.items()}
    return [next(tracked[name]) for name in order]
