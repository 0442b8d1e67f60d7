"""The stored pictures as scorers and rerankers see them: one snapshot, whatever its segments."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numpy as np

from ..arrays import Array, ranges
from ..caching import once
from ..compiled import kernel
from ..results import Box, Metadata
from ..store.postings import MAX_ROWS, ROW_BITS
from ..store.segment import Segment
from ..store.snapshot import Snapshot
from .features import Codes, cells_at
from .points import Points, unpack_points

if TYPE_CHECKING:
    from .components import Model, Quantizer, RegionalFeature

Value = TypeVar("Value")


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


@dataclass(frozen=True)
class Postings:
    """The allowed rows that have some terms."""

    asked: Array
    """Which of the terms asked for each row has."""
    picture: Array
    row: Array


class Field:
    """One regional feature of every picture. A stored row is named by two parallel arrays, `picture` and `row`."""

    def __init__(
        self,
        name: str,
        regional: "RegionalFeature",
        quantizer: "Quantizer | None",
        model: "Model",
        snapshot: Snapshot,
        size: int,
        sizes: Array,
    ) -> None:
        self.name = name
        self.features = regional.features or ""
        """The name of the features that the rows were made from."""
        self.quantizer = quantizer
        self.model = model
        self.cell = regional.cell or size
        self.sizes = sizes
        """(pictures, 2): working width and height."""
        self.grid_shapes: Array = -(-sizes[:, ::-1] // self.cell)
        """(pictures, 2): rows and columns of cells."""
        self.row_counts = snapshot.lengths(f"term/{name}")
        self.alive = snapshot.alive
        """(pictures,) bool: False for those that are removed. Unlike `allowed`, it is the same for a whole commit."""
        self.allowed = snapshot.alive
        """(pictures,) bool: False for those that are removed or filtered out."""
        self._snapshot = snapshot
        self._size = size
        self._remembered: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """A value that is worked out once for each commit, such as a table of norms. It must not rest on `allowed`."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(Value, self._remembered[key])

    @property
    def total_rows(self) -> int:
        """In the allowed pictures."""
        return int(self.row_counts.sum(where=self.allowed))

    def lists(self, terms: Array) -> list[PostingLists]:
        return [
            PostingLists(*lists.find(terms), lists.postings, segment.columns.get(f"payload/{self.name}"), first)
            for segment, first in zip(self._snapshot.segments, self._snapshot.firsts.tolist(), strict=False)
            if (lists := segment.lists.get(self.name))
        ]

    def postings(self, terms: Array) -> Postings:
        parts = [np.zeros((3, 0), np.int64)]
        for lists in self.lists(terms):
            found = lists.postings[ranges(lists.starts, lists.stops)].astype(np.int64)
            asked = np.repeat(np.arange(len(terms)), lists.stops - lists.starts)
            parts.append(np.stack([asked, lists.first_picture + (found >> ROW_BITS), found & MAX_ROWS - 1]))
        columns = np.concatenate(parts, axis=1)
        return Postings(*columns.compress(self.allowed[columns[1]], axis=1))

    def points(self, picture: Array, row: Array) -> Points:
        feature = self.feature_numbers(picture, row)
        shape = f"shape/{self.features}"
        shapes = self._column(shape, picture, feature) if self._has(shape) else None
        packed = self._column(f"points/{self.features}", picture, feature).reshape(-1, 3)
        return unpack_points(packed, shapes, self._size)

    def feature_numbers(self, picture: Array, row: Array) -> Array:
        """Which point of its picture each row belongs to."""
        name = f"feature/{self.name}"
        return self._column(name, picture, row).astype(row.dtype) if self._has(name) else row

    def cells(self, picture: Array, row: Array) -> Array:
        if self._has(f"cell/{self.name}"):
            return self._column(f"cell/{self.name}", picture, row).astype(np.int32)
        rows, columns = self.grid_shapes.take(picture, axis=0).T
        return cells_at(self.points(picture, row).xy, self.cell, rows, columns)

    def weights(self, picture: Array, row: Array) -> Array:
        name = f"weight/{self.name}"
        return self._column(name, picture, row) if self._has(name) else np.ones(len(row), np.float32)

    def terms(self, picture: Array, row: Array) -> Array:
        return self._column(f"term/{self.name}", picture, row).astype(np.int64)

    def codes(self, picture: Array, row: Array) -> Codes:
        """The rows' terms and payloads."""
        term = self.terms(picture, row)
        if not self._has(name := f"payload/{self.name}"):
            return Codes(term)

        def read(segment: Segment, number: Array, which: Array | slice) -> Array:
            return segment.columns[name][segment.lists[self.name].positions(number, row[which], term[which])]

        return Codes(term, payload=self._gather(name, picture, read))

    def payloads(self, pictures: Array) -> Array:
        """Those of every row of these pictures, laid end to end. Fastest in a field that has only one term."""
        name = f"payload/{self.name}"
        parts: list[Any] = []
        pictures = pictures[self.row_counts[pictures] > 0]
        slots, firsts = self._slots[pictures].tolist(), self._snapshot.firsts.tolist()
        for slot, picture, count in zip(slots, pictures.tolist(), self.row_counts[pictures].tolist(), strict=True):
            segment = self._snapshot.segments[slot]
            start = segment.starts[name].item(picture - firsts[slot])
            if len(segment.lists[self.name].terms) == 1:  # then the postings are in order of picture and row
                parts.append(segment.columns[name][start : start + count])
            else:
                parts.append(self.codes(np.full(count, picture), np.arange(count)).payload)
        return np.concatenate(parts) if parts else np.zeros((0, 0), np.uint8)

    def masses(self, picture: Array, cell: Array) -> Array:
        """The total weight of the rows in each cell, rounded."""
        return self._column(f"mass/{self.name}", picture, cell)

    def grid_masses(self, pictures: Array) -> Array:
        """`masses` of every cell of these pictures, laid end to end."""
        name, grids = f"mass/{self.name}", [np.zeros(0, np.uint8)]
        slots = self._slots[pictures]
        for slot, number in zip(slots.tolist(), (pictures - self._snapshot.firsts[slots]).tolist(), strict=True):
            segment = self._snapshot.segments[slot]
            starts = segment.starts[name]
            grids.append(segment.columns[name][starts[number] : starts[number + 1]])
        return np.concatenate(grids)

    def box(self, picture: int, left: int, top: int, right: int, bottom: int) -> Box:
        """In working pixels, of the cells from `left` and `top` up to but excluding `right` and `bottom`."""
        width, height = self.sizes[picture].tolist()
        return left * self.cell, top * self.cell, min(right * self.cell, width), min(bottom * self.cell, height)

    @once
    def _slots(self) -> Array:
        return np.repeat(np.arange(len(self._snapshot.segments), dtype=np.int16), np.diff(self._snapshot.firsts))

    def _has(self, column: str) -> bool:
        return any(column in segment.columns for segment in self._snapshot.segments)

    def _column(self, name: str, picture: Array, row: Array) -> Array:
        def read(segment: Segment, number: Array, which: Array | slice) -> Array:
            places = _places(
                segment.starts[name], number.astype(np.int32, copy=False), row[which].astype(np.int32, copy=False)
            )
            return segment.columns[name].take(places, axis=0)

        return self._gather(name, picture, read)

    def _gather(self, name: str, picture: Array, read: Callable[[Segment, Array, Array | slice], Array]) -> Array:
        """Ask each segment that has the column about its own pictures, and answer in the order of `picture`."""
        segments, firsts = self._snapshot.segments, self._snapshot.firsts
        having = [slot for slot, segment in enumerate(segments) if name in segment.columns]
        if not having:
            return np.zeros(len(picture), np.uint16)
        if len(segments) == 1:
            return read(segments[0], picture, slice(None))
        order = None
        if (picture[1:] < picture[:-1]).any():
            order = np.argsort(self._slots.take(picture), kind="stable")
            picture = picture.take(order)
        cuts = picture.searchsorted(firsts.astype(picture.dtype))
        parts = []
        for slot in having:
            run = slice(cuts[slot], cuts[slot + 1])
            parts.append(read(segments[slot], picture[run] - firsts[slot], run if order is None else order[run]))
        values = np.concatenate(parts)
        if order is None:
            return values
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        return values.take(place, axis=0)


@kernel
def _places(starts: Array, number: Array, row: Array) -> Array:
    places = np.empty(len(row), np.int64)
    for i in range(len(row)):
        if not (0 <= number[i] < len(starts) - 1 and 0 <= row[i] < starts[number[i] + 1] - starts[number[i]]):
            raise IndexError("no such row in the picture")
        places[i] = starts[number[i]] + row[i]
    return places


class Collection:
    """Pictures are numbered from 0. The numbers hold for one search only."""

    def __init__(self, fields: Mapping[str, Field], snapshot: Snapshot, allowed: Array) -> None:
        self.fields = fields
        self.allowed = allowed
        """(pictures,) bool: False for those that are removed or filtered out."""
        self._snapshot = snapshot

    def __len__(self) -> int:
        """The number of allowed pictures."""
        return int(np.count_nonzero(self.allowed))

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(self.allowed).tolist())

    def id(self, picture: int) -> str:
        return self._snapshot.entry(picture).id

    def metadata(self, picture: int) -> Metadata:
        return dict(self._snapshot.entry(picture).metadata)
