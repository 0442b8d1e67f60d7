"""What a page needs to show an index: pictures by the names that people see, and the files of videos."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..base.errors import InputError
from ..base.results import Listing, PictureInfo, note_provenance
from ..input.conditions import Where
from ..input.locations import is_url
from ..search.catalogue import picture_info
from ..search.changed_files import has_changed
from ..search.filters import allowed_by
from ..search.names import check_available
from ..search.stored_pictures import content_of
from ..store.entries import Entry, keys_of
from ..store.segment import Segment
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .reader import Reader


def browse(
    index: Reader[Any], start: int, count: int, *, containing: str, name: str, video: str, where: Where | None
) -> Listing:
    """As `pictures`. `name` is a part of the name without its folders, and `video` keeps only that video's frames."""
    searcher = index._latest()
    snapshot, catalogue = searcher.snapshot, searcher.catalogue
    allowed = allowed_by(where, snapshot) & catalogue.containing(containing) & catalogue.named(name)
    if video:
        allowed &= catalogue.frames_of(video)
    chosen = catalogue.in_order(allowed)
    shown = chosen[start : start + count]
    return Listing([_info(snapshot, *pair) for pair in zip(shown, snapshot.read(shown), strict=True)], len(chosen))


def pictures_by_id(index: Reader[Any], ids: Iterable[str]) -> dict[str, PictureInfo]:
    """Those that the index has."""
    snapshot, wanted = index._latest().snapshot, set(ids)
    found = {entry.id: _info(snapshot, picture, entry) for picture, entry in snapshot.find_all(wanted).items()}
    check_available(snapshot, sorted(wanted - found.keys()))
    return found


def _info(snapshot: View[SegmentReader], picture: int, entry: Entry) -> PictureInfo:
    info = picture_info(entry)
    note_provenance(info, snapshot.name, entry.digest or content_of(*snapshot.locate(int(picture))))
    return info


def open_video(index: Reader[Any], video: str) -> BinaryIO:
    """Only a file on this machine that is itself a video of the index, and still is what was indexed."""
    snapshot, key = index._latest().snapshot, keys_of([video])
    for first, segment in zip(snapshot.firsts.tolist(), snapshot.segments, strict=False):
        numbers = segment.entries.with_keys("holder", key).astype(np.int64)
        for number in numbers[snapshot.alive[first + numbers]][:1].tolist():
            entry = segment.entries[number]
            if isinstance(segment, Segment) and entry.video == entry.file == video and not is_url(video):
                return _open_unchanged(entry, Path(video))
    raise InputError(f"The index has no video '{video}' that is a file of its own on this machine.")


def _open_unchanged(entry: Entry, path: Path) -> BinaryIO:
    try:
        checked = path.lstat()
        # An id has no link in it, so one that is there now leads to something else.
        if os.path.realpath(path) == str(path) and not has_changed(entry):
            file = path.open("rb")
            # The path may have been swapped since it was checked.
            if os.path.samestat(checked, os.fstat(file.fileno())) and (checked.st_size,) == (entry.stamp or ())[:1]:
                return file
            file.close()
    except (OSError, ValueError):
        raise InputError(f"The video '{path}' has gone, or cannot be read.") from None
    raise InputError(f"The video '{path}' has changed since it was indexed.")
