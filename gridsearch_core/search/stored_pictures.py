"""Reading the pixels of a picture of the index again."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..base.arrays import Array
from ..base.errors import PictureError
from ..base.results import Box, Skipped
from ..input.locations import is_url, size_of, stamp_of
from ..input.pictures import Longest, Picture, checked_box, read_picture, scale_for
from ..pipeline.resolution import USUAL_SIDE
from ..pipeline.sources import Sources
from ..plugin import Crop, Reading
from ..plugin.sources import Allowance
from ..store.entries import Entry
from ..store.in_memory import Excerpt
from ..store.pixel_tiles import decode_tiles, encode_tiles, stored_side
from ..store.records import PIXELS, PREVIEW
from ..store.segment import ArraySegment, Segment
from .changed_files import has_changed


def content_of(segment: ArraySegment, number: int) -> str:
    """Tells a picture from any other that has had its id. Nothing is read or hashed for it."""
    if digest := segment.entries[number].digest:
        return digest
    if isinstance(segment, Excerpt):
        return content_of(segment.whole, int(segment.numbers[number]))
    assert isinstance(segment, Segment)
    checksums = segment.blob_checksums(number)
    return str(checksums.get(PIXELS) or checksums.get(PREVIEW))


def read_stored(
    sources: Sources, segment: ArraySegment, number: int, longest: Longest, box: Box | None = None, margin: float = 0
) -> Picture:
    """As `read_picture`. A picture that is a local file is read from that, and any other from the index's copy, unless
    that is too coarse and a local file has more. A file that has changed is never read."""
    entry = segment.entries[number]
    x0, y0, x1, y1 = (0, 0, *entry.size) if box is None else checked_box(box, *entry.size)
    scale = scale_for(x1 - x0, y1 - y0, longest)
    tiles = _tiles(segment, number)
    if entry.file and not is_url(entry.file):
        if tiles is None:
            if has_changed(entry):
                raise PictureError(entry.id, "its file has changed since it was indexed")
            return _from_file(sources, entry, longest=longest, box=box, margin=margin)
        # A frame is quick to reach, whereas a member may lie at the end of a compressed archive.
        wanted = min(1, scale) * max(entry.size) + bool(entry.span)
        if (not entry.place or stored_side(tiles) < wanted) and not has_changed(entry):
            with suppress(PictureError):
                return _from_file(sources, entry, longest=longest, box=box, margin=margin)
    if tiles is None:
        raise PictureError(entry.id, "the index holds no copy of it")
    copy, _ = decode_tiles(tiles, (0, 0, 1, 1), scale * max(entry.size))
    zoom = max(copy.shape[:2]) / max(entry.size)
    left, top = min(x0 * zoom, copy.shape[1] - 1), min(y0 * zoom, copy.shape[0] - 1)
    inner = None if box is None else (left, top, max(x1 * zoom, left + 1.001), max(y1 * zoom, top + 1.001))
    picture = read_picture(copy, longest=round(scale * max(x1 - x0, y1 - y0)), box=inner, margin=margin, name=entry.id)
    origin = picture.origin[0] / zoom, picture.origin[1] / zoom
    return replace(picture, size=entry.size, scale=picture.scale * zoom, origin=origin)


def read_crops(
    sources: Sources, segment: ArraySegment, numbers: Array, boxes: Array, longest: int, grey: bool
) -> list[Crop | None]:
    """`Collection.crops` for one segment."""
    if isinstance(segment, Excerpt):
        return read_crops(sources, segment.whole, segment.numbers[numbers], boxes, longest, grey)
    tiles_of = lru_cache(1)(lambda number: _tiles(segment, number) or _tiles_from_file(sources, segment, number))

    def crop(number: int, box: Box) -> Crop | None:
        if (tiles := tiles_of(number)) is None:
            return None
        (x0, y0, x1, y1), (width, height) = box, segment.working_sizes[number].tolist()
        side = longest * max(width, height) / max(x1 - x0, y1 - y0, 1)
        pixels, (x0, y0, x1, y1) = decode_tiles(tiles, (x0 / width, y0 / height, x1 / width, y1 / height), side, grey)
        return Crop(pixels, (x0 * width, y0 * height, x1 * width, y1 * height))

    return list(map(crop, numbers.tolist(), boxes.tolist()))


def _tiles(segment: ArraySegment, number: int) -> bytes | None:
    if PIXELS in (names := segment.blob_names(number)):
        return segment.blob(number, PIXELS)
    return encode_tiles(read_picture(segment.blob(number, PREVIEW)).pixels, USUAL_SIDE) if PREVIEW in names else None


def _tiles_from_file(sources: Sources, segment: ArraySegment, number: int) -> bytes | None:
    """For a picture that was added in format 1, if its file is as it was then."""
    entry, side = segment.entries[number], int(segment.working_sizes[number].max())
    with suppress(PictureError, OSError):
        if entry.file and entry.stamp and stamp_of(Path(entry.file))[:2] == entry.stamp[:2]:
            return encode_tiles(_from_file(sources, entry, longest=(1, side)).pixels, side)
    return None


def _from_file(sources: Sources, entry: Entry, **options: Any) -> Picture:
    file = Path(entry.holder)
    if not entry.place:
        return sources.read(file, name=entry.id, **options)
    with closing(sources.pieces(file, entry.holder, Reading(Allowance(size_of(file))), {entry.place})) as pieces:
        for piece in pieces:
            if isinstance(piece, Skipped):
                raise PictureError(entry.id, piece.reason)
            return read_picture(piece.content, name=entry.id, **options)
    raise PictureError(entry.id, "it is no longer in its file")
