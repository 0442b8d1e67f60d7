"""Extracting a sync's new files on a cluster. This process stays the index's one writer."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from distributed import Client

from ..base.errors import InputError
from ..base.results import Progress, Skipped
from ..indexing.file_records import CHANGED, Ended, Known, known_among
from ..indexing.intake import Intake
from ..input.locations import Location
from ..pipeline.contracts import same_columns
from ..store.files import explained, new_path
from ..store.manifest import SegmentFiles, Vocabulary
from ..store.records import Record
from . import tasks
from .job import Job, look_at
from .merge_policy import SizedSegment, merges_at_end, merges_midway
from .task_pool import TaskPool
from .tasks import Parcel
from .worker_checks import check_workers, unfit, unseen

# About five seconds of one core.
TASK_PICTURES = 32
# A film is read in legs, each of which is a task and a commit. Every leg reads the whole file to check it, so the later
# ones are longer: half as long as all before them.
LEG_FRAMES = 256
# Enough to keep the workers busy while the driver learns the vocabulary.
_TASKS_PER_THREAD = 4
# A file under which this many workers have died is tried once more, while nothing else runs.
_STRIKES = 2


class ClusterExtraction:
    """An `Extraction`. Making one checks that every worker can take part in a sync of these `files`."""

    def __init__(self, intake: Intake, client: Any, plugins: Sequence[object], files: Sequence[Location]) -> None:
        if not isinstance(client, Client) or client.asynchronous or client.status != "running":
            raise InputError("'cluster' must be a Dask client that is open and not asynchronous.")
        self._intake, self._writer = intake, intake.committer.writer
        self._job = Job.of(self._writer.new_staging_folder(), self._writer.snapshot.manifest, plugins)
        check_workers(client, self._job, files)
        self._pool = TaskPool(client, self._job)
        # The files that wait: for a task of several, for one of their own, and for an idle cluster.
        self._pictures: deque[Location] = deque()
        self._singles: deque[Location] = deque()
        self._suspects: deque[Location] = deque()
        self._strikes: Counter[Location] = Counter()
        self._done = self._total = self._parts_read = self._bytes_read = 0
        self._sizes_to_come: dict[str, int] = {}
        # The frames of unfinished films that this run has extracted.
        self._legs: dict[str, set[Known]] = {}
        # For the next commit: new segments, and the names of the segments that they replace.
        self._arrived: list[SegmentFiles] = []
        self._merged: set[str] = set()
        # This run's segments that no merge holds. It deletes none of their pictures, so a merge cannot go stale.
        self._mergeable: set[str] = set()
        # Those of them that hold a leg are left out, since the film may yet fail.
        self._of_legs: set[str] = set()

    @property
    def _vocabulary(self) -> Vocabulary:
        return self._writer.snapshot.manifest.vocabulary

    def extract(self, pictures: Sequence[Location], others: Mapping[Location, int]) -> None:
        self._pictures += pictures
        self._singles += others
        self._sizes_to_come = {str(path): size for path, size in others.items()}
        self._total = len(pictures) + len(others)
        try:
            self._work()
            # Even with nothing new, since the last run may have been killed at this step.
            if not self._vocabulary.provisional:
                self._start_merges(merges_at_end(self._parts()))
                self._work()
        finally:
            self._pool.cancel()

    def _work(self) -> None:
        self._hand_out()
        while self._pool:
            for _ in self._pool.finish_some():
                self._hand_out()
                self._intake.commit_if_full(self._to_come())
            if self._arrived:
                self._commit_arrived()
            self._hand_out()
            stage = "indexing" if self._done < self._total else "merging segments"
            self._intake.committer.progress(Progress(stage, self._done, self._total))

    def _hand_out(self) -> None:
        window = _TASKS_PER_THREAD * self._pool.threads
        while len(self._pool) < window and (self._pictures or self._singles):
            # Smaller towards the end, so that all workers finish together.
            count = min(TASK_PICTURES, -(-len(self._pictures) // window))
            self._start([self._pictures.popleft() for _ in range(count)] or [self._singles.popleft()])
        if self._suspects and not (self._pool or self._arrived):
            self._start([self._suspects.popleft()])

    def _start(self, paths: Sequence[Location]) -> None:
        files = {path: (look_at(path), self._intake.labelling(str(path))) for path in paths}
        trail = new_path(self._job.staging, "trail")
        then = partial(self._extracted, paths)
        known = self._known(str(paths[0]))
        film = self._intake.frame_every, known, max(LEG_FRAMES, len(known) // 2)
        self._pool.start(tasks.extract, files, *film, self._vocabulary, trail, then=then)

    def _known(self, name: str) -> set[Known]:
        return known_among(self._intake.stored.get(name, ()), self._intake.known) | self._legs.get(name, set())

    def _extracted(self, paths: Sequence[Location], parcel: Parcel) -> None:
        if parcel.fatal:
            self._pictures.extendleft(path for path in paths if path != parcel.fatal)
            self._blame(parcel.fatal)
            return
        for path, look in parcel.unseen.items():
            if look_at(path) == look:
                raise unfit({parcel.worker: unseen(path)})
            parcel.skipped.append(Skipped(str(path), CHANGED))
        for skipped in parcel.skipped:
            self._skip(skipped)
        self._done += len(paths) - len(parcel.compound) - bool(parcel.leg)
        self._singles += parcel.compound
        self._intake.committer.progress(Progress("indexing", self._done, self._total))
        if parcel.is_encoded:
            self._encoded(paths[0], parcel)
        elif self._vocabulary.provisional:
            self._learn_from(parcel)
            self._go_on(paths[0], parcel)
        elif parcel.names or parcel.leg:
            then = partial(self._encoded, paths[0], spent=parcel.segments)
            self._pool.start(tasks.encode, parcel, self._vocabulary, then=then, priority=1)

    def _go_on(self, path: Location, parcel: Parcel) -> None:
        if parcel.leg:
            self._legs.setdefault(str(path), set()).update(parcel.leg)
            self._singles.appendleft(path)

    def _skip(self, skipped: Skipped) -> None:
        """A film that fails takes its earlier legs with it."""
        if self._legs.pop(skipped.path, None):
            self._commit_arrived()
            self._intake.take(skipped.path, skipped)
            self._commit_arrived()
        else:
            self._intake.skip(skipped)

    def _blame(self, path: Location) -> None:
        self._strikes[path] += 1
        if self._strikes[path] <= _STRIKES:
            (self._singles if self._strikes[path] < _STRIKES else self._suspects).append(path)
        else:
            self._skip(Skipped(str(path), "it crashes or hangs the worker that reads it"))
            self._done += 1

    def _learn_from(self, parcel: Parcel) -> None:
        """Its pictures take the way of a local build's."""
        files: dict[str, list[Record]] = {}
        for record in tasks.snapshot_of(self._job, self._job.staging, segments=tuple(parcel.segments)).records():
            files.setdefault(str(record.entry.file), []).append(record)
        self._discard(parcel.segments)
        for name, records in files.items():
            for record in records[:-1]:
                self._intake.take(name, record)
            ids = parcel.earlier | {record.entry.id for record in records}
            self._intake.take(name, records[-1] if parcel.leg else Ended(records[-1], ids))
            if not parcel.leg and name in self._sizes_to_come:
                self._parts_read += len(ids)
                self._bytes_read += self._sizes_to_come.pop(name)

    def _to_come(self) -> int:
        """The pictures inside other files are estimated from the bytes, once there is such a file to go by."""
        if not self._intake.batch:
            return 0
        inside = sum(self._sizes_to_come.values()) * self._parts_read // max(1, self._bytes_read)
        return self._total - self._done + inside

    def _encoded(self, path: Location, parcel: Parcel, spent: Sequence[SegmentFiles] = ()) -> None:
        self._discard(spent)
        self._arrived += parcel.segments
        for name in parcel.names:
            self._intake.finish(name, parcel.earlier)
        if parcel.leg:
            self._intake.stale += [picture_id for picture_id, *_ in parcel.leg]
            self._of_legs |= {files.arrays.name for files in parcel.segments}
        self._go_on(path, parcel)

    def _discard(self, staged: Iterable[SegmentFiles]) -> None:
        with explained(f"write the index {self._writer.folder}"):
            for file in (file for segment in staged for file in segment.files()):
                (self._job.staging / file.name).unlink()

    def _commit_arrived(self) -> None:
        self._writer.adopt(
            self._job.staging,
            self._arrived,
            self._intake.stale,
            self._merged,
            check=lambda snapshot: list(same_columns(self._intake.committer.pipeline, snapshot, ())),
        )
        self._mergeable |= {files.arrays.name for files in self._arrived} - self._of_legs
        self._arrived, self._intake.stale, self._merged = [], [], set()
        if self._done < self._total:
            self._start_merges(merges_midway(p for p in self._parts() if p.files.arrays.name in self._mergeable))

    def _parts(self) -> list[SizedSegment]:
        snapshot = self._writer.snapshot
        return list(map(SizedSegment, snapshot.manifest.segments, map(len, snapshot.segments)))

    def _start_merges(self, groups: Iterable[list[SizedSegment]]) -> None:
        for group in groups:
            names = {part.files.arrays.name for part in group}
            self._mergeable -= names
            then = partial(self._replace, names)
            self._pool.start(tasks.merge, [part.files for part in group], then=then, priority=1)

    def _replace(self, names: set[str], parcel: Parcel) -> None:
        self._arrived += parcel.segments
        self._merged |= names
