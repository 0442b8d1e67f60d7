"""What a search asks of a segment, wherever that is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .entries import Entries


class Lookup(NamedTuple):
    """The postings of term i are `postings[starts[i]:stops[i]]`. The other two arrays run beside `postings`."""

    starts: Array
    stops: Array
    postings: Array
    payload: Array | None
    distances: Array | None = None


class SegmentReader(ABC):
    """A picture goes by its `number` in the segment. A row that does not exist raises IndexError."""

    entries: Entries
    working_sizes: Array
    starts: Mapping[str, Array]
    """For each column, where each picture's rows start."""

    @abstractmethod
    def lookup(self, field: str, terms: Array, near: Array | None = None) -> Lookup:
        """`near` is a query's payload for each term. The distances to it may then come in place of the payloads."""

    @abstractmethod
    def take(self, column: str, number: Array, row: Array) -> Array:
        """Not for payloads."""

    @abstractmethod
    def payloads(self, field: str, number: Array, row: Array) -> Array: ...

    @abstractmethod
    def runs(self, column: str, numbers: Array) -> Array:
        """All rows of these pictures, laid end to end."""

    def __len__(self) -> int:
        return len(self.working_sizes)

    def lengths(self, column: str) -> Array:
        """How many rows of a column each picture has."""
        return np.diff(self.starts[column]) if column in self.starts else np.zeros(len(self), np.int64)
