"""One picture as the store sees it: an entry, columns of rows, and blobs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from ..base.arrays import Array
from .entries import Entry

PIXELS = "pixels"
"""The blob that `pixel_tiles` writes."""
PREVIEW = "preview"
"""In place of that, a small JPEG. Format 1 has one for each picture that was added from memory."""
_KEPT = "kept/"
KEPT_PIXELS = f"{_KEPT}pixels"


class Column(StrEnum):
    """The kinds of column. The first two belong to a set of features, and the others to a field."""

    POINTS = "points"
    SHAPE = "shape"
    TERM = "term"
    PAYLOAD = "payload"
    FEATURE = "feature"
    CELL = "cell"
    WEIGHT = "weight"
    MASS = "mass"

    def of(self, owner: str) -> str:
        """The column's stored name."""
        return f"{self}/{owner}"

    @classmethod
    def parse(cls, name: str) -> tuple["Column", str]:
        kind, _, owner = name.partition("/")
        return cls(kind), owner


def vectors_blob(features: str) -> str:
    return f"{_KEPT}vectors/{features}"


def has_descriptors(blob_names: Iterable[str]) -> bool:
    return any(name.startswith(_KEPT) for name in blob_names)


@dataclass(frozen=True)
class Record:
    entry: Entry
    working_size: tuple[int, int]
    columns: Mapping[str, Array]
    """What searches read. Each field's terms get an inverted index, which carries its payloads."""
    blobs: Mapping[str, Callable[[], bytes]]
    """What is rarely read, loaded on demand."""

    def rows_of(self, kind: Column) -> int:
        """In all columns of this kind."""
        return sum(len(rows) for name, rows in self.columns.items() if Column.parse(name)[0] is kind)

    def without_descriptors(self) -> "Record":
        return replace(self, blobs={name: blob for name, blob in self.blobs.items() if not name.startswith(_KEPT)})
