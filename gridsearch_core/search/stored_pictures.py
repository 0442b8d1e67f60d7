"""Finding a picture of the index by name, and reading its pixels again."""

import os
from abc import abstractmethod
from dataclasses import replace
from typing import Any

from ..base.errors import InputError, PictureError
from ..base.results import Box, Stored
from ..input.pictures import Picture, checked_box, read_picture
from ..input.video import read_frame
from ..store.records import PREVIEW
from ..store.segment import Segment
from ..store.segment_reader import SegmentReader
from ..store.view import View


class FarSegment(SegmentReader):
    """A segment on another machine, which has the pictures' files and so reads them itself."""

    @abstractmethod
    def picture(self, number: int, longest: tuple[int, int], box: Box | None = None, margin: float = 0) -> Picture: ...


def _spellings(name: object) -> list[str]:
    """An id, or else a path to the file."""
    if not isinstance(name, str | os.PathLike):
        return []
    return [os.fspath(name)] + ([] if "\0" in os.fspath(name) else [os.path.realpath(name)])


def find(snapshot: View[SegmentReader], name: object) -> list[int]:
    """One picture, all frames of a video, or none."""
    if isinstance(name, Stored):
        return [] if (picture := snapshot.find(name.id)) is None else [picture]
    if isinstance(name, str) and (picture := snapshot.find(name)) is not None:
        return [picture]  # without a look at the disk
    for spelling in _spellings(name):
        if found := [picture] if (picture := snapshot.find(spelling)) is not None else snapshot.frames(spelling):
            return found
    return []


def require(snapshot: View[SegmentReader], name: object) -> list[int]:
    if not (pictures := find(snapshot, name)):
        name = name.id if isinstance(name, Stored) else name
        raise InputError(f"There is no picture '{name}' in the index {snapshot.name}.")
    return pictures


def read_stored(segment: SegmentReader, number: int, *, box: Box | None = None, **options: Any) -> Picture:
    """As `read_picture`, from the picture's file or else its stored preview."""
    if isinstance(segment, FarSegment):
        return segment.picture(number, box=box, **options)
    assert isinstance(segment, Segment)
    entry = segment.entries[number]
    if entry.file:
        source = read_frame(entry.file, entry.span[0]) if entry.span else entry.file
        return read_picture(source, box=box, name=entry.id, **options)
    if PREVIEW not in segment.blob_names(number):
        raise PictureError(entry.id, "the index holds no copy of it")
    preview = read_picture(segment.blob(number, PREVIEW)).pixels
    zoom = max(preview.shape[:2]) / max(entry.size)
    if box is not None:
        x0, y0, x1, y1 = (edge * zoom for edge in checked_box(box, *entry.size))
        x0, y0 = min(x0, preview.shape[1] - 1), min(y0, preview.shape[0] - 1)
        box = x0, y0, max(x1, x0 + 1.001), max(y1, y0 + 1.001)
    picture = read_picture(preview, box=box, name=entry.id, **options)
    origin = picture.origin[0] / zoom, picture.origin[1] / zoom
    return replace(picture, size=entry.size, scale=picture.scale * zoom, origin=origin)
