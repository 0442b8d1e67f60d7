"""One picture as the store sees it: an entry, columns of rows, and blobs."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..arrays import Array
from ..results import Metadata

_TIME_MARK = "#t="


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
    """What searches read. Each `term/FIELD` column gets an inverted index, which carries `payload/FIELD`."""
    blobs: Mapping[str, Callable[[], bytes]]
    """What is rarely read, loaded on demand."""
