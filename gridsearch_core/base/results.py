"""What the public API returns. All of it is plain data, and stays valid after the index is closed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, overload

from .display import Drawn
from .frozen import quickly_made

if TYPE_CHECKING:
    from .arrays import Array

Box = tuple[float, float, float, float]
"""(x0, y0, x1, y1)."""

Span = tuple[float, float]
"""A start and an end, in seconds."""

Transform = tuple[tuple[float, float, float], ...]
"""The rows of a 3x3 matrix that acts on the column (x, y, 1)."""

Metadata = Mapping[str, str | int | float | bool | list[Any]]
"""A list holds tags, each a value of the other kinds."""

_MOST_PRINTED = 50


@dataclass(frozen=True)
class Stored:
    """A picture of the index as an example to search for: `(Stored(hit.id), hit.box)`."""

    id: str


@dataclass(frozen=True)
class ScoreMap:
    """What the scorers made of each cell of a picture's grid. A positive score speaks for the object."""

    values: "Array"
    """(rows, columns)."""
    cell: float
    """The side of a cell in the picture's pixels. The last row and column may be cut short."""


class Sighting(NamedTuple):
    """What is kept of a match in a frame that is not the best of its appearance."""

    id: str
    time: float
    size: tuple[int, int]
    box: Box
    confidence: float


@quickly_made
@dataclass(frozen=True)
class Hit(Drawn):
    """One place in one picture. Coordinates are pixels of the upright, full-size pictures."""

    id: str
    score: float
    """Orders the hits of one search. Not comparable between pipelines."""
    box: Box
    match: bool
    """The verdict: True if the object is there, False for a guess."""
    confidence: float
    """From 0 to 1."""
    size: tuple[int, int]
    """The picture's width and height."""
    metadata: Metadata = field(default_factory=dict)
    transform: Transform | None = None
    """From the query's picture to this one, if a reranker fitted it."""
    example: int = 0
    """Which of the positive examples `transform` and `pairs` start from."""
    pairs: "Array | None" = field(default=None, repr=False, compare=False)
    """(n, 4): the matched points' x and y in the query's picture, then in this one."""
    notes: Metadata = field(default_factory=dict)
    """What the rerankers have to add, such as which way to turn for a better photo."""
    score_map: ScoreMap | None = field(default=None, repr=False, compare=False)
    """If the search asked for `score_maps`."""
    video: str | None = None
    """For a hit in a video, its path. The hit is then one appearance, and `id` names its best frame."""
    time: float | None = None
    """Of the best frame, in seconds."""
    start: float | None = None
    end: float | None = None
    file: str | None = None
    """The path or URL of the file that holds the picture. None if it was added from memory."""
    page: int | None = None
    """In a document, counted from 1."""
    member: str | None = None
    """In an archive."""
    is_query: bool = False
    """Whether it is the very place that was given as a positive example, and so is no find."""
    changed: bool = False
    """Whether its file now has other content. The hit is in the picture that was indexed."""
    taken: datetime | None = field(default=None, repr=False, compare=False)
    """By the camera's clock, with its zone if that was recorded."""
    added: datetime | None = field(default=None, repr=False, compare=False)
    """When the index got the picture, in UTC."""
    _track: Sequence[Sighting] = field(default=(), repr=False, compare=False)
    """For an appearance, the matches in its other frames. Its instances share them."""

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "score": round(self.score, 4),
            "box": [round(edge, 1) for edge in self.box],
            "match": self.match,
            "confidence": round(self.confidence, 4),
            "is_query": self.is_query,
            **({"changed": True} if self.changed else {}),
            **({"notes": dict(self.notes)} if self.notes else {}),
            **({"video": self.video, "time": self.time, "start": self.start, "end": self.end} if self.video else {}),
            **place_json(self),
        }


@dataclass(frozen=True, kw_only=True)
class Detection(Hit):
    """One instance of a known object. The object's example takes the place of a search's query."""

    name: str
    _picture: "Callable[[int, Box | None], Any] | None" = field(default=None, repr=False, compare=False)
    """Reads its picture again, for there is no index to ask."""

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **super().to_json()}


Record = dict[str, Any]
"""A hit as a row of a table, for data frames and for the CSV export."""

FINDING_COLUMNS = ("query", "rank", "id", "match", "confidence", "score", "x0", "y0", "x1", "y1")
_PLACE_COLUMNS = ("video", "time", "start", "end", "file", "page", "member")


def columns_of(results: Mapping[Any, Sequence[Hit]]) -> list[str]:
    """The prefix keeps a metadata key such as `id` apart from the hit's own."""
    return [
        *FINDING_COLUMNS,
        *_PLACE_COLUMNS,
        *(f"metadata.{key}" for key in _metadata_keys(results)),
        "is_query",
        "changed",
        "width",
        "height",
    ]


def records_of(results: Mapping[Any, Sequence[Hit]]) -> Iterator[Record]:
    """One for each hit of each query. All have every column, with None for what they lack."""
    columns, keys = columns_of(results), _metadata_keys(results)
    for query, hits in results.items():
        for rank, hit in enumerate(hits, 1):
            shown = hit.to_json()
            found = [query, rank, hit.id, hit.match, shown["confidence"], shown["score"], *shown["box"]]
            place = [getattr(hit, column) for column in _PLACE_COLUMNS]
            labels = [copy(hit.metadata.get(key)) for key in keys]
            yield dict(zip(columns, [*found, *place, *labels, hit.is_query, hit.changed, *hit.size], strict=True))


def _metadata_keys(results: Mapping[Any, Sequence[Hit]]) -> list[str]:
    return sorted({key for hits in results.values() for hit in hits for key in hit.metadata})


def note_provenance(hit: "Hit | PictureInfo", index: str, content: str) -> None:
    """What a notebook needs to find the hit's picture again. It is no field, so nothing prints or compares it."""
    object.__setattr__(hit, "_provenance", (index, content))


def provenance_of(hit: "Hit | PictureInfo") -> tuple[str, str] | None:
    return getattr(hit, "_provenance", None)


class SearchResult(list[Hit], Drawn):
    """Matches, then guesses. `timings` holds seconds by stage; `extract` is decoding and feature extraction."""

    def __init__(
        self,
        hits: Iterable[Hit],
        timings: Mapping[str, float],
        missing: Iterable[str] = (),
        complete: bool = True,
        unavailable: Iterable[str] = (),
    ) -> None:
        super().__init__(hits)
        self.timings = dict(timings)
        self.missing = list(missing)
        """The shards that were left out, if partial results were asked for."""
        self.unavailable = list(unavailable)
        """Those of the given `ids` that were not found, and that a missing shard may have."""
        self.complete = complete
        """False if `top` cut matches off."""

    @overload
    def __getitem__(self, key: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, key: slice) -> "SearchResult": ...
    def __getitem__(self, key: SupportsIndex | slice) -> "Hit | SearchResult":
        """A slice is a result too, so that it draws itself."""
        if not isinstance(key, slice):
            return super().__getitem__(key)
        hits = super().__getitem__(key)
        has_all = sum(hit.match for hit in hits) == sum(hit.match for hit in self)
        return SearchResult(hits, self.timings, self.missing, self.complete and has_all, self.unavailable)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """IPython would print a thousand hits of a list, and a notebook would save them."""
        printer.pretty(super().__getitem__(slice(_MOST_PRINTED)))
        if len(self) > _MOST_PRINTED:
            printer.text(f" and {len(self) - _MOST_PRINTED:,} more")

    def to_records(self, query: str | None = None) -> list[Record]:
        """A flat dict for each hit, with the columns of the CSV export. `query` fills the column of that name."""
        return list(records_of({query: self}))

    def to_json(self) -> dict[str, Any]:
        missing = {"missing": self.missing} if self.missing else {}
        missing |= {"unavailable": self.unavailable} if self.unavailable else {}
        return {"hits": [hit.to_json() for hit in self], "complete": self.complete, **missing}


@dataclass(frozen=True)
class PictureInfo:
    """One picture of an index, or one frame of a video."""

    id: str
    size: tuple[int, int]
    metadata: Metadata
    video: str | None = None
    time: float | None = None
    until: float | None = None
    """A frame stands for its video from `time` until then: the next frame that was kept, or the video's end."""
    file: str | None = None
    """The path or URL of the file that holds the picture. None if it was added from memory."""
    page: int | None = None
    """In a document, counted from 1."""
    member: str | None = None
    """In an archive."""
    taken: datetime | None = None
    """By the camera's clock, with its zone if that was recorded."""
    added: datetime | None = field(default=None, compare=False)
    """When the index got the picture, in UTC."""


def place_json(picture: Hit | PictureInfo) -> dict[str, Any]:
    """Empty unless the picture is a page or a member."""
    within = {key: value for key, value in (("page", picture.page), ("member", picture.member)) if value is not None}
    return within and {"file": picture.file, **within}


@dataclass(frozen=True)
class Listing:
    pictures: list[PictureInfo]
    total: int
    """How many there are on all pages together."""


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass
class AddReport:
    """What `Index.add` did, by id. A file is listed once, however many pictures it holds."""

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)
    """From the old id to the new."""
    pruned: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    relabelled: list[str] = field(default_factory=list)
    """Those of which only the metadata has changed."""


@dataclass(frozen=True)
class Progress:
    stage: str
    """What is going on, in words that can be shown."""
    done: int
    total: int


ProgressCallback = Callable[[Progress], object]
"""Called on the caller's thread. An exception that it raises cancels the work, and leaves the last commit whole."""


@dataclass(frozen=True)
class IndexInfo:
    path: str
    format_version: int
    pictures: int
    """The frames of videos included."""
    videos: int
    frames: int
    features: int
    segments: int
    index_bytes: int
    """Postings, points and the table of pictures."""
    vocabulary_bytes: int
    kept_bytes: int
    """Stored pixels, and descriptors kept for relearning the vocabulary."""
    provisional: bool
    """Whether the vocabulary is still relearned as the collection grows."""
    outgrown: bool
    """Whether the collection is so much larger than its vocabulary was sized for that `retrain` would speed it up."""
    metadata_keys: list[str]
    config: Mapping[str, Any]
    """The resolved pipeline."""


@dataclass(frozen=True)
class ComponentInfo:
    """One installed component or preset."""

    kind: str
    name: str
    origin: str
    summary: str
