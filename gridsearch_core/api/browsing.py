"""What a page needs to show an index: pictures by the names that people see, and the files of videos."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..base.errors import InputError
from ..base.results import Listing, PictureInfo, Stored
from ..input.conditions import Where
from ..input.locations import is_url
from ..search import holdings
from ..search.changed_files import has_changed
from ..search.filters import filter_of
from ..search.members import Members
from ..search.names import check_available
from ..search.questions import Selection
from ..store.entries import Entry, keys_of
from .reader import Reader


def browse(
    index: Reader, start: int, count: int, *, containing: str, name: str, video: str, where: Where | None
) -> Listing:
    """As `pictures`. `name` is a part of the name without its folders, and `video` keeps only that video's frames."""
    selection = Selection(filter_of(where), containing, name, video)
    return index._reading(lambda members: holdings.listing(members, selection, start, count, index._name))


def picture_by_id(index: Reader, picture_id: str) -> PictureInfo:
    """As `picture`, but it knows its content, as a hit does."""
    return index._stored(Stored(picture_id)).info(index._name)


def pictures_by_id(index: Reader, ids: Iterable[str]) -> dict[str, PictureInfo]:
    """Those that the index has."""
    wanted = set(ids)

    def read(members: Members) -> dict[str, PictureInfo]:
        found = holdings.infos_by_id(members, wanted, index._name)
        check_available(members.missing, sorted(wanted - found.keys()))
        return found

    return index._reading(read)


def open_video(index: Reader, video: str) -> BinaryIO:
    """Only a file on this machine that is itself a video of the index, and still is what was indexed."""
    members, key = index._members(), keys_of([video])
    for snapshot in (searcher.snapshot for searcher in members.at_hand()):
        for first, segment in zip(snapshot.firsts.tolist(), snapshot.segments, strict=False):
            numbers = segment.entries.with_keys("holder", key).astype(np.int64)
            for number in numbers[snapshot.alive[first + numbers]][:1].tolist():
                entry = segment.entries[number]
                if entry.video == entry.file == video and not is_url(video):
                    return _open_unchanged(entry, Path(video))
    if not holdings.infos_by_id(members, [video], index._name):
        check_available(members.missing, [video])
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
