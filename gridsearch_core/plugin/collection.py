"""The stored pictures as scorers and rerankers see them: one snapshot, whatever its segments."""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np

from ..base.arrays import Array, narrowest, ranges, starts_of
from ..base.results import Box, Metadata
from ..store.postings import MAX_ROWS, ROW_BITS
from ..store.records import Column
from ..store.segment import ArraySegment
from ..store.view import View
from .features import Codes, cells_at
from .index_components import Extractor, Model, Quantizer, RegionalFeature
from .points import Points, unpack_points
from .postings import PostingLists, Postings

Value = TypeVar("Value")


class Field:
    """One regional feature of every picture. A stored row is named by two parallel arrays, `picture` and `row`."""

    def __init__(
        self,
        name: str,
        regional: RegionalFeature,
        quantizer: Quantizer | None,
        model: Model,
        snapshot: View,
        sizes: Array,
        lacks: frozenset[str] = frozenset(),
        extractor: Extractor | None = None,
    ) -> None:
        self.name = name
        self.features = regional.features or ""
        """The name of the features that the rows were made from."""
        self.lacks = lacks
        """Which of "scale" and "angle" mean nothing in its points, and in a query's."""
        self.extractor = extractor
        self.quantizer = quantizer
        self.model = model
        self.cell = regional.cell or int(sizes.max(initial=1))
        self.sizes = sizes
        """(pictures, 2): working width and height."""
        self.grid_shapes: Array = np.stack([-(-side // self.cell) for side in sizes.T[::-1]], axis=1)
        """(pictures, 2): rows and columns of cells."""
        self.row_counts = snapshot.lengths(Column.TERM.of(name))
        self.alive = snapshot.alive
        """(pictures,) bool: False for those that are removed. Unlike `allowed`, it is the same for a whole commit."""
        self.allowed = snapshot.alive
        """(pictures,) bool: False for those that are removed or filtered out."""
        self._snapshot = snapshot
        self._sides = np.maximum(*sizes.T)
        self._slots = np.repeat(narrowest(np.arange(len(snapshot.segments))), np.diff(snapshot.firsts))
        self._remembered: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """A value that is worked out once for each commit, such as a table of norms. It must not rest on `allowed`."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(Value, self._remembered[key])

    @property
    def content_keys(self) -> Array:
        """(pictures,) uint64: equal for copies of one picture file, and 0 where that is not known."""
        return np.concatenate(
            [np.zeros(0, np.uint64), *(part.entries.content_keys for part in self._snapshot.segments)]
        )

    @property
    def total_rows(self) -> int:
        """In the allowed pictures."""
        return int(self.row_counts.sum(where=self.allowed))

    def lists(self, terms: Array, near: Array | None = None) -> list[PostingLists]:
        """`near` has no effect. Plugins that were written for the first release give it."""
        segments, firsts = self._snapshot.segments, self._snapshot.firsts.tolist()
        having = self._having(Column.TERM.of(self.name))
        return [PostingLists(*segments[slot].lookup(self.name, terms), firsts[slot]) for slot in having]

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
        shape = Column.SHAPE.of(self.features)
        shapes = self._column(shape, picture, feature) if self._having(shape) else None
        packed = self._column(Column.POINTS.of(self.features), picture, feature).reshape(-1, 3)
        return unpack_points(packed, shapes, self._sides.take(picture))

    def feature_numbers(self, picture: Array, row: Array) -> Array:
        """Which point of its picture each row belongs to."""
        name = Column.FEATURE.of(self.name)
        return self._column(name, picture, row).astype(row.dtype) if self._having(name) else row

    def cells(self, picture: Array, row: Array) -> Array:
        if self._having(Column.CELL.of(self.name)):
            return self._column(Column.CELL.of(self.name), picture, row).astype(np.int32)
        rows, columns = self.grid_shapes.take(picture, axis=0).T
        return cells_at(self.points(picture, row).xy, self.cell, rows, columns)

    def weights(self, picture: Array, row: Array) -> Array:
        name = Column.WEIGHT.of(self.name)
        return self._column(name, picture, row) if self._having(name) else np.ones(len(row), np.float32)

    def terms(self, picture: Array, row: Array) -> Array:
        return self._column(Column.TERM.of(self.name), picture, row).astype(np.int64)

    def codes(self, picture: Array, row: Array) -> Codes:
        """The rows' terms and payloads."""
        term = self.terms(picture, row)
        if not self._having(name := Column.PAYLOAD.of(self.name)):
            return Codes(term)

        return Codes(term, payload=self._gather(name, picture, lambda part, n, i: part.payloads(self.name, n, row[i])))

    def payloads(self, pictures: Array) -> Array:
        """Those of every row of these pictures, laid end to end. Fastest in a field that has only one term."""
        return self._runs(Column.PAYLOAD.of(self.name), pictures)

    def masses(self, picture: Array, cell: Array) -> Array:
        """The total weight of the rows in each cell, rounded."""
        return self._column(Column.MASS.of(self.name), picture, cell)

    def grid_masses(self, pictures: Array) -> Array:
        """`masses` of every cell of these pictures, laid end to end."""
        return self._runs(Column.MASS.of(self.name), pictures)

    def box(self, picture: int, left: int, top: int, right: int, bottom: int) -> Box:
        """In working pixels, of the cells from `left` and `top` up to but excluding `right` and `bottom`."""
        width, height = self.sizes[picture].tolist()
        return left * self.cell, top * self.cell, min(right * self.cell, width), min(bottom * self.cell, height)

    def _having(self, column: str) -> list[int]:
        return [slot for slot, segment in enumerate(self._snapshot.segments) if column in segment.starts]

    def _column(self, name: str, picture: Array, row: Array) -> Array:
        return self._gather(name, picture, lambda part, number, which: part.take(name, number, row[which]))

    def _gather(self, name: str, picture: Array, read: Callable[[ArraySegment, Array, Array | slice], Array]) -> Array:
        """Ask each segment that has the column about its own pictures, and answer in the order of `picture`."""
        segments, firsts = self._snapshot.segments, self._snapshot.firsts
        if not (having := self._having(name)):
            return np.zeros(len(picture), np.uint16)
        if len(segments) == 1:
            return read(segments[0], picture, slice(None))
        order = None
        if (picture[1:] < picture[:-1]).any():
            order = np.argsort(self._slots.take(picture), kind="stable")
            picture = picture.take(order)
        cuts = picture.searchsorted(firsts.astype(picture.dtype))

        def own(slot: int) -> Array:
            run = slice(cuts[slot], cuts[slot + 1])
            return read(segments[slot], picture[run] - firsts[slot], run if order is None else order[run])

        asked = [slot for slot in having if cuts[slot] < cuts[slot + 1]]
        values = np.concatenate(list(map(own, asked or having[:1])))
        if order is None:
            return values
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        return values.take(place, axis=0)

    def _runs(self, name: str, pictures: Array) -> Array:
        segments, firsts, slots = self._snapshot.segments, self._snapshot.firsts, self._slots[pictures]
        asked = {
            slot: np.flatnonzero(slots == slot)
            for slot in np.intersect1d(slots, self._having(name)).astype(int).tolist()
        }
        parts = [segments[slot].runs(name, pictures[places] - firsts[slot]) for slot, places in asked.items()]
        if len(parts) < 2:
            return parts[0] if parts else np.zeros(0, np.uint8)
        if (slots[:-1] <= slots[1:]).all():
            return np.concatenate(parts)
        runs: dict[int, Array] = {}
        for (slot, places), values in zip(asked.items(), parts, strict=True):
            starts, numbers = segments[slot].starts[name], pictures[places] - firsts[slot]
            cuts = starts_of(starts[numbers + 1] - starts[numbers]).tolist()
            runs |= {place: values[a:b] for place, a, b in zip(places.tolist(), cuts, cuts[1:], strict=False)}
        return np.concatenate([runs[place] for place in sorted(runs)])


@dataclass(frozen=True)
class Crop:
    pixels: Array
    """(h, w, 3) uint8 RGB, or (h, w) grey."""
    box: Box
    """What the pixels cover, in working pixels: the box that was asked for, rounded outwards and cut to the picture."""


CropReader = Callable[[ArraySegment, Array, Array, int, bool], list[Crop | None]]
"""`Collection.crops` for one segment."""


class Collection:
    """Pictures are numbered from 0. The numbers hold for one search only."""

    def __init__(
        self,
        fields: Mapping[str, Field],
        snapshot: View,
        allowed: Array,
        read_crops: CropReader,
        statistics: Mapping[str, Array] | None = None,
    ) -> None:
        self.is_shard = statistics is not None
        """Whether other shards search the rest of the collection, each on its own."""
        self.statistics = statistics or {}
        """In a shard, what the stages' `joined_statistics` have given."""
        self.is_filtered = allowed is not snapshot.alive and not np.array_equal(allowed, snapshot.alive)
        """Whether the user's filter excludes any picture."""
        self._read_crops = read_crops
        self.fields: Mapping[str, Field] = {name: copy.copy(field) for name, field in fields.items()}
        for field in self.fields.values():
            field.allowed = allowed
        self.allowed = allowed
        """(pictures,) bool: False for those that are removed or filtered out."""
        self._snapshot = snapshot

    def __len__(self) -> int:
        """The number of allowed pictures."""
        return int(np.count_nonzero(self.allowed))

    @property
    def drawn_from(self) -> int | None:
        """In a search with `ids`, which holds only some of the index's pictures: how many the index has."""
        return self._snapshot.drawn_from

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(self.allowed).tolist())

    def _unfiltered(self) -> "Collection":
        """With every picture that is not removed allowed."""
        statistics = self.statistics if self.is_shard else None
        return Collection(self.fields, self._snapshot, self._snapshot.alive, self._read_crops, statistics)

    def id(self, picture: int) -> str:
        return self._snapshot.entry(picture).id

    def metadata(self, picture: int) -> Metadata:
        return dict(self._snapshot.entry(picture).metadata)

    def crops(
        self, pictures: Sequence[int], boxes: Sequence[Box] | Array, longest: int, grey: bool = False
    ) -> list[Crop | None]:
        """The pixels of a box in each picture. Its longer side gets from `longest` to twice as many, if there are.

        None where the index has no copy, which can happen only for a picture that an earlier release added.
        """
        places, crops = np.array(boxes, float).reshape(-1, 4), dict[int, Crop | None]()
        for segment, own, numbers in self._snapshot.by_segment(np.array(pictures, np.int64)):
            crops |= zip(own.tolist(), self._read_crops(segment, numbers, places[own], longest, grey), strict=True)
        return [crops[position] for position in range(len(pictures))]
