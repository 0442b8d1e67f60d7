"""Checksums of the pages of a large array, so that a reader fetches and checks only what it is about to read."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import DamagedIndexError
from ..base.kernels import kernel
from ..base.system import disk_waits, fetch_ahead, fetch_no_more_than_read
from .files import changed

# A block is one page of the file, since a search reads thousands of short lists that lie far apart.
_BLOCK_BITS = 12
PAGE_HEADER = 16
"""LMDB puts so many bytes before a large value, so its first block is that much shorter."""
# A search reads most of a smaller array anyway, which is quicker in the long runs that the system chooses.
_SCATTERED_BYTES = 16 << 20
_PROBES = 32
_OVERRUN = 256  # bytes. A kernel that works on whole vectors reads past the end of a list, and discards that.
_LONGEST_FETCH = 32  # blocks. The system cuts a longer request short.


class DamagedBlockError(DamagedIndexError):
    """It can come in the midst of a search of several indexes, so it says which one is damaged."""

    folder: Path


@contextmanager
def found_in(folder: Path) -> Iterator[None]:
    """Around a check that was put off until after opening."""
    try:
        yield
    except DamagedIndexError as cause:
        error = DamagedBlockError(*cause.args)
        error.folder = folder
        raise error from None


def bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view("u1").data


def block_checksums(array: Array, blocks: Array | None = None) -> Array:
    """Of these blocks, or of all."""
    content, checksum = bytes_of(array), xxhash.xxh3_64_intdigest
    if blocks is None:
        blocks = np.arange(((len(content) + PAGE_HEADER - 1) >> _BLOCK_BITS) + 1)
    starts = (blocks << _BLOCK_BITS) - PAGE_HEADER
    runs = zip(starts.clip(0).tolist(), (starts + (1 << _BLOCK_BITS)).tolist(), strict=True)
    return np.array([checksum(content[start:stop]) for start, stop in runs], np.uint64)


class Blocks:
    """Knows which blocks of an array have been checked. Threads that race check a block twice, which is harmless.

    The array lies in `mapping`, from `offset` on. `checksums` need no check themselves: a damaged one fails to match.
    """

    def __init__(self, path: Path, mapping: mmap.mmap, offset: int, array: Array, checksums: Array) -> None:
        self._path, self._mapping, self._first_page = path, mapping, offset - PAGE_HEADER
        self._array, self._checksums, self._row_bytes = array, checksums, array[:1].nbytes
        self._is_checked = np.zeros(len(checksums), bool)
        self._is_all_checked = False
        if array.nbytes >= _SCATTERED_BYTES:
            fetch_no_more_than_read(mapping, self._first_page, array.nbytes)

    def trust(self) -> None:
        """The whole file has been checked."""
        self._is_all_checked = True

    def check(self, starts: Array, stops: Array) -> None:
        """The rows from each start up to its stop."""
        starts, stops = starts.astype(np.int64, copy=False), stops.astype(np.int64, copy=False)
        if self._array.nbytes >= _SCATTERED_BYTES and self._is_on_disk(starts):
            self._fetch(self._blocks(np.zeros_like(self._is_checked), starts, stops, _OVERRUN))
        if not self._is_all_checked and len(blocks := self._blocks(self._is_checked, starts, stops, 0)):
            if (block_checksums(self._array, blocks) != self._checksums[blocks]).any():
                with found_in(self._path.parent):
                    raise changed(self._path)
            self._is_checked[blocks] = True
            if self._is_checked.all():
                self._is_all_checked = True

    def _blocks(self, but: Array, starts: Array, stops: Array, overrun: int) -> Array:
        return _wanted(but, starts, stops, self._row_bytes, overrun, _BLOCK_BITS).nonzero()[0]

    def _is_on_disk(self, rows: Array) -> bool:
        """Whether any of a few of these rows has to be waited for."""
        waits = disk_waits()
        self._array.take(rows[:: len(rows) // _PROBES + 1], axis=0, mode="clip")
        return disk_waits() > waits

    def _fetch(self, blocks: Array) -> None:
        """All at once, for a disk serves many requests in the time of a few."""
        firsts = np.flatnonzero((np.diff(blocks, prepend=-2) > 1) | (blocks % _LONGEST_FETCH == 0))
        starts, lengths = blocks[firsts] << _BLOCK_BITS, np.diff(firsts, append=len(blocks)) << _BLOCK_BITS
        fetch_ahead(self._mapping, zip((self._first_page + starts).tolist(), lengths.tolist(), strict=True))


@kernel
def _wanted(but: Array, starts: Array, stops: Array, row_bytes: int, overrun: int, bits: int) -> Array:
    """A mask of the blocks that hold these rows and are not in `but`, or an empty array if there are none."""
    count, wanted = 0, np.zeros(0, np.bool_)
    for is_marking in (False, True):
        for i in range(len(starts) if count or not is_marking else 0):
            if starts[i] < stops[i]:
                last = min((stops[i] * row_bytes + PAGE_HEADER + overrun - 1) >> bits, len(but) - 1)
                for block in range((starts[i] * row_bytes + PAGE_HEADER) >> bits, last + 1):
                    count += not but[block]
                    if is_marking:
                        wanted[block] = not but[block]
        if count and not is_marking:
            wanted = np.zeros(len(but), np.bool_)
    return wanted
