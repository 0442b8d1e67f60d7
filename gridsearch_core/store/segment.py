"""A segment: some pictures' records, turned into a few large arrays and written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ..base.arrays import Array, narrowest, ranges, starts_of
from ..base.cache import once
from ..base.kernels import kernel
from .array_file import Arrays, write_arrays
from .blocks import Blocks, found_in
from .entries import Entries, Entry, entry_columns
from .files import OpenFile, changed, damaged, new_path, write_file
from .format_1 import entries_text, parsed_entries
from .manifest import FORMAT_VERSION, SegmentFiles
from .packed_columns import PackedColumn
from .postings import InvertedLists
from .records import Column, Record

_COUNTS = (Column.TERM, Column.CELL, Column.FEATURE, Column.MASS)
_PACKED = (Column.POINTS, Column.TERM)
# A search touches all of the first, and little of the second. Adding a picture needs neither.
_CHECKED = {"when_used": ("terms/", "offsets/"), "in_blocks": ("column/", "postings/")}


def segment_arrays(records: Sequence[Record], version: int = FORMAT_VERSION) -> dict[str, Array]:
    """All but the tables of the blobs."""
    entries = [record.entry for record in records]
    arrays: dict[str, Array] = (
        {"entries": np.frombuffer(entries_text(entries), np.uint8)}
        if version == 1
        else {f"entry/{name}": column for name, column in entry_columns(entries).items()}
    )
    arrays["working_sizes"] = np.array([record.working_size for record in records], np.int32)
    for name in sorted({name for record in records for name in record.columns}):
        column = np.concatenate([record.columns[name] for record in records if name in record.columns])
        arrays[f"column/{name}"] = narrowest(column) if Column.parse(name)[0] in _COUNTS else column
        arrays[f"starts/{name}"] = starts_of([len(record.columns.get(name, ())) for record in records])
    for field in _fields(arrays):
        lists, order = InvertedLists.build(arrays[f"column/term/{field}"], arrays[f"starts/term/{field}"])
        arrays |= {f"{part}/{field}": array for part, array in vars(lists).items()}
        if version == 1 and not len(lists.terms):
            arrays[f"terms/{field}"] = np.arange(len(lists.offsets) - 1, dtype=np.uint32)
        if (payload := f"column/payload/{field}") in arrays:
            arrays[payload] = arrays[payload].take(order, axis=0)
    return arrays


def write_segment(folder: Path, records: Sequence[Record], version: int = FORMAT_VERSION) -> SegmentFiles:
    arrays = segment_arrays(records, version)

    def blobs() -> Iterator[bytes]:
        offset = 0
        for number, record in enumerate(records):
            for name, load in record.blobs.items():
                blob = load()
                table = arrays.setdefault(f"blob/{name}", np.zeros((len(records), 3), np.uint64))
                table[number] = offset, len(blob), xxhash.xxh3_64_intdigest(blob)
                offset += len(blob)
                yield blob

    blob_file = write_file(new_path(folder, "blobs"), blobs()) if any(record.blobs for record in records) else None
    if version > 1:
        for name in (name for name in _named(arrays, "column/") if Column.parse(name)[0] in _PACKED):
            if packed := PackedColumn.of(arrays[f"column/{name}"], arrays[f"starts/{name}"]):
                arrays |= zip(_packed_parts(name), (packed.words, packed.masks, packed.packing), strict=True)
    file = write_arrays(new_path(folder, "segment"), arrays, **(_CHECKED if version > 1 else {}))
    return SegmentFiles(arrays=file, blobs=blob_file, pictures=len(records))


def _packed_parts(column: str) -> list[str]:
    return [f"{part}/{column}" for part in ("column", "masks", "packing")]


def _named(arrays: Iterable[str], prefix: str) -> list[str]:
    return [name.removeprefix(prefix) for name in arrays if name.startswith(prefix)]


def _fields(arrays: Iterable[str]) -> list[str]:
    return _named(arrays, "column/term/")


class ArraySegment(ABC):
    """A segment whose arrays are at hand, in a file or in memory. None is touched until it is needed.

    A picture goes by its `number` in the segment. A row that does not exist raises IndexError.
    The values in `columns` and the postings in `lists` may be unchecked: read them only through the methods.
    """

    def __init__(self, arrays: Mapping[str, Array], committed: datetime | None = None) -> None:
        self._arrays, self.committed = arrays, committed

    def __len__(self) -> int:
        return len(self.working_sizes)

    @property
    def is_format_1(self) -> bool:
        return "entries" in self._arrays

    @once
    def entries(self) -> Entries:
        if self.is_format_1:
            entries = Entries(entry_columns(parsed_entries(self._arrays["entries"].tobytes())))
        else:
            entries = Entries(self._under("entry/"))
        if self.committed:
            entries.note_commit(self.committed)
        return entries

    @once
    def working_sizes(self) -> Array:
        return self._arrays["working_sizes"]

    @once
    def columns(self) -> dict[str, Any]:
        """Each is an array or a `PackedColumn`. Payloads are never packed."""
        columns: dict[str, Any] = self._under("column/")
        for name in _named(self._arrays, "masks/"):
            words, masks, packing = (self._arrays[part] for part in _packed_parts(name))
            columns[name] = PackedColumn(words, masks, packing, self.starts[name])
        return columns

    @once
    def starts(self) -> dict[str, Array]:
        """For each column, where each picture's rows start."""
        return self._under("starts/")

    def lengths(self, column: str) -> Array:
        """How many rows of a column each picture has."""
        return np.diff(self.starts[column]) if column in self.starts else np.zeros(len(self), np.int64)

    @once
    def lists(self) -> dict[str, InvertedLists]:
        return {field: self._lists_of(field) for field in _fields(self._arrays)}

    def _lists_of(self, field: str) -> InvertedLists:
        return InvertedLists(*(self._arrays[f"{part}/{field}"] for part in ("terms", "offsets", "postings")))

    def _under(self, prefix: str) -> dict[str, Array]:
        return {name: self._arrays[prefix + name] for name in _named(self._arrays, prefix)}

    @property
    def _unchecked(self) -> Mapping[str, Blocks]:
        return {}

    def _check(self, array: str, starts: Array, stops: Array) -> None:
        if blocks := self._unchecked.get(array):
            blocks.check(starts, stops)

    def _check_rows(self, array: str, places: Array) -> None:
        if array in self._unchecked:
            self._check(array, places, places + 1)

    def lookup(self, field: str, terms: Array) -> tuple[Array, Array, Array, Array | None]:
        """Where each term's postings start and stop, all postings, and the payloads that run beside them."""
        lists, payload = self.lists[field], Column.PAYLOAD.of(field)
        starts, stops = lists.find(terms)
        self._check(f"postings/{field}", starts, stops)
        self._check(f"column/{payload}", starts, stops)
        return starts, stops, lists.postings, self.columns.get(payload)

    def take(self, column: str, number: Array, row: Array) -> Array:
        """Not for payloads."""
        values: Array | PackedColumn = self.columns[column]
        number, row = number.astype(np.int32, copy=False), row.astype(np.int32, copy=False)
        if isinstance(values, PackedColumn):
            addresses = values.addresses(number, row)
            if f"column/{column}" in self._unchecked:
                self._check(f"column/{column}", *values.words_at(addresses))
            return values.take(addresses)
        self._check_rows(f"column/{column}", places := _places(self.starts[column], number, row))
        is_triples = values.shape[1:] == (3,) and values.dtype == np.uint16
        return _triples(values, places) if is_triples else values.take(places, axis=0)

    def payloads(self, field: str, number: Array, row: Array) -> Array:
        lists, payload = self.lists[field], Column.PAYLOAD.of(field)
        term = self.take(Column.TERM.of(field), number, row)
        if f"postings/{field}" in self._unchecked:
            self._check(f"postings/{field}", *lists.find(term))
        self._check_rows(f"column/{payload}", places := lists.positions(number, row, term))
        return np.asarray(self.columns[payload].take(places, axis=0))

    def runs(self, column: str, numbers: Array) -> Array:
        """All rows of these pictures, laid end to end."""
        kind, field = Column.parse(column)
        values, starts, stops = self.columns[column], self.starts[column][numbers], self.starts[column][numbers + 1]
        # Payloads lie in the order of the postings, which under one term is that of the pictures.
        if kind is Column.PAYLOAD and len(self.lists[field].offsets) > 2:
            return self.payloads(field, np.repeat(numbers, stops - starts), ranges(0 * starts, stops - starts))
        if isinstance(values, PackedColumn):
            return self.take(column, np.repeat(numbers, stops - starts), ranges(0 * starts, stops - starts))
        self._check(f"column/{column}", starts, stops)
        runs = zip(starts.tolist(), stops.tolist(), strict=True)
        return np.concatenate([values[:0], *(values[start:stop] for start, stop in runs)])

    @abstractmethod
    def blob_names(self, number: int) -> list[str]: ...

    @abstractmethod
    def blob(self, number: int, name: str) -> bytes: ...


class Segment(ArraySegment):
    """An open segment. It knows nothing of deletions, so all snapshots can share it."""

    _arrays: Arrays

    def __init__(self, folder: Path, files: SegmentFiles) -> None:
        self.file = OpenFile(folder, files.arrays)
        self.blob_file = OpenFile(folder, files.blobs) if files.blobs else None
        super().__init__(Arrays(self.file), files.committed)
        self._pictures = files.pictures or len(self.working_sizes)

    def __len__(self) -> int:
        return self._pictures

    @once
    def _blobs(self) -> dict[str, Array]:
        return self._under("blob/")

    @property
    def _unchecked(self) -> Mapping[str, Blocks]:
        return self._arrays.blocks

    def _lists_of(self, field: str) -> InvertedLists:
        if not (lists := super()._lists_of(field)).is_sound(self.starts[Column.TERM.of(field)]):
            with found_in(self.file.path.parent):
                raise damaged(self.file.path, "has offsets that point outside it")
        return lists

    def check_all(self) -> None:
        """Every byte of its arrays' file, unless that has been done."""
        self._arrays.check_all()

    def is_untouched(self) -> bool:
        return self.file.is_untouched() and (not self.blob_file or self.blob_file.is_untouched())

    def blob_names(self, number: int) -> list[str]:
        return [name for name, table in self._blobs.items() if table.item(number, 1)]

    def blob_checksums(self, number: int) -> dict[str, int]:
        return {name: int(self._blobs[name][number, 2]) for name in self.blob_names(number)}

    def blob(self, number: int, name: str) -> bytes:
        assert self.blob_file
        offset, length, checksum = self._blobs[name][number].tolist()
        blob = self.blob_file.read(offset, length)
        if xxhash.xxh3_64_intdigest(blob) != checksum:
            raise changed(self.blob_file.path)
        return blob

    def records(self, numbers: Sequence[int]) -> list[Record]:
        """These pictures as they were given to `write_segment`."""
        columns = {name: values for name, values in self.columns.items() if not isinstance(values, PackedColumn)}
        # Payloads lie in the order of the postings: undo that at once for many pictures, or look up those of a few.
        few = len(numbers) * 16 <= len(self)
        payloads = {Column.PAYLOAD.of(field): field for field in self.lists if Column.PAYLOAD.of(field) in columns}
        if few:
            which = np.array(numbers, np.int64)
            for name in columns.keys() - payloads.keys():
                self._check(f"column/{name}", self.starts[name][which], self.starts[name][which + 1])
        else:
            self.check_all()
            for name, field in payloads.items():
                columns[name] = np.empty_like(columns[name])
                columns[name][self.lists[field].rows(self.starts[name])] = self.columns[name]

        def record(number: int, entry: Entry) -> Record:
            own = {
                name: columns[name][starts[number] : starts[number + 1]]
                if name in columns and not (few and name in payloads)
                else self.runs(name, np.array([number]))
                for name, starts in self.starts.items()
            }
            blobs = {name: partial(self.blob, number, name) for name in self.blob_names(number)}
            return Record(entry, tuple(self.working_sizes[number].tolist()), own, blobs)

        return list(map(record, numbers, self.entries.read(numbers)))


@kernel
def _places(starts: Array, number: Array, row: Array) -> Array:
    places = np.empty(len(row), np.int64)
    for i in range(len(row)):
        if not (0 <= number[i] < len(starts) - 1 and 0 <= row[i] < starts[number[i] + 1] - starts[number[i]]):
            raise IndexError("no such row in the picture")
        places[i] = starts[number[i]] + row[i]
    return places


@kernel
def _triples(values: Array, places: Array) -> Array:
    """`take` for packed points. NumPy calls a function for each, so that few of their cache misses overlap."""
    out = np.empty((len(places), 3), np.uint16)
    for i in range(len(places)):
        place = np.uint64(places[i])
        out[i, 0], out[i, 1], out[i, 2] = values[place, 0], values[place, 1], values[place, 2]
    return out
