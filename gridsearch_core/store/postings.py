"""Inverted lists: for each term, the rows that have it."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, ranges
from ..base.kernels import kernel

# A posting is one 32-bit number: the picture's number in its segment, then the row's number in its picture.
ROW_BITS = 18
MAX_ROWS = 1 << ROW_BITS
MAX_PICTURES = 1 << (32 - ROW_BITS)

# Listing absent terms too makes a look-up one read instead of a binary search. It may cost a quarter of a byte
# a row, and costs nothing once half of the terms occur.
_ROWS_PER_LISTED_TERM = 16


@dataclass(frozen=True)
class InvertedLists:
    terms: Array
    """Ascending. Empty if every term from 0 is listed."""
    offsets: Array
    """The postings of `terms[i]` are `postings[offsets[i]:offsets[i + 1]]`, ascending."""
    postings: Array

    @classmethod
    def build(cls, term: Array, picture_starts: Array) -> tuple["InvertedLists", Array]:
        """Also returns, for each posting, its row in `term`."""
        keys = term.astype(np.uint64)
        keys <<= 32
        keys |= np.arange(len(term), dtype=np.uint32)
        keys.sort()
        order = keys.astype(np.uint32)
        keys >>= 32
        listed = terms = np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]])  # `np.unique` would not use their order
        if len(keys) and keys[-1] < max(2 * len(terms), len(keys) // _ROWS_PER_LISTED_TERM):
            listed, terms = np.arange(keys[-1] + 1, dtype=np.uint64), terms[:0]
        offsets = np.append(np.searchsorted(keys, listed), len(keys))
        del keys
        first = np.arange(len(picture_starts) - 1) << ROW_BITS
        postings = ranges(first, first + np.diff(picture_starts)).astype(np.uint32)[order]
        return cls(terms.astype(np.uint32), offsets.astype(np.uint32), postings), order

    def find(self, terms: Array) -> tuple[Array, Array]:
        """Where the list of each term starts and stops. An absent term has an empty one."""
        return _find(self.terms, self.offsets, terms.astype(np.int64, copy=False))

    def positions(self, picture: Array, row: Array, term: Array) -> Array:
        """Where these rows, which have these terms, are in `postings`."""
        return _positions(self.postings, *self.find(term), picture.astype(np.int64) << ROW_BITS | row)

    def rows(self, picture_starts: Array) -> Array:
        """For each posting, its row in the segment."""
        return np.asarray(picture_starts.astype(np.uint32)[self.postings >> ROW_BITS] + (self.postings & MAX_ROWS - 1))

    def is_sound(self, picture_starts: Array) -> bool:
        """Whether following these lists stays inside `postings`, which it does not read."""
        offsets = self.offsets
        return bool(
            (len(offsets) == len(self.terms) + 1 or len(offsets) > len(self.terms) == 0)
            and offsets[-1] == len(self.postings) == picture_starts[-1]
            and (offsets[:-1] <= offsets[1:]).all()
        )


@kernel
def _lower_bound(values: Array, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _find(terms: Array, offsets: Array, wanted: Array) -> tuple[Array, Array]:
    starts, stops = np.zeros(len(wanted), np.int64), np.zeros(len(wanted), np.int64)
    lists_every_term = len(terms) == 0 or terms[-1] == len(terms) - 1  # format 1 spells them out
    # All binary searches take each step together and without a branch, so that their cache misses overlap.
    slots, length = np.zeros(len(wanted), np.int64), 0 if lists_every_term else len(terms)
    while length > 1:
        half = length >> 1
        for i in range(len(wanted)):
            slots[i] += half * (terms[np.uint64(slots[i] + half)] <= wanted[i])
        length -= half
    for i in range(len(wanted)):
        slot = wanted[i] if lists_every_term else slots[i]
        if 0 <= slot < len(offsets) - 1 and (lists_every_term or terms[slot] == wanted[i]):
            starts[i], stops[i] = offsets[slot], offsets[slot + 1]
    return starts, stops


@kernel
def _positions(postings: Array, starts: Array, stops: Array, wanted: Array) -> Array:
    positions = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        positions[i] = _lower_bound(postings, starts[i], stops[i], wanted[i])
    return positions
