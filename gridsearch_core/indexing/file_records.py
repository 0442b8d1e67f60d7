"""One file in, records out. Nothing here knows of an index."""

import hashlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ..base.errors import PictureError
from ..base.results import Skipped
from ..input.frame_samples import Watcher, kept_frames
from ..input.pictures import Picture, is_heavy, read_picture
from ..input.video import open_video
from ..pipeline.features import extracted_record
from ..pipeline.stages import Pipeline
from ..store.records import Entry, Record, frame_id
from .workers import Workers

CHANGED = "it changed while it was being read"


def stamp_of(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PictureError(str(path), (error.strerror or str(error)).lower()) from error


def read_file(pipeline: Pipeline, workers: Workers, path: Path) -> Record | Skipped:
    """A picture."""
    try:
        with _explained(path):
            # Stamped first: a file that changes while it is read is read again by the next run.
            stamp = stamp_of(path)
            with workers.heavy_decoding if is_heavy(path) else nullcontext():
                picture = read_picture(path, longest=pipeline.size)
            digest = digest_of(path)
            if stamp_of(path) != stamp:
                return Skipped(str(path), CHANGED)
    except PictureError as error:
        return Skipped(str(path), error.reason)
    return extracted_record(pipeline, Entry(str(path), picture.size, digest, stamp), picture)


def read_video(
    pipeline: Pipeline, workers: Workers, path: Path, every: float, watch: Watcher, known: Container[object] = ()
) -> Iterator[Record | Entry | Skipped]:
    """The kept frames in order, decoded on this thread and extracted on all. A `Skipped` voids those before it.

    A frame whose digest, stamp and span are `known` is not extracted, and comes as its entry alone.
    """
    failure: list[Skipped] = []

    def frames() -> Iterator[tuple[Entry, Picture]]:
        try:
            with _explained(path), open_video(str(path)):  # refuses a broken file before all of it is hashed
                stamp, digest = stamp_of(path), digest_of(path)
            for span, pixels in kept_frames(str(path), every, watch):
                # Shrunk here, because many frames wait for a thread.
                picture = read_picture(pixels, longest=pipeline.size)
                yield Entry(frame_id(str(path), span[0]), picture.size, digest, stamp, span=span), picture
            with _explained(path):
                if stamp_of(path) != stamp:
                    raise PictureError(str(path), CHANGED)
        except PictureError as error:
            failure.append(Skipped(str(path), error.reason))

    def extracted(frame: tuple[Entry, Picture]) -> Record | Entry:
        entry = frame[0]
        return entry if (entry.digest, entry.stamp, entry.span) in known else extracted_record(pipeline, *frame)

    yield from workers.map(extracted, frames())
    yield from failure


def frames_again(pipeline: Pipeline, path: Path, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Picture]]:
    """The pixels of stored frames, which must be in order of time. Raises PictureError."""
    with _explained(path), open_video(str(path)) as video:
        digest = digest_of(path)
        for entry in entries:
            if entry.digest != digest or not entry.span:
                raise PictureError(str(path), "it has changed since it was indexed")
            yield entry, read_picture(video.pixels_at(entry.span[0]), longest=pipeline.size)
