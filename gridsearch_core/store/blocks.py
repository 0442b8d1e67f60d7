"""Checksums of small blocks of a large array, so that a reader checks only what it is about to read."""

from pathlib import Path

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import DamagedIndexError
from ..base.kernels import kernel
from .files import damaged

# About a page, since a search reads thousands of short lists that lie far apart.
_BLOCK_BYTES = 4096


class DamagedBlockError(DamagedIndexError):
    """It can come in the midst of a search of several indexes, so it says which one is damaged."""

    folder: Path


def _row_bits(array: Array) -> int:
    """A block has 2 ** this many rows."""
    return max(0, (_BLOCK_BYTES // array[:1].nbytes).bit_length() - 1)


def block_checksums(array: Array, blocks: Array | None = None) -> Array:
    """Of these blocks, or of all."""
    content, step = np.ascontiguousarray(array).reshape(-1).view("u1").data, array[:1].nbytes << _row_bits(array)
    starts = range(0, len(content), step) if blocks is None else (blocks * step).tolist()
    return np.array([xxhash.xxh3_64_intdigest(content[start : start + step]) for start in starts], np.uint64)


class Blocks:
    """Knows which blocks of an array have been checked. Threads that race check a block twice, which is harmless.

    `checksums` need no check themselves: a damaged one fails to match.
    """

    def __init__(self, path: Path, array: Array, checksums: Array) -> None:
        self._path, self._array, self._checksums = path, array, checksums
        self._row_bits = _row_bits(array)
        self._is_checked = np.zeros(len(checksums), bool)

    def check(self, starts: Array, stops: Array) -> None:
        """The rows from each start up to its stop."""
        starts, stops = starts.astype(np.int64, copy=False), stops.astype(np.int64, copy=False)
        if len(blocks := _unchecked(self._is_checked, starts, stops, self._row_bits).nonzero()[0]):
            if (block_checksums(self._array, blocks) != self._checksums[blocks]).any():
                error = DamagedBlockError(*damaged(self._path, "has changed since it was written").args)
                error.folder = self._path.parent
                raise error
            self._is_checked[blocks] = True


@kernel
def _unchecked(is_checked: Array, starts: Array, stops: Array, row_bits: int) -> Array:
    """A mask of the blocks that hold these rows and are not checked, or an empty array if there are none."""
    count = 0
    for i in range(len(starts)):
        if starts[i] < stops[i]:
            for block in range(starts[i] >> row_bits, ((stops[i] - 1) >> row_bits) + 1):
                count += not is_checked[block]
    wanted = np.zeros(len(is_checked) if count else 0, np.bool_)
    for i in range(len(starts) if count else 0):
        if starts[i] < stops[i]:
            for block in range(starts[i] >> row_bits, ((stops[i] - 1) >> row_bits) + 1):
                wanted[block] = not is_checked[block]
    return wanted
