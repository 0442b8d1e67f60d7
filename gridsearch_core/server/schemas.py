"""The answers, as /openapi.json describes them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gridsearch_core.base.totals import Totals

from .limits import Limits

Value = str | int | float | bool
Rows = list[list[float]]
# A tuple would become `prefixItems`, which not all OpenAPI tools can read.
Size = Annotated[list[int], Field(min_length=2, max_length=2, description="Width and height.")]
Box = Annotated[list[float], Field(min_length=4, max_length=4, description="x0, y0, x1, y1.")]


class Refusal(TypedDict):
    error: str


class Health(TypedDict):
    status: Literal["ok"]


class Commit(TypedDict):
    commit: str


class Info(Commit):
    name: str
    pictures: int
    objects: int
    writable: bool
    presets: list[str]
    metadata_keys: list[str]
    limits: Limits


class ValueCount(TypedDict):
    value: str
    count: int


class Values(TypedDict):
    values: list[ValueCount]
    more: bool


class Picture(TypedDict):
    id: str
    size: Size
    metadata: dict[str, Value | list[Value]]
    preview: str
    taken: NotRequired[str]
    added: NotRequired[str]
    video: NotRequired[str]
    time: NotRequired[float]
    until: NotRequired[float]
    file: NotRequired[str]
    page: NotRequired[int]
    member: NotRequired[str]


class Listing(TypedDict):
    total: int
    pictures: list[Picture]


class ScoreMap(TypedDict):
    cell: float
    values: Rows


class Hit(TypedDict):
    """The fields from `size` on come with `details`."""

    id: str
    score: float
    box: Box
    match: bool
    confidence: float
    is_query: bool
    changed: NotRequired[bool]
    notes: NotRequired[dict[str, Value]]
    video: NotRequired[str]
    time: NotRequired[float]
    file: NotRequired[str]
    page: NotRequired[int]
    member: NotRequired[str]
    start: NotRequired[float]
    end: NotRequired[float]
    size: NotRequired[Size]
    metadata: NotRequired[dict[str, Value | list[Value]]]
    preview: NotRequired[str]
    example: NotRequired[int]
    transform: NotRequired[Rows | None]
    pairs: NotRequired[Rows | None]
    score_map: NotRequired[ScoreMap | None]


class Hits(TypedDict):
    hits: list[Hit]
    complete: bool
    quick: NotRequired[bool]
    timings: NotRequired[dict[str, float]]
    missing: NotRequired[list[str]]
    unavailable: NotRequired[list[str]]


class SearchProgress(TypedDict):
    done: int
    total: int


@dataclass(frozen=True)
class Finding(Totals):
    """Where one object appears."""

    name: str
    examples: list[str]
    complete: bool
    videos: list[dict[str, Any]]
    hits: list[Hit]
    guesses: list[Hit]


class Batch(TypedDict):
    queries: list[Finding]
    skipped: list[dict[str, str]]
    searched: NotRequired[int]
    by: NotRequired[list[dict[str, Any]]]


class Coco(TypedDict):
    images: list[dict[str, Any]]
    categories: list[dict[str, Any]]
    annotations: list[dict[str, Any]]
    changed: NotRequired[list[str]]


class Comparison(TypedDict):
    match: bool
    confidence: float
    box: Box | None
    transform: Rows | None
    mirrored: bool
    pairs: Rows


class Overlay(TypedDict):
    base: str
    warped: str
    differences: str
    box: Box
    transform: Rows
    changes: list[Box]


class Overlaid(Comparison):
    overlay: Overlay | None


class Removed(TypedDict):
    removed: int


def content(media_type: str) -> dict[int | str, dict[str, Any]]:
    """For the `responses` of a route that answers with something other than JSON."""
    return {200: {"content": {media_type: {"schema": {"type": "string", "contentMediaType": media_type}}}}}
