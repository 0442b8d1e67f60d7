"""The kind of component that opens a file which holds pictures, such as a video, a document or an archive."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, ClassVar

from PIL import Image

from ..base.arguments import FRAME_EVERY
from ..base.arrays import Array
from ..base.errors import PictureError
from ..base.places import PAGE
from ..base.results import Span
from .components import Component

MAX_MEMBERS = 500_000
# Photographs hardly shrink in an archive, but a scan that is stored without compression can, a hundredfold.
FREE_BYTES, MAX_EXPANSION = 2_000_000_000, 100


@dataclass(frozen=True)
class Part:
    """One picture in a file, or one file in an archive."""

    place: str
    """As `kind=name`, such as `page=2`. It must be the same each time. Empty if the file is this one picture."""
    content: Array | Image.Image | IO[bytes] | PictureError
    """Pixels; or an open file, which the engine reads in turn; or why this part alone cannot be read."""
    span: Span | None = None
    """For a frame: from when and until when it is shown, in seconds."""
    taken: datetime | None = None
    """When the picture or its video was recorded, if the file says so."""


class Allowance:
    """What one file may still expand to, with all the files inside it."""

    def __init__(self, size: int) -> None:
        self._members, self._bytes, self._most_bytes = 0, 0, FREE_BYTES + MAX_EXPANSION * size

    def charge(self, members: int, size: int) -> None:
        self._members, self._bytes = self._members + members, self._bytes + size
        if self._members > MAX_MEMBERS:
            raise OverAllowanceError("", f"it has too many members; the limit is {MAX_MEMBERS:,}")
        if self._bytes > self._most_bytes:
            limit = f"{FREE_BYTES / 1e9:g} GB plus {MAX_EXPANSION} times its own size"
            raise OverAllowanceError("", f"it expands too much; the limit is {limit}")


class OverAllowanceError(PictureError):
    """It refuses the outermost file."""


@dataclass(frozen=True)
class Reading:
    """What the engine wants of a file."""

    MAX_PAGES: ClassVar[int] = 20_000
    _allowance: Allowance
    frame_every: float = FRAME_EVERY
    """Seconds between the frames that are sampled from a video."""
    places: Set[str] | None = None
    """If only these parts are wanted. The engine drops any others, so a source heeds it only to save time."""
    is_query: bool = False
    """Then only the first part is taken."""
    progress: Callable[[float, float], object] = lambda done, total: None
    stored: Span | None = None
    """An interrupted run has indexed the frames that start in this span. If the first frame ends where it starts, a
    source may leave them all out."""

    def wants(self, place: str) -> bool:
        return self.places is None or place in self.places

    def charge(self, members: int, size: int) -> None:
        """Call it for an archive's members and their bytes, before unpacking them. It raises past the limits."""
        self._allowance.charge(members, size)

    def pages(self, count: int) -> Iterator[tuple[int, str]]:
        """The number, from 0, and the place of each wanted page. It reports progress, and raises past the limit."""
        if count > self.MAX_PAGES:
            raise PictureError("", f"it has too many pages or frames; the limit is {self.MAX_PAGES:,}")
        for number in range(count):
            if self.wants(place := f"{PAGE}={number + 1}"):
                self.progress(number, count)
                yield number, place


class Source(Component):
    """Lists the pictures in one kind of file. No pipeline names it: every source is offered every file."""

    suffixes: ClassVar[Set[str]]
    """In lower case, with the dot. Files that have one are taken from folders and archives."""
    unit: ClassVar[str] = "part"
    """What its progress counts."""
    gives_queries: ClassVar[bool] = False
    """Whether its first part can be searched for, wherever a picture is taken."""

    def accepts(self, file: Path, head: bytes) -> bool:
        """`head` is the file's first 4,096 bytes. A file that no source accepts is read as one picture."""
        return file.name.lower().endswith(tuple(self.suffixes))

    @abstractmethod
    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        """Each is used before the next is asked for. An exception skips the whole file."""
