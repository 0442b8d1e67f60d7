"""The picture that a hit was found in, at any later time. A hit holds only its index's name and a checksum."""

import os
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..base.errors import GridSearchError, PictureError, ShardError
from ..base.results import Detection, Hit, Stored, provenance_of
from ..input.locations import digest_of
from ..input.pictures import Picture
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from ..search.holdings import look_up
from ..search.members import Members
from ..search.names import check_available
from ..search.stored_pictures import content_of, read_stored
from ..store.snapshot import Snapshot
from .pictures import read_picture
from .reader import open_readers


class HitPictures:
    """For one drawing. An index that it has to open is let go with it."""

    def __init__(self) -> None:
        self._closed: dict[str, tuple[Sources, Snapshot]] = {}

    def read(self, hit: Hit, longest: int) -> Picture:
        """From the index, or else the file. Raises PictureError unless one has the very picture that was searched."""
        if isinstance(hit, Detection) and hit._picture:
            return cast(Picture, hit._picture(longest, None))
        if (provenance := provenance_of(hit)) is None:
            raise PictureError(hit.id, "this hit did not come straight from a search")
        name, content = provenance
        try:
            if picture := self._stored(name, hit.id, content, longest):
                return picture
            cause = "it has been replaced or removed"
        except (GridSearchError, OSError) as error:
            is_down = isinstance(error, ShardError)
            cause = "it is unavailable while a shard does not answer" if is_down else "its index cannot be reached"
        with suppress(GridSearchError, OSError):
            if hit.file == hit.id and os.path.isfile(hit.id) and digest_of(Path(hit.id)) == content:  # noqa: PTH113
                return read_picture(hit.id, longest=(1, longest))
        raise PictureError(hit.id, cause)

    def _stored(self, index: str, picture_id: str, content: str, longest: int) -> Picture | None:
        def read(members: Members) -> Picture | None:
            if (found := look_up(members, Stored(picture_id))) is None:
                check_available(members.missing, [picture_id])
            return found.read(members, (1, longest)) if found and found.content == content else None

        for reader in open_readers(index):
            return reader._reading(read)
        if index not in self._closed:  # without its pipeline, which may need plugins
            self._closed[index] = Sources(Registry(())), Snapshot.latest(Path(index))
        sources, view = self._closed[index]
        if (picture := view.find(picture_id)) is None or content_of(*view.locate(picture)) != content:
            return None
        return read_stored(sources, *view.locate(picture), longest=(1, longest))
