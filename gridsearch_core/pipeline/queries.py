"""From the user's pictures to examples, and from candidates back to the user's pixels."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import QueryError
from ..input.pictures import PictureSource, read_picture
from ..plugin import Box, Candidate, Features
from ..results import Hit
from ..store.records import Entry
from .describing import extract
from .stages import Pipeline

ExampleSource = PictureSource | tuple[PictureSource, Box | None]
"""A picture, or a picture and a box in it."""

MAX_EXAMPLES = 100
# Features near the edge of a box describe pixels beyond it, so the extractor sees this share of the box all round.
_MARGIN = 0.2


@dataclass(frozen=True)
class Extracted:
    """An example before quantization. Its working pixels start at the corner of its box."""

    name: str
    outline: Box
    features: Mapping[str, Features]
    pixels: Array
    to_working: Array
    """3x3, from the pixels of the user's picture."""


def split_examples(
    given: ExampleSource | Sequence[ExampleSource], box: Box | None = None
) -> list[tuple[PictureSource, Box | None]]:
    def is_pair(value: object) -> bool:
        if not isinstance(value, tuple | list) or len(value) != 2:
            return False
        if isinstance(value[1], np.ndarray):
            return value[1].ndim == 1
        return value[1] is None or (isinstance(value[1], tuple | list) and not is_pair(value[1]))

    several = given if isinstance(given, tuple | list) and not is_pair(given) else [given]
    examples: list[tuple[PictureSource, Box | None]] = [one if is_pair(one) else (one, None) for one in several]  # type: ignore[misc]
    if len(examples) > MAX_EXAMPLES:
        raise QueryError(
            f"A search takes at most {MAX_EXAMPLES} positive and as many negative examples, not {len(examples)}."
        )
    if box is None:
        return examples
    if len(examples) != 1 or examples[0][1] is not None:
        raise QueryError("'box' goes with a single picture: give several examples as (picture, box) pairs.")
    return [(examples[0][0], box)]


def extract_example(pipeline: Pipeline, source: PictureSource, box: Box | None) -> Extracted:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the query"
    picture = read_picture(source, longest=pipeline.query_sizes, box=box, margin=_MARGIN)
    mask = np.zeros(picture.pixels.shape[:2], bool)
    x0, y0, x1, y1 = picture.box
    mask[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)] = True
    if picture.mask is not None:
        mask &= picture.mask
        if not mask.any():
            raise QueryError(f"There is nothing to search for in {name}: it is wholly transparent.")
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        x0, y0, x1, y1 = max(x0, columns[0]), max(y0, rows[0]), min(x1, columns[-1] + 1), min(y1, rows[-1] + 1)
    outline = (0.0, 0.0, float(x1 - x0), float(y1 - y0))
    features = {}
    for key, found in extract(pipeline, picture.pixels, mask, is_query=True).items():
        moved = replace(found.points, xy=found.points.xy - np.array([x0, y0], np.float32))
        features[key] = Features(moved, found.vectors)[moved.inside(outline)]
    scale, (left, top) = picture.scale, picture.origin
    to_working = np.array([[scale, 0, -left * scale - x0], [0, scale, -top * scale - y0], [0, 0, 1]])
    pixels = picture.pixels[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)]
    return Extracted(name, outline, features, pixels, to_working)


def to_hit(candidate: Candidate, entry: Entry, size: int, examples: Sequence[Extracted]) -> Hit:
    """`size` is the longest side of the pictures in working pixels."""
    width, height = entry.size
    zoom = max(entry.size) / size
    x0, y0, x1, y1 = (
        min(max(0.0, float(e) * zoom), float(n)) for e, n in zip(candidate.box, entry.size * 2, strict=True)
    )
    to_working = examples[candidate.example].to_working
    transform = None
    pairs: tuple[tuple[float, float, float, float], ...] = ()
    if candidate.transform is not None:
        transform = tuple(map(tuple, (candidate.transform @ to_working * [[zoom], [zoom], [1]]).tolist()))
    if candidate.pairs is not None:
        full = (candidate.pairs - [*to_working[:2, 2], 0, 0]) / [*to_working.diagonal()[:2], 1 / zoom, 1 / zoom]
        pairs = tuple(map(tuple, full.tolist()))
    return Hit(
        entry.id,
        float(candidate.score),
        (x0, y0, x1, y1),
        bool(candidate.match),
        float(candidate.confidence),
        (width, height),
        dict(entry.metadata),
        transform,
        int(candidate.example),
        pairs,
    )
