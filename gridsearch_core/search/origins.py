"""Which pictures of the index an example was taken from."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..base.results import Box
from ..input.decoder import PictureSource
from ..input.locations import digest_of, digest_of_bytes
from ..store.entries import Entry
from ..store.view import View


@dataclass(frozen=True)
class Origin:
    """It names no picture by number, so it holds in any snapshot."""

    box: Box | None
    stored: str | None = None
    """An id."""
    digest: str | None = None
    path: str | None = None
    place: str | None = None
    """In its file. None for the picture that the file opens with."""

    def pictures(self, snapshot: View) -> Iterator[tuple[int, bool]]:
        """Each picture with the example's content, and whether it is the one that was named rather than a copy."""
        if (named := None if self.stored is None else snapshot.find(self.stored)) is not None:
            yield named, True
        if (digest := self.digest) is None:
            return
        for picture, entry in snapshot.chosen(lambda entries: entries.with_digests([digest])):
            is_same_part = _opens_its_file(entry) if self.place is None else entry.place == self.place
            if entry.digest == digest and is_same_part and picture != named:
                yield picture, entry.holder == self.path


def origin_of(source: PictureSource | Entry, box: Box | None) -> Origin:
    """A file goes by its content, since one that has changed is no longer the picture that was indexed."""
    if isinstance(source, Entry):
        return Origin(box, stored=source.id, digest=source.digest, place=source.place)
    if isinstance(source, bytes | bytearray | memoryview):
        return Origin(box, digest=digest_of_bytes(source))
    if isinstance(source, str | os.PathLike):
        with suppress(OSError):  # it has gone since it was read
            return Origin(box, digest=digest_of(Path(source)), path=os.path.realpath(source))
    return Origin(box)


def _opens_its_file(entry: Entry) -> bool:
    """Only the first page or frame of a file is read as a query."""
    where = entry.whereabouts()
    return not entry.place or (where["member"] is None and (where["page"] == 1 or where["time"] == 0))
