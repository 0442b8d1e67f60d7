"""From a file to the pictures in it, through whichever sources know it and the files inside it."""

import os
import shutil
from collections.abc import Generator, Iterator, Set
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
from PIL import Image

from ..base.errors import PictureError, PluginError, UnknownFormatError
from ..base.installation import DISTRIBUTION
from ..base.places import MEMBER, places_in, step
from ..base.results import Skipped, Span
from ..input.decoder import MAX_FILE_BYTES, PictureSource, decoding, open_file
from ..input.files import PICTURE_SUFFIXES, is_hidden
from ..input.locations import scratch_file, suffix_of
from ..input.pictures import Picture, read_picture
from ..input.refusals import RAW_SUFFIXES
from ..plugin import Part, Reading, Source
from ..plugin.sources import Allowance, OverAllowanceError
from .registry import Registry

HEAD_BYTES = 4096
_MAX_DEPTH = 4
NO_PICTURE = "it holds no picture that can be read"


class Piece(NamedTuple):
    place: str
    """All the steps from the file to the picture."""
    content: PictureSource
    """Bytes last. Anything else is good only until the next piece is asked for."""
    span: Span | None
    taken: datetime | None = None


class Sources:
    def __init__(self, registry: Registry) -> None:
        # The built-in ones first, so that no plugin takes their suffixes from them.
        offers = sorted(
            (offer for offer in registry.offers if offer.kind == "source"), key=lambda o: o.origin != DISTRIBUTION
        )
        self._all: list[Source] = [offer.value() for offer in offers]

    def suffixes(self, *, of_queries: bool = False) -> frozenset[str]:
        sources = (source for source in self._all if source.gives_queries or not of_queries)
        return frozenset(suffix for source in sources for suffix in source.suffixes)

    def of(self, file: Path, name: str) -> Source | None:
        """None for a single picture. Raises PictureError."""
        with decoding(name):
            with open_file(file, name) as opened:
                head = opened.read(HEAD_BYTES)
            # Many formats are ZIP or TIFF files inside, so a source that knows the suffix is asked before the others.
            suffix = suffix_of(file)
            in_turn = sorted(self._all, key=lambda source: suffix not in source.suffixes)
            return next((source for source in in_turn if source.accepts(file, head)), None)

    def read(self, source: PictureSource, *, name: str | None = None, **options: Any) -> Picture:
        """As `read_picture`, and for a drawing or a document its first page."""
        try:
            return read_picture(source, name=name, **options)
        except UnknownFormatError as error:
            with ExitStack() as stack:
                if isinstance(source, str | os.PathLike):
                    file = Path(source)
                else:
                    (file := stack.enter_context(scratch_file(""))).write_bytes(cast(bytes, source))
                if not ((reader := self.of(file, error.name)) and reader.gives_queries):
                    raise
                reading = Reading(Allowance(0), is_query=True)
                for part in stack.enter_context(closing(_parts(reader, file, error.name, reading))):
                    if isinstance(part.content, PictureError):
                        raise PictureError(error.name, part.content.reason) from None
                    return read_picture(cast(PictureSource, part.content), name=error.name, **options)
                raise PictureError(error.name, NO_PICTURE) from None

    def pieces(
        self, file: Path, name: str, reading: Reading, wanted: Set[str] | None = None, within: str = ""
    ) -> Generator[Piece | Skipped, None, None]:
        """`name` is the outermost file's, and `wanted` the places of the only pieces to give. Raises PictureError."""
        if (reader := self.of(file, name + within)) is None:
            yield Piece(within, file.read_bytes() if within and file.stat().st_size <= MAX_FILE_BYTES else file, None)
            return
        if within.count("#") == _MAX_DEPTH:
            raise PictureError(name + within, f"it lies inside {_MAX_DEPTH} other files, which is the limit")
        inner = (place.removeprefix(within) for place in wanted or () if place.startswith(f"{within}#"))
        reading = replace(reading, places=None if wanted is None else {places_in(place)[0] for place in inner})
        for part in _parts(reader, file, name + within, reading):
            place = within + step(part.place) if part.place else within
            if part.place and not reading.wants(part.place):
                continue
            if isinstance(part.content, np.ndarray | Image.Image):
                yield Piece(place, part.content, part.span, part.taken)
            elif part.place.startswith(f"{MEMBER}=") and not self._is_worth_reading(part.place.partition("=")[2]):
                continue
            elif isinstance(part.content, PictureError):
                yield Skipped(name + place, part.content.reason)
            else:
                inside = replace(reading, progress=lambda *_: None, stored=None)
                yield from self._inside(part.content, name, inside, wanted, place)

    def _is_worth_reading(self, member: str) -> bool:
        return not is_hidden(member) and suffix_of(member) in PICTURE_SUFFIXES | RAW_SUFFIXES | self.suffixes()

    def _inside(
        self, content: IO[bytes], name: str, reading: Reading, wanted: Set[str] | None, place: str
    ) -> Iterator[Piece | Skipped]:
        try:
            with scratch_file(place) as file:
                with decoding(name + place), file.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
                yield from self.pieces(file, name, reading, wanted, place)
        except OverAllowanceError:
            raise
        except PictureError as error:
            yield Skipped(name + place, error.reason)


def _parts(source: Source, file: Path, name: str, reading: Reading) -> Generator[Part, None, None]:
    """Decoders raise all sorts of things for bad data, so all is put down to the file, but for the user's callback."""
    cancelled: list[Exception] = []

    def progress(done: float, total: float) -> None:
        try:
            reading.progress(done, total)
        except Exception as error:
            cancelled.append(error)
            raise

    try:
        with decoding(name):
            parts = iter(source.parts(file, replace(reading, progress=progress)))
        while True:
            with decoding(name):
                if (part := next(parts, None)) is None:
                    return
            if not isinstance(part, Part):
                raise PluginError(f"The source {type(source).__name__} must yield Part, not {type(part).__name__}.")
            yield part
    except PictureError as error:
        raise cancelled[0] if cancelled else type(error)(name, error.reason) from None
