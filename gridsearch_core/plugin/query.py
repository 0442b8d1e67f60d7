"""What is searched for, and what is found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..base.arrays import Array
from ..base.frozen import quickly_made
from ..base.results import Box, Metadata
from .features import Codes, Features, Rows


@dataclass(frozen=True)
class Example:
    """One picture of the object, or of something that it is not."""

    outline: Box
    """The object's box, in the same working pixels as the points."""
    features: Mapping[str, Features]
    rows: Mapping[str, Rows]
    """By field. A field for which the example has nothing is absent."""
    codes: Mapping[str, Codes] = field(default_factory=dict)
    """What the quantizers made of `features`, by the same names. Absent where there are none."""
    pixels: Array | None = None
    """(h, w, 3) uint8 RGB, of the outline. None for a packet, and for an example that a reranker has built."""
    mask: Array | None = None
    """(h, w) bool: which of `pixels` are the object. None if all are."""
    number: int | None = None
    """Which of the user's positive or negative examples it is, from 0. None for one that a reranker has built."""
    mirrored: bool = False
    """Whether it is that example flipped left to right. Its pixels, mask and points are all flipped."""


@dataclass(frozen=True)
class Query:
    positives: tuple[Example, ...]
    """Each distinct example of the user's. With `mirror`, each is followed by its mirror image, here and below."""
    negatives: tuple[Example, ...] = ()
    instances: int = 1
    """How many boxes the user wants in one picture, at most."""
    min_confidence: float = 0.5
    """The user counts a hit that is this sure as a match, so a reranker that drops guesses keeps those."""


@quickly_made
@dataclass(frozen=True)
class Candidate:
    """A hit on its way through the pipeline, in working pixels. Change one with `dataclasses.replace`."""

    picture: int
    """The picture's number in the collection that is being searched."""
    score: float
    box: Box
    confidence: float = 0.0
    match: bool = False
    transform: Array | None = None
    """3x3, from the positive example to the picture."""
    example: int = 0
    """The place of that example in `Query.positives`."""
    pairs: Array | None = None
    """(n, 4): the x and y of each verified match in the example, then in the picture."""
    swapped: bool = False
    """Whether each verified point has the opposite `polarity` to its partner in the example."""
    notes: Metadata = field(default_factory=dict)
    """Plain values for the user, by name. They become the hit's `notes`."""
