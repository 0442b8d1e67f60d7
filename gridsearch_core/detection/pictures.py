"""The pictures that a detector is given, as records: those of files and folders, and those in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..base.errors import InputError, PictureError
from ..base.results import Box, Progress, ProgressCallback, Skipped
from ..indexing.file_records import Ended, Outcome, Wanted, read_parts, read_single
from ..indexing.workers import Workers
from ..input.decoder import PictureSource
from ..input.locations import Location, is_url
from ..input.working_pixels import Picture
from ..pipeline.features import extracted_record
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from ..pipeline.stages import Pipeline
from ..search.changed_files import has_changed
from ..search.stored_pictures import read_stored
from ..store.entries import Entry
from ..store.in_memory import MemorySegment
from ..store.records import PIXELS, Record

Job = Callable[[], Record | Skipped]


def in_memory(pipeline: Pipeline, name: str, source: PictureSource) -> Job:
    """The pixels are copied at once, since the caller may reuse its buffer for the next picture."""
    if isinstance(source, tuple):
        raise InputError("A detector looks at whole pictures, and takes no (picture, box) pair.")
    try:
        picture = pipeline.sources.read(source, longest=pipeline.resolution.longest, name=name)
    except PictureError as error:
        return partial(Skipped, name, error.reason)
    picture = replace(picture, pixels=picture.pixels.copy())
    return partial(extracted_record, pipeline, Entry(name, picture.size), picture)


def in_files(
    pipeline: Pipeline, workers: Workers, files: Sequence[Location], frame_every: float, progress: ProgressCallback
) -> Iterator[Record | Skipped]:
    """Single pictures first. A `Skipped` that names a file voids that file's records before it."""

    def plain(outcome: Outcome) -> Record | Skipped:
        return outcome.last if isinstance(outcome, Ended) else outcome

    def tell(number: int, unit: str, done: float, whole: float) -> None:
        stage = f"looking at {'video' if unit == 'second' else 'file'} {number} of {len(others)}, by the {unit}"
        progress(Progress(stage, int(done), math.ceil(whole)))

    others, outcomes = [], workers.map(partial(read_single, pipeline, workers), files, bulky=True)
    for done, (file, outcome) in enumerate(zip(files, outcomes, strict=True), 1):
        if outcome is None:
            others.append(file)
        else:
            yield plain(outcome)
        progress(Progress("looking", done, len(files)))
    wanted = (Wanted(file, frame_every, partial(tell, number)) for number, file in enumerate(others, 1))
    yield from (plain(outcome) for _, outcome in read_parts(pipeline, workers, wanted))


class Seen:
    """Shows a picture again later. One that has a local file is read from that, and any other from a copy."""

    def __init__(self, record: Record, sources: Sources) -> None:
        self._entry, self._working_size = record.entry, record.working_size
        self._tiles = record.blobs[PIXELS]() if record.entry.file is None or is_url(record.entry.file) else None
        self._sources: Sources | None = sources

    def __getstate__(self) -> dict[str, object]:
        """A plugin's classes may not be there to unpickle."""
        return vars(self) | {"_sources": None}

    def __call__(self, longest: int, box: Box | None = None) -> Picture:
        if self._tiles is None and has_changed(self._entry):
            raise PictureError(self._entry.id, "its file has changed since it was looked at")
        blobs = {} if self._tiles is None else {PIXELS: partial(bytes, self._tiles)}
        segment = MemorySegment([Record(self._entry, self._working_size, {}, blobs)])
        return read_stored(self._sources or Sources(Registry(())), segment, 0, (1, longest), box)
