"""The picture that a hit was found in, at any later time. A hit holds only its index's name and a checksum."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..base.errors import GridSearchError, PictureError
from ..base.results import Detection, Hit, provenance_of
from ..input.locations import digest_of
from ..input.pictures import Picture
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from ..search.stored_pictures import content_of, read_stored
from ..store.segment_reader import SegmentReader
from ..store.snapshot import Snapshot
from ..store.view import View
from .index import Index
from .pictures import read_picture
from .reader import open_readers


class HitPictures:
    """For one drawing. An index that it has to open is let go with it."""

    def __init__(self) -> None:
        self._views: dict[str, tuple[Sources, View[SegmentReader]] | None] = {}

    def read(self, hit: Hit, longest: int) -> Picture:
        """From the index, or else the file. Raises PictureError unless one has the very picture that was searched."""
        if isinstance(hit, Detection) and hit._picture:
            return cast(Picture, hit._picture(longest, None))
        if (provenance := provenance_of(hit)) is None:
            raise PictureError(hit.id, "this hit did not come straight from a search")
        name, content = provenance
        if name not in self._views:
            self._views[name] = next(_views(name), None)
        if opened := self._views[name]:
            sources, view = opened
            with suppress(GridSearchError):
                if (picture := view.find(hit.id)) is not None and content_of(*view.locate(picture)) == content:
                    return read_stored(sources, *view.locate(picture), longest=(1, longest))
        with suppress(GridSearchError, OSError):
            if hit.file == hit.id and os.path.isfile(hit.id) and digest_of(Path(hit.id)) == content:  # noqa: PTH113
                return read_picture(hit.id, longest=(1, longest))
        if opened and opened[1].missing and opened[1].find(hit.id) is None:
            raise PictureError(hit.id, "it is unavailable while a shard does not answer")
        raise PictureError(hit.id, "it has been replaced or removed" if opened else "its index cannot be reached")


def _views(name: str) -> Iterator[tuple[Sources, View[SegmentReader]]]:
    for reader in open_readers(name):
        with suppress(GridSearchError):
            yield reader._pipeline.sources, reader._latest().snapshot
    with suppress(GridSearchError, OSError):
        if Index.exists(name):
            yield Sources(Registry(())), Snapshot.latest(Path(name))
