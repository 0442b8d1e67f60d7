"""One picture as the store sees it: an entry, columns of rows, and blobs."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ..base.arrays import Array
from ..base.results import Metadata

_TIME_MARK = "#t="

PREVIEW = "preview"
"""The blob with a small JPEG."""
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


def frame_id(video: str, time: float) -> str:
    """In the form of a media fragment, which players understand."""
    return f"{video}{_TIME_MARK}{time:.3f}"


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
    span: tuple[float, float] | None = None
    """For a frame of a video, in seconds: its own time, and until when it stands for the frames after it."""

    @property
    def file(self) -> str | None:
        """The path of the picture or video. None for a picture that was added from memory."""
        if self.digest is None:
            return None
        return self.id.rpartition(_TIME_MARK)[0] if self.span else self.id

    def to_row(self) -> list[object]:
        return [self.id, self.size, self.digest, self.stamp, dict(self.metadata), *(self.span or ())]

    @classmethod
    def parse_all(cls, text: bytes) -> list["Entry"]:
        return [
            cls(name, (width, height), digest, stamp and tuple(stamp), metadata, tuple(span) or None)
            for name, (width, height), digest, stamp, metadata, *span in json.loads(text)
        ]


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
