"""Which pictures a segment holds, as columns. One is found, or read, without reading the others."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

import numpy as np
import xxhash

from ..base.arrays import Array, ranges, starts_of
from ..base.cache import once
from ..base.places import MEMBER, PAGE, named
from ..base.results import Metadata, Span
from ..base.times import clock_and_zone, time_at

Stamp = tuple[int, ...]
"""Three numbers that change when a file does. The first is its size."""

UNCOUNTED = -1
AT_COMMIT = datetime.max.replace(tzinfo=UTC)
"""When a new picture is added. With the time of its reading, a search for what is new since then would lose it."""


@dataclass(frozen=True)
class Entry:
    id: str
    size: tuple[int, int]
    """Width and height of the upright, full-size picture."""
    digest: str | None = None
    """Of the file's bytes, as 32 hexadecimal digits. None for a picture that was added from memory."""
    stamp: Stamp | None = None
    metadata: Metadata = field(default_factory=dict)
    span: Span | None = None
    """For a frame, in seconds: its own time, and until when it stands for the frames after it."""
    place: str = ""
    """The end of the id, which says where in its file the picture is."""
    parts: int = 1
    """How many pictures the file has, or `UNCOUNTED`. Only the last to be committed says so, and the others have 0."""
    taken: datetime | None = None
    """By the camera's clock, with its zone if that was recorded."""
    added: datetime | None = field(default=None, compare=False, repr=False)
    """In UTC. It tells of the index's history, and not of the picture, so it makes no two entries differ."""

    @property
    def holder(self) -> str:
        """What was added: the file, or else the picture itself."""
        return self.id.removesuffix(self.place)

    @property
    def file(self) -> str | None:
        return None if self.digest is None else self.holder

    @property
    def video(self) -> str | None:
        return self.id.rpartition("#")[0] if self.span else None

    def whereabouts(self) -> dict[str, Any]:
        """The fields that hits and listings share."""
        if not self.place and not self.span:
            return {"video": None, "time": None, "file": self.file, "page": None, "member": None}
        pages, member = named(self.place, PAGE), "/".join(named(self.place, MEMBER))
        page = int(pages[-1]) if pages and pages[-1].isdecimal() else None
        time = self.span[0] if self.span else None
        return {"video": self.video, "time": time, "file": self.file, "page": page, "member": member or None}


def keys_of(names: Iterable[str]) -> Array:
    return np.array([xxhash.xxh3_64_intdigest(_encoded(name)) for name in names], np.uint64)


def digest_numbers(digests: Iterable[str]) -> Array:
    return np.frombuffer(bytes.fromhex("".join(digests)), "<u8").reshape(-1, 2)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _texts(name: str, texts: Iterable[str]) -> dict[str, Array]:
    encoded = list(map(_encoded, texts))
    return {name: np.frombuffer(b"".join(encoded), np.uint8), f"{name}_starts": starts_of(list(map(len, encoded)))}


def _sorted_keys(name: str, names: Iterable[str]) -> dict[str, Array]:
    order = np.argsort(keys := keys_of(names), kind="stable")
    return {f"{name}_keys": keys[order], f"{name}_order": order.astype(np.uint16)}


def _stamps(stamps: Sequence[Stamp]) -> Array:
    """A wrong clock can date a file after 2262. It then never looks untouched, and its digest decides."""
    return np.array(stamps, object).clip(-(2**63), 2**63 - 1).astype(np.int64)


def entry_columns(entries: Sequence[Entry]) -> dict[str, Array]:
    cells = [[(key, json.dumps(value)) for key, value in entry.metadata.items()] for entry in entries]
    pairs = {pair: number for number, pair in enumerate(sorted({pair for own in cells for pair in own}))}
    values_by_key = Counter(key for key, _ in pairs)
    return {
        **_texts("ids", (entry.id for entry in entries)),
        **_sorted_keys("id", (entry.id for entry in entries)),
        **_sorted_keys("holder", (entry.holder for entry in entries)),
        "place_lengths": np.array([len(entry.place) for entry in entries], np.uint32),
        "sizes": np.array([entry.size for entry in entries], np.int32),
        "digests": digest_numbers(entry.digest or "0" * 32 for entry in entries),
        "stamps": _stamps([entry.stamp or (-1, 0, 0) for entry in entries]),
        "spans": np.array([entry.span or (-1, -1) for entry in entries], np.float64),
        "parts": np.array([entry.parts for entry in entries], np.int32),
        "taken": np.array([clock_and_zone(entry.taken) for entry in entries], np.int64),
        "added": np.array([clock_and_zone(entry.added)[0] for entry in entries], np.int64),
        **_texts("keys", values_by_key),
        **_texts("values", (value for _, value in pairs)),
        "first_values": starts_of(list(values_by_key.values())),
        "cells": np.array([pairs[pair] for own in cells for pair in own], np.uint32),
        "cells_starts": starts_of(list(map(len, cells))),
    }


class Entries:
    """A picture goes by its `number` in the segment."""

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self.columns = dict(columns)
        self._read: dict[int, Entry] = {}

    def note_commit(self, time: datetime) -> None:
        added = self.columns["added"]
        self.columns["added"] = np.where(added == clock_and_zone(AT_COMMIT)[0], clock_and_zone(time)[0], added)

    def __len__(self) -> int:
        return len(self.columns["parts"])

    def __getitem__(self, number: int) -> Entry:
        """Remembered, for the same few pictures are hits again and again."""
        if number not in self._read:
            (self._read[number],) = self.read([number])
        entry = self._read[number]
        has_tags = list in map(type, entry.metadata.values())  # which whoever gets them could change
        return replace(entry, metadata=deepcopy(entry.metadata)) if has_tags else entry

    def read(self, numbers: Sequence[int] | Array) -> list[Entry]:
        which, columns = np.asarray(numbers, np.int64), self.columns
        names = ("sizes", "stamps", "spans", "place_lengths", "parts", "taken", "added")
        plain = (columns[name][which].tolist() for name in names)
        rows = zip(self._text("ids", which), columns["digests"][which], self._metadata(which), *plain, strict=True)
        return [
            Entry(
                name,
                tuple(size),
                digest.tobytes().hex() if stamp[0] >= 0 else None,
                tuple(stamp) if stamp[0] >= 0 else None,
                metadata,
                tuple(span) if span[0] >= 0 else None,
                name[len(name) - length :],
                parts,
                time_at(*taken),
                time_at(added, 0),
            )
            for name, digest, metadata, size, stamp, span, length, parts, taken, added in rows
        ]

    def ids(self, numbers: Array | None = None) -> list[str]:
        return self._text("ids", np.arange(len(self)) if numbers is None else numbers)

    def files(self) -> list[str]:
        """Empty for a picture that was added from memory."""
        rows = zip(self.ids(), self.place_lengths.tolist(), self.file_sizes.tolist(), strict=True)
        return [name[: len(name) - length] if size >= 0 else "" for name, length, size in rows]

    def times(self, which: Literal["taken", "added"]) -> tuple[Array, Array]:
        """Each picture's clock and zone, as `clock_and_zone` gives them."""
        column = self.columns[which]
        return (column[:, 0], column[:, 1]) if which == "taken" else (column, np.zeros_like(column))

    @property
    def place_lengths(self) -> Array:
        return self.columns["place_lengths"]

    def with_keys(self, by: Literal["id", "holder"], keys: Array) -> Array:
        """The pictures whose name has one of these keys. Now and then, two names have the same."""
        stored = self.columns[f"{by}_keys"]
        return self.columns[f"{by}_order"][ranges(stored.searchsorted(keys), stored.searchsorted(keys, "right"))]

    def with_digests(self, digests: Sequence[str]) -> Array:
        """The pictures whose digest starts as one of these does."""
        (order, stored), keys = self._by_digest, np.unique(digest_numbers(digests)[:, 0])
        return np.sort(order[ranges(stored.searchsorted(keys), stored.searchsorted(keys, "right"))])

    @once
    def _by_digest(self) -> tuple[Array, Array]:
        order = np.argsort(keys := self.columns["digests"][:, 0])
        return order.astype(np.uint16), keys[order]

    @property
    def id_keys(self) -> Array:
        return self.columns["id_keys"]

    @property
    def content_keys(self) -> Array:
        """Equal for copies of one file. 0 for a part of a file, and for a picture that was added from memory."""
        return np.asarray(self.columns["digests"][:, 0] * (self.columns["place_lengths"] == 0))

    @property
    def file_sizes(self) -> Array:
        return self.columns["stamps"][:, 0]

    @once
    def is_frame(self) -> Array:
        return np.asarray(self.columns["spans"][:, 0] >= 0)

    @once
    def has_frames(self) -> bool:
        return bool(self.is_frame.any())

    def videos(self, frames: Array) -> set[str | None]:
        """Those that a mask of frames are from. The frames of one video lie in runs of rising time, so few are read."""
        is_frame = frames[self.columns["holder_order"]]
        numbers, holders = self.columns["holder_order"][is_frame], self.columns["holder_keys"][is_frame]
        spans = self.columns["spans"][numbers]
        goes_on = (spans[1:, 0] == spans[:-1, 1]) & (holders[1:] == holders[:-1])
        return {entry.video for entry in self.read(numbers[np.append(True, ~goes_on)[: len(numbers)]])}

    @once
    def keys(self) -> list[str]:
        """Of the metadata."""
        return self._text("keys", np.arange(len(self.columns["first_values"]) - 1))

    def cells(self, key: int) -> tuple[Array, Array]:
        """The pictures that have `keys[key]`, and the number of the value of each in `values(key)`."""
        cells, (first, stop) = self.columns["cells"], self.columns["first_values"][key : key + 2]
        own = np.flatnonzero((first <= cells) & (cells < stop))
        return self.columns["cells_starts"].searchsorted(own, "right") - 1, cells[own] - first

    def values(self, key: int) -> list[Any]:
        return self._values(np.arange(*self.columns["first_values"][key : key + 2]))

    def _values(self, which: Array) -> list[Any]:
        return list(json.loads(f"[{','.join(self._text('values', which))}]"))

    def _metadata(self, which: Array) -> list[Metadata]:
        starts, stops = self.columns["cells_starts"][which], self.columns["cells_starts"][which + 1]
        cells = self.columns["cells"][ranges(starts, stops)].astype(np.int64)
        keys = self.columns["first_values"].searchsorted(cells, "right") - 1
        pairs = zip(self._text("keys", keys), self._values(cells), strict=True)
        return [dict(islice(pairs, count)) for count in (stops - starts).tolist()]

    def _text(self, name: str, which: Array) -> list[str]:
        content, starts = self.columns[name].data, self.columns[f"{name}_starts"]
        runs = zip(starts[which].tolist(), starts[which + 1].tolist(), strict=True)
        return [str(content[start:stop], "utf-8", "surrogatepass") for start, stop in runs]
