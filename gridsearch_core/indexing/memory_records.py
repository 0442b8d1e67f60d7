"""The caller's (id, picture, metadata) in, records out. Nothing here knows of an index."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..base.errors import InputError
from ..base.results import Metadata
from ..input.decoder import PictureSource, decoding, open_file, open_picture
from ..input.files import PICTURE_SUFFIXES
from ..input.locations import suffix_of
from ..input.metadata import plain_metadata
from ..input.pictures import Picture, is_heavy
from ..pipeline.features import extracted_record
from ..pipeline.precomputed import Checked, Precomputed, checked
from ..pipeline.stages import Pipeline
from ..store.entries import Entry
from ..store.records import Record
from .workers import Workers

Item = tuple[str, PictureSource | Precomputed] | tuple[str, PictureSource | Precomputed, Metadata | None]

_LARGEST_COPY = 80 << 20


@dataclass(frozen=True)
class Taken:
    """An item that shares nothing with the caller, who may now reuse its buffer, close its image or delete its file."""

    entry: Entry
    """It has no size yet."""
    copy: PictureSource | None
    decoded: Picture | None
    """In place of `copy`."""
    given: Checked | None

    def weight(self) -> int:
        """In bytes."""
        parts = self.copy, self.decoded and self.decoded.pixels, self.given and self.given.features.vectors
        return sum(map(_bytes_of, parts))


def id_of(item: object) -> str | None:
    first = item[0] if isinstance(item, Sequence) and not isinstance(item, str) and item else None
    return str(first) if isinstance(first, str) and first else None


def taken(pipeline: Pipeline, item: object) -> Taken:
    """On the caller's thread. Raises InputError."""
    if not isinstance(item, tuple | list) or len(item) not in (2, 3):
        found = f"{len(item)} values" if isinstance(item, tuple | list) else type(item).__name__
        raise InputError(f"An item must be (id, picture) or (id, picture, metadata), not {found}.")
    if (name := id_of(item)) is None:
        raise InputError(f"An id must be a string that is not empty, not {item[0]!r:.80}.")
    entry = Entry(name, (0, 0), metadata=plain_metadata({} if len(item) == 2 or item[2] is None else item[2]))
    given = checked(pipeline, item[1], name)
    source = item[1].picture if given else item[1]
    if given and not given.has_pixels:
        return Taken(entry, None, None, given)
    if (copy := _copy(pipeline, source, name)) is not None:
        return Taken(entry, copy, None, given)
    return Taken(entry, None, pipeline.sources.read(source, longest=pipeline.resolution.longest, name=name), given)


def record_of(pipeline: Pipeline, workers: Workers, item: Taken) -> Record:
    """On any thread. Raises InputError."""
    longest, name = pipeline.resolution.longest, item.entry.id

    def read() -> Picture:
        if item.decoded:
            return item.decoded
        assert item.copy is not None
        with workers.heavy_decoding if isinstance(item.copy, bytes) and _is_heavy(item.copy) else nullcontext():
            return pipeline.sources.read(item.copy, longest=longest, name=name)

    picture = item.given.framed(read, longest) if item.given else read()
    return extracted_record(pipeline, replace(item.entry, size=picture.size), picture, item.given)


def _is_heavy(content: bytes) -> bool:
    try:
        return is_heavy(content)
    except InputError:  # reading it will give the cause, under its own name
        return False


def _bytes_of(source: object) -> int:
    if isinstance(source, Image.Image):
        return 4 * source.width * source.height
    return source.nbytes if isinstance(source, np.ndarray) else len(source) if isinstance(source, bytes) else 0


def _copy(pipeline: Pipeline, source: object, name: str) -> PictureSource | None:
    """None if it is better decoded at once: it is huge, or a copy would lose what says how to read it."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        if suffix_of(Path(source)) in pipeline.sources.suffixes() - PICTURE_SUFFIXES:
            return None
        with decoding(name), open_file(source, name) as file:
            size = os.fstat(file.fileno()).st_size
            return file.read() if size <= _LARGEST_COPY else None
    if _bytes_of(source) > _LARGEST_COPY:
        return None
    if isinstance(source, Image.Image) and source.format in (None, "JPEG", "MPO"):
        with open_picture(source, name) as image:
            return image.copy()
    return source.copy() if isinstance(source, np.ndarray) else None
