"""Write-once files, each known by its name, size and checksum."""

import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import xxhash
from pydantic import BaseModel, Field

from ..base.errors import DamagedIndexError, StoreError
from ..base.system import flush, open_to_hold, read_at, state_of_held

_CHUNK = 1 << 20


class Extents(BaseModel, frozen=True):
    """Where a file's large arrays lie, which opening it does not read."""

    arrays: tuple[tuple[str, int, int], ...]
    """The name, start and stop of each, in the order of the file."""
    rest: str
    """The checksum of all other bytes."""


class StoredFile(BaseModel, frozen=True):
    name: str = Field(pattern=r"^[0-9a-f]{16}\.[a-z]+$")
    size: int
    checksum: str
    extents: Extents | None = None


def new_path(folder: Path, suffix: str) -> Path:
    # Random, so that a name is never used twice, not even by an index that replaces another in the same folder.
    return folder / f"{os.urandom(8).hex()}.{suffix}"


def _chunks(descriptor: int, skipped: Iterable[tuple[str, int, int]] = ()) -> Iterator[bytes]:
    offset = 0
    for _, start, stop in (*skipped, ("", sys.maxsize, sys.maxsize)):
        while offset < start and (chunk := read_at(descriptor, min(_CHUNK, start - offset), offset)):
            yield chunk
            offset += len(chunk)
        offset = stop


def _checksum(descriptor: int, skipped: Iterable[tuple[str, int, int]] = ()) -> str:
    digest = xxhash.xxh3_64()
    for chunk in _chunks(descriptor, skipped):
        digest.update(chunk)
    return digest.hexdigest()


def seal(path: Path, large: Sequence[tuple[str, int, int]] = ()) -> StoredFile:
    flush(path)
    with path.open("rb") as file:
        extents = Extents(arrays=tuple(large), rest=_checksum(file.fileno(), large)) if large else None
        return StoredFile(name=path.name, size=path.stat().st_size, checksum=_checksum(file.fileno()), extents=extents)


def write_file(path: Path, chunks: Iterable[bytes]) -> StoredFile:
    with path.open("xb") as file:
        file.writelines(chunks)
    return seal(path)


def damaged(path: Path, how: str, kind: type[DamagedIndexError] = DamagedIndexError) -> DamagedIndexError:
    return kind(f"The index file {path} {how}: restore it from a backup, or index the pictures again.")


def changed(path: Path) -> DamagedIndexError:
    return damaged(path, "has changed since it was written")


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn what the file system refuses into a `StoreError`. Never put it around a user's callback."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot {action}: {error.strerror or error}.") from error


class MissingFileError(DamagedIndexError):
    """No damage if a writer has committed and deleted the file since the manifest was read."""


class OpenFile:
    """A stored file held open, so that it stays readable when a writer has no more use for it."""

    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.path = folder / stored.name
        self.stored = stored
        with self.reading():
            self.descriptor = open_to_hold(self.path)
            weakref.finalize(self, os.close, self.descriptor).atexit = False
            self.status = os.fstat(self.descriptor)
        if self.status.st_size != stored.size:
            raise damaged(self.path, f"has {self.status.st_size} bytes instead of {stored.size}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        with explained(f"read the index file {self.path}"):
            try:
                yield
            except FileNotFoundError:
                raise damaged(self.path, "is missing", MissingFileError) from None

    def is_untouched(self) -> bool:
        """Whether its name still leads to this file, as it was when it was opened."""
        try:
            return state_of_held(self.path.stat()) == state_of_held(self.status)
        except OSError:
            return False

    def verify(self, but: Extents | None = None) -> None:
        skipped, expected = (but.arrays, but.rest) if but else ((), self.stored.checksum)
        with self.reading():
            if _checksum(self.descriptor, skipped) != expected:
                raise changed(self.path)

    def chunks(self) -> Iterator[bytes]:
        with self.reading():
            yield from _chunks(self.descriptor)

    def read(self, offset: int, length: int) -> bytes:
        try:
            return read_at(self.descriptor, length, offset)
        except OSError:
            with self.reading():  # which takes as long to enter as a small read
                raise
