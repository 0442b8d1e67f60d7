"""The pictures that a detector is given, as records: those of files and folders, and those in memory."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..base.errors import InputError, PictureError
from ..base.results import Progress, ProgressCallback, Skipped
from ..indexing.file_records import Ended, Outcome, Wanted, read_parts, read_single
from ..indexing.workers import Workers
from ..input.decoder import PictureSource
from ..input.locations import Location, is_url
from ..pipeline.features import extracted_record
from ..pipeline.stages import Pipeline
from ..store.entries import Entry
from ..store.records import PIXELS, Record


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def in_memory(pipeline: Pipeline, name: str, source: PictureSource) -> Record | Skipped:
    if isinstance(source, tuple):
        raise InputError("A detector looks at whole pictures, and takes no (picture, box) pair.")
    try:
        picture = pipeline.sources.read(source, longest=pipeline.resolution.longest, name=name)
    except PictureError as error:
        return Skipped(name, error.reason)
    return extracted_record(pipeline, Entry(name, picture.size), picture)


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


def without_features(record: Record) -> Record:
    """What it takes to show the picture later. One that has a local file is read from that again."""
    keeps_pixels = record.entry.file is None or is_url(record.entry.file)
    return replace(record, columns={}, blobs={PIXELS: record.blobs[PIXELS]} if keeps_pixels else {})
