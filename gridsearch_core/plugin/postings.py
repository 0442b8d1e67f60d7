"""The lists of the inverted index, as components read them."""

from dataclasses import dataclass
from typing import ClassVar

from ..base.arrays import Array
from ..store.postings import ROW_BITS


@dataclass(frozen=True)
class PostingLists:
    """One segment's lists for some terms, without a copy, for kernels. Pictures that are not allowed are still here.

    A posting `p` is row `p % 2**ROW_BITS` of picture `first_picture + (p >> ROW_BITS)`.
    """

    ROW_BITS: ClassVar[int] = ROW_BITS
    starts: Array
    stops: Array
    postings: Array
    payload: Array | None
    first_picture: int
    distances: Array | None = None
    """Always None. Plugins that were written for the first release look at it."""


@dataclass(frozen=True)
class Postings:
    """The allowed rows that have some terms."""

    asked: Array
    """Which of the terms asked for each row has."""
    picture: Array
    row: Array
