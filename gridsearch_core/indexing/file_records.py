"""Files in, records out. Nothing here knows of an index."""

from collections.abc import Callable, Container, Iterable, Iterator, Set
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from ..base.arguments import FRAME_EVERY
from ..base.errors import PictureError
from ..base.results import Skipped, Span
from ..input.decoder import PictureSource, decoding
from ..input.locations import Location, digest_of, local_copy, stamp_of
from ..input.pictures import Picture, is_heavy
from ..pipeline.features import extracted_record
from ..pipeline.sources import NO_PICTURE, Piece
from ..pipeline.stages import Pipeline
from ..plugin import Reading, Source
from ..plugin.sources import Allowance
from ..store.entries import Entry, Stamp
from ..store.records import Record
from .workers import Workers

CHANGED = "it changed while it was being read"


class Ended(NamedTuple):
    """A file has been read to its end."""

    last: Record
    """It says how many pictures the file has, so only the commit that holds it makes the file whole."""
    ids: Set[str]


Outcome = Record | Ended | Skipped
"""A `Skipped` that names the file itself voids the records before it."""


def record_in(outcome: Record | Ended) -> Record:
    return outcome.last if isinstance(outcome, Ended) else outcome


@contextmanager
def _opened(location: Location) -> Iterator[tuple[Path, Stamp]]:
    """A local file and its stamp, which must still hold at the end. Raises PictureError."""
    with ExitStack() as stack:
        with decoding(str(location)):
            # Stamped first: a file that changes while it is read is read again by the next run.
            stamp, file = stamp_of(location), stack.enter_context(local_copy(location))
        yield file, stamp
        with decoding(str(location)):
            if stamp_of(location) != stamp:
                raise PictureError(str(location), CHANGED)


def _digest(file: Path, name: str) -> str:
    with decoding(name):
        return digest_of(file)


def _decoded(pipeline: Pipeline, workers: Workers, content: PictureSource) -> Picture:
    with workers.heavy_decoding if is_heavy(content) else nullcontext():
        return pipeline.sources.read(content, longest=pipeline.resolution.longest)


def read_single(
    pipeline: Pipeline, workers: Workers, location: Location, *, as_one: bool = False
) -> Ended | Skipped | None:
    """A file that is one picture. None if it needs `read_parts`, unless it is to be read `as_one`, by its first."""
    name = str(location)
    try:
        with _opened(location) as (file, stamp):
            if not as_one and pipeline.sources.of(file, name):
                return None
            picture, digest = _decoded(pipeline, workers, file), _digest(file, name)
    except PictureError as error:
        return Skipped(name, error.reason)
    return Ended(extracted_record(pipeline, Entry(name, picture.size, digest, stamp), picture), {name})


Known = tuple[str, str | None, Stamp | None, Span | None]
"""The id, digest, stamp and span of a picture that need not be extracted again."""


def as_known(entry: Entry) -> Known:
    return entry.id, entry.digest, entry.stamp, entry.span


def known_among(entries: Iterable[Entry], known: Container[object]) -> set[Known]:
    return {one for one in map(as_known, entries) if one in known}


@dataclass(frozen=True)
class Wanted:
    """One file for `read_parts`."""

    location: Location
    frame_every: float = FRAME_EVERY
    progress: Callable[[str, float, float], object] = lambda unit, done, total: None
    known: Set[Known] = frozenset()
    places: Set[str] | None = None
    """Of the only pictures to read."""


_Job = Callable[[], Record | Skipped | str]
"""It gives just the id of a picture that is known."""


def read_parts(pipeline: Pipeline, workers: Workers, files: Iterable[Wanted]) -> Iterator[tuple[str, Outcome]]:
    """Each file's name with its outcomes in order. Files are unpacked on this thread, and extracted on all."""
    jobs = ((str(file.location), job) for file in files for job in _jobs(pipeline, workers, file))
    results = workers.map(lambda named: (named[0], named[1]()), jobs, bulky=True)
    for name, own in groupby(results, lambda result: result[0]):
        held, ids = None, set()
        for _, result in own:
            if isinstance(result, Skipped):
                yield name, result
                if result.path == name:
                    break
            elif (picture_id := result if isinstance(result, str) else result.entry.id) in ids:
                yield name, Skipped(f"{picture_id} (again)", "an earlier part of the file has the same name")
            else:
                ids.add(picture_id)
                if isinstance(result, Record) and held:
                    yield name, result
                elif isinstance(result, Record):
                    held = result
        else:
            if held is None:
                yield name, Skipped(name, NO_PICTURE)
            else:
                yield name, Ended(replace(held, entry=replace(held.entry, parts=len(ids))), ids)


def _first_run(known: Iterable[Known]) -> tuple[Span | None, list[str]]:
    """The earliest frames that follow one another with no gap, but for the last: their span, and their ids."""
    frames = sorted((span, picture_id) for picture_id, _, _, span in known if span)
    run = [pair[0] for pair in takewhile(lambda pair: pair[0][0][1] == pair[1][0][0], pairwise(frames))]
    return (run[0][0][0], run[-1][0][1]) if run else None, [picture_id for _, picture_id in run]


def _jobs(pipeline: Pipeline, workers: Workers, wanted: Wanted) -> Iterator[_Job]:
    name, count = str(wanted.location), 0
    last_end: float | None = None

    def extracted(entry: Entry, content: bytes | Picture) -> Record | Skipped:
        try:
            picture = content if isinstance(content, Picture) else _decoded(pipeline, workers, content)
        except PictureError as error:
            return Skipped(entry.id, error.reason)
        return extracted_record(pipeline, replace(entry, size=picture.size), picture)

    def job_for(piece: Piece, entry: Entry) -> _Job:
        if as_known(entry) in wanted.known:
            return lambda: entry.id
        if isinstance(piece.content, bytes):
            return partial(extracted, entry, piece.content)
        try:
            return partial(extracted, entry, _decoded(pipeline, workers, piece.content))
        except PictureError as error:
            return partial(Skipped, entry.id, error.reason)

    try:
        with _opened(wanted.location) as (file, stamp):
            progress = partial(wanted.progress, (pipeline.sources.of(file, name) or Source).unit)
            digest = _digest(file, name) if wanted.known else ""
            stored, passable = _first_run(one for one in wanted.known if one[1:3] == (digest, stamp))
            reading = Reading(Allowance(stamp[0]), wanted.frame_every, progress=progress, stored=stored)
            for piece in pipeline.sources.pieces(file, name, reading, wanted.places):
                count += 1
                # The first frame comes in any case, so the second shows whether the source has left any out.
                span = piece.span if isinstance(piece, Piece) else None
                if count == 2 and span and (last_end, span[0]) == stored:
                    yield from (partial(str, picture_id) for picture_id in passable)
                last_end = span[1] if span else None
                if isinstance(piece, Skipped):
                    yield partial(Skipped, piece.path, piece.reason)
                else:
                    digest = digest or _digest(file, name)  # not earlier, so that a broken file is refused quickly
                    entry = Entry(name + piece.place, (0, 0), digest, stamp, {}, piece.span, piece.place, 0)
                    yield job_for(piece, replace(entry, taken=piece.taken))
        if not count:
            raise PictureError(name, NO_PICTURE)
    except PictureError as error:
        yield partial(Skipped, name, error.reason)
