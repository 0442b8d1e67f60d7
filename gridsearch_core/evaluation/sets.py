"""A set in memory, whatever its format. A picture's name is its path from the set's folder, with forward slashes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gridsearch_core import Box


@dataclass(frozen=True)
class Query:
    name: str
    label: str
    image: str
    box: Box | None = None


@dataclass(frozen=True)
class Truth:
    right: dict[str, list[Box]] = field(default_factory=dict)
    """The pictures that show the object, each with its true boxes, if they are known."""
    junk: set[str] = field(default_factory=set)
    """The pictures that count neither way."""


@dataclass(frozen=True)
class Answer:
    """A hit, as far as it is scored."""

    image: str
    box: Box | None = None
    match: bool = False


@dataclass(frozen=True)
class EvaluationSet:
    folder: Path
    images: Sequence[str]
    """The collection to index."""
    queries: Sequence[Query]
    truth: Mapping[str, Truth]
    """By label."""
    notes: Sequence[str] = ()
    """What was left out or derived, in sentences."""

    @property
    def paths(self) -> list[Path]:
        """What to pass to `Index.add`."""
        return [self.folder / image for image in self.images]

    def truth_for(self, query: Query) -> Truth:
        """The query's own picture is junk. Any other picture that is listed as both right and junk is right."""
        listed = self.truth.get(query.label, Truth())
        right = {image: boxes for image, boxes in listed.right.items() if image != query.image}
        return Truth(right, {query.image, *(listed.junk - right.keys())})
