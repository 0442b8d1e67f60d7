"""One picture as the store sees it: an entry, columns of rows, and blobs."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..arrays import Array
from ..results import Metadata


@dataclass(frozen=True)
class Entry:
    id: str
    size: tuple[int, int]
    """Width and height of the upright, full-size picture."""
    digest: str | None = None
    """Of the file's bytes. None for a picture that was added from memory."""
    stamp: tuple[int, ...] | None = None
    """The file's size, then its times of modification and of change in nanoseconds."""
    metadata: Metadata = field(default_factory=dict)

    def to_row(self) -> list[object]:
        return [self.id, self.size, self.digest, self.stamp, dict(self.metadata)]

    @classmethod
    def parse_all(cls, text: bytes) -> list["Entry"]:
        return [
            cls(name, (width, height), digest, stamp and tuple(stamp), metadata)
            for name, (width, height), digest, stamp, metadata in json.loads(text)
        ]


@dataclass(frozen=True)
class Record:
    entry: Entry
    working_size: tuple[int, int]
    columns: Mapping[str, Array]
    """What searches read. Each `term/FIELD` column gets an inverted index, which carries `payload/FIELD`."""
    blobs: Mapping[str, Callable[[], bytes]]
    """What is rarely read, loaded on demand."""
