"""Columns that are stored without the bits that are zero in all of a picture's rows."""

import re
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, starts_of
from ..base.cache import once
from ..base.kernels import kernel

# A row is moved as this many runs of bits, which is as many as a point has.
_RUNS = 4
# A row's address is its first bit, followed by this many bits for the number of its mask.
_MASK_BITS = 16


@dataclass(frozen=True)
class PackedColumn:
    """Of unsigned integers, with two, four or six bytes a row."""

    words: Array
    """uint64: the rows' stored bits end to end, the lowest first. One spare word follows."""
    masks: Array
    """Each is like a row of the column, with the bits set that are stored."""
    packing: Array
    """(pictures, 2) uint32: the word at which a picture starts, and the number of its mask."""
    starts: Array
    """Where each picture's rows start in the whole column."""

    @classmethod
    def of(cls, column: Array, starts: Array) -> "PackedColumn | None":
        """None if it would save nothing."""
        if column.dtype.kind != "u" or (size := column[:1].nbytes) not in (2, 4, 6):
            return None
        halves, lengths = np.ascontiguousarray(column).reshape(len(column), -1).view(np.uint16), np.diff(starts)
        masks, numbers = _masks_for(halves, starts)
        firsts = starts_of(-(-lengths * np.bitwise_count(masks)[numbers] // 64))
        packed = cls(
            np.zeros(firsts[-1] + 1, np.uint64),
            np.ascontiguousarray(masks[:, None].view(np.uint8)[:, :size]).view(column.dtype),
            np.column_stack([firsts[:-1], numbers]).astype(np.uint32),
            starts,
        )
        if packed.words.nbytes + packed.packing.nbytes >= column.nbytes:
            return None
        _pack(halves, starts, packed.packing, packed._moves, packed.words)
        return cls(packed.words, packed.masks.reshape(-1, *column.shape[1:]), packed.packing, starts)

    @once
    def _moves(self) -> Array:
        """For each mask: each run as a mask of the stored row, how far up each lies in the whole row, and the width."""
        moves = np.zeros((len(self.masks), 2 * _RUNS + 1), np.uint64)
        for number, own in enumerate(moves):
            width = 0
            for run, (start, stop) in enumerate(_runs_in(int.from_bytes(self.masks[number].tobytes(), "little"))):
                own[run], own[_RUNS + run] = (1 << stop - start) - 1 << width, start - width
                own[-1] = width = width + stop - start
        return moves

    def __len__(self) -> int:
        return int(self.starts[-1])

    def addresses(self, number: Array, row: Array) -> Array:
        """Of these rows of these pictures, both int32. It reads none of `words`."""
        return _addresses(self.starts, self.packing, self._moves, number, row)

    @staticmethod
    def words_at(addresses: Array) -> tuple[Array, Array]:
        """Where the words that `take` reads start and stop."""
        first = addresses >> _MASK_BITS + 6
        return first, first + 2

    def take(self, addresses: Array) -> Array:
        halves = self.masks[:1].nbytes // 2
        content = _unpack(self.words, self._moves, addresses, halves)[: len(addresses) * halves]
        return content.view(self.masks.dtype).reshape(len(addresses), *self.masks.shape[1:])


def _masks_for(halves: Array, starts: Array) -> tuple[Array, Array]:
    """A few masks as uint64, and for each picture the number of one that covers its rows."""
    own, has_rows = np.zeros((len(starts) - 1, 4), np.uint16), starts[:-1] < starts[1:]
    own[has_rows, : halves.shape[1]] = np.bitwise_or.reduceat(halves, starts[:-1][has_rows])
    # All keep the bits that most need. Otherwise each picture with few rows would have a mask to itself.
    usual = np.packbits(np.unpackbits(own[has_rows].view(np.uint8), axis=1).mean(axis=0) > 0.5).view(np.uint64)
    masks, numbers = np.unique(own.view(np.uint64)[:, 0] | usual, return_inverse=True)
    return np.array([_with_few_runs(mask) for mask in masks.tolist()], np.uint64), numbers


def _with_few_runs(mask: int) -> int:
    while len(runs := _runs_in(mask)) > _RUNS:
        mask |= (1 << runs[1][0]) - (1 << runs[0][0])
    return mask or 1


def _runs_in(mask: int) -> list[tuple[int, int]]:
    """Where each run of set bits starts and stops, from the lowest."""
    return [run.span() for run in re.finditer("1+", f"{mask:b}"[::-1])]


@kernel
def _pack(halves: Array, starts: Array, packing: Array, moves: Array, words: Array) -> None:
    u = np.uint64
    for picture in range(len(packing)):
        bit, mask = u(packing[picture, 0]) << u(6), packing[picture, 1]
        for i in range(starts[picture], starts[picture + 1]):
            whole = stored = u(0)
            for half in range(halves.shape[1]):
                whole |= u(halves[i, half]) << u(16 * half)
            for run in range(_RUNS):
                stored |= whole >> moves[mask, _RUNS + run] & moves[mask, run]
            word, shift = bit >> u(6), bit & u(63)
            words[word] |= stored << shift
            words[word + u(1)] |= stored >> u(1) >> u(63) - shift
            bit += moves[mask, 2 * _RUNS]


@kernel
def _addresses(starts: Array, packing: Array, moves: Array, number: Array, row: Array) -> Array:
    out, u = np.empty(len(row), np.int64), np.uint64
    for i in range(len(row)):
        picture = u(number[i])
        if not (picture < u(len(packing)) and 0 <= row[i] < starts[picture + u(1)] - starts[picture]):
            raise IndexError("no such row in the picture")
        mask = u(packing[picture, 1])
        out[i] = (u(packing[picture, 0]) << u(6)) + u(row[i]) * moves[mask, 2 * _RUNS] << u(_MASK_BITS) | mask
    return out


@kernel
def _unpack(words: Array, moves: Array, addresses: Array, halves: int) -> Array:
    u = np.uint64
    out, stored = np.empty(len(addresses) * halves + 2, np.uint16), np.empty(256, np.uint64)
    for first in range(0, len(addresses), len(stored)):
        count = min(len(stored), len(addresses) - first)
        # Fetched in a short loop of their own, so that many cache misses overlap.
        for i in range(count):
            bit = u(addresses[u(first + i)]) >> u(_MASK_BITS)
            word, shift = bit >> u(6), bit & u(63)
            stored[i] = words[word] >> shift | words[word + u(1)] << u(1) << u(63) - shift
        for i in range(count):
            whole, mask = u(0), u(addresses[u(first + i)] & (1 << _MASK_BITS) - 1)
            for run in range(_RUNS):
                whole |= (stored[i] & moves[mask, run]) << moves[mask, _RUNS + run]
            # What a shorter row writes past its end, the next overwrites.
            at = u((first + i) * halves)
            out[at], out[at + u(1)], out[at + u(2)] = whole, whole >> u(16), whole >> u(32)
    return out
