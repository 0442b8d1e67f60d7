"""What workers do. Each attempt writes files of new names in the staging folder, so none can harm another's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import get_worker

from ..base.places import places_in
from ..base.results import Skipped
from ..indexing.absences import Labelling
from ..indexing.file_records import Ended, Known, Wanted, as_known, read_parts, read_single, record_in
from ..indexing.intake import BATCH_PICTURES
from ..indexing.workers import Workers
from ..input.locations import Location
from ..pipeline.contracts import same_columns
from ..pipeline.features import encoded_record
from ..store.files import explained
from ..store.manifest import SegmentFiles, Vocabulary
from ..store.records import Record
from ..store.snapshot import Snapshot
from ..store.trained import models_of
from ..store.writer import write_segments
from .job import Job, Look, UnfitError, look_at
from .watchdog import Watchdog
from .worker_checks import unfit


@dataclass
class Parcel:
    """What a task hands back."""

    worker: str
    segments: list[SegmentFiles] = field(default_factory=list)
    is_encoded: bool = True
    """If not, its pictures have descriptors and no words."""
    names: list[str] = field(default_factory=list)
    """The files that the segments hold, each of them whole."""
    earlier: set[str] = field(default_factory=set)
    """The ids of those pictures of theirs that were extracted before, and so are not in the segments."""
    leg: set[Known] = field(default_factory=set)
    """The frames that the segments hold of a film that is not yet read to its end."""
    skipped: list[Skipped] = field(default_factory=list)
    unseen: dict[Location, Look] = field(default_factory=dict)
    """The files that did not look as the driver said, with what it said."""
    compound: list[Location] = field(default_factory=list)
    """The files that turned out to hold several pictures, and need a task each."""
    fatal: Location | None = None
    """The file that an earlier attempt was reading when its worker died. This attempt has done nothing."""


def snapshot_of(job: Job, folder: Path, **parts: Any) -> Snapshot:
    """Of some segments, or of a vocabulary."""
    return Snapshot(folder, job.manifest.model_copy(update=parts).to_bytes(), None)


@lru_cache(maxsize=1)
def _trained(job: Job, vocabulary: Vocabulary) -> Snapshot:
    return snapshot_of(job, job.staging.parent, vocabulary=vocabulary)


@lru_cache(maxsize=1)
def _threads() -> Workers:
    return Workers(get_worker().state.nthreads)


def _encoded(job: Job, vocabulary: Vocabulary, records: Iterable[Record]) -> Iterator[Record]:
    pipeline, models = job.pipeline(), models_of(_trained(job, vocabulary))
    for record in records:
        record = encoded_record(pipeline, record, models)
        yield record if pipeline.keep_descriptors else record.without_descriptors()


def _stored(job: Job, watchdog: Watchdog, folder: Path, segments: Sequence[SegmentFiles]) -> Iterator[Record]:
    watchdog.allow_for(sum(file.size for segment in segments for file in segment.files()))
    for record in snapshot_of(job, folder, segments=tuple(segments)).records():
        watchdog.step()
        yield record


def _write(job: Job, records: Iterable[Record]) -> list[SegmentFiles]:
    return list(write_segments(job.staging, same_columns(job.pipeline(), snapshot_of(job, job.staging), records)))


def perform(task: Callable[..., None], job: Job, *arguments: object) -> Parcel:
    parcel = Parcel(get_worker().address)
    with Watchdog(job.hung_seconds) as watchdog:
        try:
            job.pipeline()
        except UnfitError as error:
            raise unfit({parcel.worker: str(error)}) from None
        with explained(f"write the index {job.staging.parent} from the worker {parcel.worker}"):
            task(job, parcel, watchdog, *arguments)
    return parcel


def extract(
    job: Job,
    parcel: Parcel,
    watchdog: Watchdog,
    files: Mapping[Location, tuple[Look, Labelling]],
    frame_every: float,
    known: Set[Known],
    most_frames: int,
    vocabulary: Vocabulary,
    trail: Path,
) -> None:
    """Some single pictures, or one file of any kind; of a film, the next `most_frames` that are not `known`.

    The file `trail` outlives a crash, and tells what was read.
    """
    paths, pipeline = list(files), job.pipeline()
    if trail.exists():
        parcel.fatal = paths[max(0, trail.stat().st_size - 1)]
        return

    def read() -> Iterator[Record]:
        frames: set[Known] = set()
        own: set[str] = set()
        for number, (path, (look, labelling)) in enumerate(files.items(), 1):
            watchdog.allow_for(look[0] if look else 0)
            trail.write_bytes(b"." * number)
            if look_at(path) != look:
                parcel.unseen[path] = look
                continue
            single = read_single(pipeline, _threads(), path) if len(paths) > 1 else None
            parts = read_parts(pipeline, _threads(), [Wanted(path, frame_every, watchdog.step, known)])
            if single is None and len(paths) > 1:
                parcel.compound.append(path)
                continue
            for outcome in [single] if single else (outcome for _, outcome in parts):
                watchdog.step()
                if isinstance(outcome, Skipped):
                    parcel.skipped.append(outcome)
                    continue
                record = record_in(outcome)
                parcel.names += [str(path)] * isinstance(outcome, Ended)
                yield replace(record, entry=labelling.of(record.entry))
                own.add(record.entry.id)
                if isinstance(outcome, Ended):
                    parcel.earlier |= set(outcome.ids) - own
                elif record.entry.span and len(places_in(record.entry.place)) == 1:
                    frames.add(as_known(record.entry))
                    if len(frames) == most_frames:
                        parcel.leg = frames
                        return

    parcel.is_encoded = not vocabulary.provisional
    records = _encoded(job, vocabulary, read()) if parcel.is_encoded else read()
    while batch := list(islice(records, BATCH_PICTURES)):
        parcel.segments += _write(job, batch)
    if not (parcel.names or parcel.leg):  # a file that broke off
        parcel.segments = []
    trail.unlink()


def encode(job: Job, parcel: Parcel, watchdog: Watchdog, extracted: Parcel, vocabulary: Vocabulary) -> None:
    """For pictures that were extracted before the vocabulary settled."""
    parcel.names, parcel.earlier, parcel.leg = extracted.names, extracted.earlier, extracted.leg
    records = _stored(job, watchdog, job.staging, extracted.segments)
    parcel.segments = _write(job, _encoded(job, vocabulary, records))


def merge(job: Job, parcel: Parcel, watchdog: Watchdog, committed: Sequence[SegmentFiles]) -> None:
    parcel.segments = _write(job, _stored(job, watchdog, job.staging.parent, committed))
