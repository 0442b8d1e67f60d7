"""Write-once files, each known by its name, size and checksum."""

import os
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

import xxhash
from pydantic import BaseModel, Field

from ..errors import DamagedIndexError

_CHUNK = 1 << 20


class StoredFile(BaseModel, frozen=True):
    name: str = Field(pattern=r"^[0-9a-f]{16}\.[a-z]+$")
    size: int
    checksum: str


def new_path(folder: Path, suffix: str) -> Path:
    # Random, so that a name is never used twice, not even by an index that replaces another in the same folder.
    return folder / f"{os.urandom(8).hex()}.{suffix}"


def _chunks(descriptor: int) -> Iterator[bytes]:
    offset = 0
    while chunk := os.pread(descriptor, _CHUNK, offset):
        yield chunk
        offset += len(chunk)


def _checksum(descriptor: int) -> str:
    digest = xxhash.xxh3_64()
    for chunk in _chunks(descriptor):
        digest.update(chunk)
    return digest.hexdigest()


def flush(path: Path) -> None:
    """Make a file, or the list of names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def seal(path: Path) -> StoredFile:
    flush(path)
    with path.open("rb") as file:
        return StoredFile(name=path.name, size=path.stat().st_size, checksum=_checksum(file.fileno()))


def write_file(path: Path, chunks: Iterable[bytes]) -> StoredFile:
    with path.open("xb") as file:
        file.writelines(chunks)
    return seal(path)


def damaged(path: Path, how: str) -> DamagedIndexError:
    return DamagedIndexError(f"The index file {path} {how}: restore it from a backup, or index the pictures again.")


class OpenFile:
    """A stored file held open, so that it stays readable after a writer has deleted it."""

    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.path = folder / stored.name
        self.stored = stored
        self.descriptor = os.open(self.path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)
        self._verified_at: int | None = None
        self._status()

    def _status(self) -> os.stat_result:
        status = os.fstat(self.descriptor)
        if status.st_size != self.stored.size:
            raise damaged(self.path, f"has {status.st_size} bytes instead of {self.stored.size}")
        return status

    def verify(self) -> None:
        modified = self._status().st_mtime_ns
        if _checksum(self.descriptor) != self.stored.checksum:
            raise damaged(self.path, "has changed since it was written")
        self._verified_at = modified

    def verify_if_touched(self) -> None:
        if self._status().st_mtime_ns != self._verified_at:
            self.verify()

    def chunks(self) -> Iterator[bytes]:
        return _chunks(self.descriptor)

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self.descriptor, length, offset)
