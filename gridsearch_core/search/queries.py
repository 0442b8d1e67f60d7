"""From the user's pictures to examples, and from candidates back to the user's pixels."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import lru_cache
from io import IOBase
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import xxhash

from ..base.arguments import name_of
from ..base.arrays import Array
from ..base.errors import QueryError
from ..base.results import Hit, Stored
from ..base.spelling import on_disk
from ..input.decoder import PictureSource
from ..input.working_pixels import Picture, object_box
from ..pipeline.features import extract, make_example
from ..pipeline.precomputed import Precomputed, check_length, checked, learned_length, precomputed_in
from ..pipeline.stages import Pipeline
from ..plugin import Box, Candidate, Example, Features
from ..store.entries import Entry
from ..store.trained import Models
from .artwork import trimmed
from .origins import Origin, origin_of
from .packets import fingerprint_of, packet_bytes, parse_packet

Shown = PictureSource | Precomputed | Stored
Given = tuple[Shown, Box | None]
ExampleSource = Shown | Given
"""A picture, a picture and a box in it, or a packet as bytes or a file."""
Examples = ExampleSource | Iterable[ExampleSource]

MAX_EXAMPLES = 100
# Features near the edge of a box describe pixels beyond it, so the extractor sees this share of the box all round.
_MARGIN = 0.2


@dataclass(frozen=True)
class Extracted:
    """An example before it has rows. Its working pixels start at the corner of its box."""

    name: str
    outline: Box
    features: Mapping[str, Features]
    pixels: Array | None
    to_working: Array
    """3x3, from the pixels of the user's picture."""
    number: int
    """Among the examples that the user gave."""
    compact: Mapping[str, Array] | None = None
    """The codes of features that came quantized. Their vectors have no columns."""
    mask: Array | None = None
    origins: tuple[Origin, ...] = ()
    """One for each time that the user gave it."""


class StoredExample(NamedTuple):
    """A picture of the index, and the ways to read it."""

    entry: Entry
    read: Callable[..., Picture]
    """As `read_picture`, whatever source it is given."""
    features: Callable[[], Precomputed]


def listed_examples(given: object, most: int | None = None) -> list[Any]:
    """One example, or up to `most` of any collection of them. Whatever is neither is left for the decoder to refuse."""
    return [given] if is_single(given) else list(islice(cast(Iterable[Any], given), most))


def is_single(given: object) -> bool:
    is_one = isinstance(given, str | bytes | bytearray | memoryview | np.ndarray | Mapping | IOBase | os.PathLike)
    return is_one or _is_pair(given) or not isinstance(given, Iterable)


def _is_pair(value: object) -> bool:
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    if isinstance(value[1], np.ndarray):
        return value[1].ndim == 1
    return value[1] is None or (isinstance(value[1], tuple | list) and not _is_pair(value[1]))


def split_examples(given: Examples, box: Box | None = None) -> list[Given]:
    """Every picture argument of the API is taken apart here."""
    several = listed_examples(given, None if isinstance(given, Sized) else MAX_EXAMPLES + 1)
    if len(several) > MAX_EXAMPLES:
        count = len(several) if isinstance(given, Sized) else "more"
        raise QueryError(f"A search takes at most {MAX_EXAMPLES} positive and as many negative examples, not {count}.")
    examples = [(_checked(one[0]), one[1]) if _is_pair(one) else (_checked(one), None) for one in several]
    if box is None:
        return examples
    if len(examples) != 1 or examples[0][1] is not None:
        raise QueryError("'box' goes with a single picture: give several examples as (picture, box) pairs.")
    return [(examples[0][0], box)]


def single_example(given: Examples, box: Box | None, role: str) -> tuple[PictureSource, Box | None]:
    """Where there is no index. The decoder refuses `Stored` and packets."""
    if len(examples := split_examples(given, box)) != 1:
        raise QueryError(f"{role} must be one picture, or one (picture, box) pair, not {len(examples)}.")
    return cast(PictureSource, examples[0][0]), examples[0][1]


def _checked(source: Shown) -> Shown:
    """A file is given the spelling that it has on disk."""
    if isinstance(source, Stored) and not isinstance(source.id, str):
        raise QueryError(f"Stored takes a picture's id, which is a string, not {type(source.id).__name__}.")
    if isinstance(source, os.PathLike) and not isinstance(os.fspath(source), str):
        source = os.fsdecode(source)
    if isinstance(source, str | os.PathLike) and (path := on_disk(Path(source))) != Path(source):
        return path
    return source


def read_examples(
    pipeline: Pipeline,
    models: Callable[[], Models],
    given: Sequence[Given],
    mirror: bool,
    locate: Callable[[Stored], StoredExample],
) -> list[Extracted]:
    """Each distinct example once, under its first number, so that repeating one gives it no more weight."""
    examples: dict[int, Extracted] = {}
    from_elsewhere = precomputed_in(pipeline)
    for number, (source, box) in enumerate(given):
        flips = (False, True) if mirror else (False,)
        stored = None
        if isinstance(source, Stored):
            stored = locate(source)
            own = stored.features() if from_elsewhere else source.id
            views = [extract_example(pipeline, own, box, number, flip, stored.read) for flip in flips]
        elif (packet := packet_bytes(source)) is None:
            views = [extract_example(pipeline, source, box, number, flip) for flip in flips]
        elif box is not None or mirror:
            raise QueryError("A packet holds no pixels, so it can be neither cut to a box nor mirrored.")
        else:
            views = [packet_example(pipeline, models(), packet, source, number)]
        for name in from_elsewhere if views[0].compact is None else ():
            check_length(views[0].features[name], learned_length(pipeline, models()), views[0].name)
        keys = list(map(_content_key, views))
        for key, view in zip(keys, views, strict=True):
            examples.setdefault(key, view)
        upright = examples[keys[0]]
        box = None if box is None else cast(Box, tuple(map(float, box)))
        origin = origin_of(stored.entry if stored else _picture_of(source), box)
        examples[keys[0]] = replace(upright, origins=(*upright.origins, origin))
    return list(examples.values())


def _picture_of(source: Shown) -> Any:
    return source.picture if isinstance(source, Precomputed) else source


def _content_key(example: Extracted) -> int:
    """The same however the picture was named: by a path, as bytes, or as `Stored`."""
    arrays = [example.to_working, example.pixels, example.mask, *(example.compact or {}).values()]
    arrays += [part for found in example.features.values() for part in (found.points.xy, found.vectors)]
    digest = xxhash.xxh3_128(repr(example.outline).encode())
    for array in arrays:
        digest.update(b"" if array is None else array.tobytes())
    return digest.intdigest()


def compact_features(pipeline: Pipeline) -> tuple[str, int]:
    """The name of the features that packets carry, and the length of their codes."""
    for name, chain in pipeline.features.items():
        with chain.quantizer.running() as quantizer:
            if width := quantizer.compact_bytes():
                return name, width
    raise QueryError("This pipeline takes no packets, because none of its quantizers has compact codes.")


def packet_example(pipeline: Pipeline, models: Models, content: bytes, source: object, number: int) -> Extracted:
    packet = parse_packet(content, name := name_of(source, "the query"))
    key, width = compact_features(pipeline)
    if key not in models or packet.fingerprint != fingerprint_of(models[key]) or packet.codes.shape[1] != width:
        raise QueryError(
            f"Cannot search for {name}: the packet was made for another index, or before this one last relearned; "
            "export the encoder again."
        )
    zoom, x, y = packet.placement
    features = {key: Features(packet.points, np.zeros((len(packet.points), 0), np.uint8))}
    to_working = np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]])
    return Extracted(name, (0.0, 0.0, *packet.size), features, None, to_working, number, {key: packet.codes})


def extract_example(
    pipeline: Pipeline,
    source: PictureSource | Precomputed,
    box: Box | None,
    number: int = 0,
    mirrored: bool = False,
    read: Callable[..., Picture] | None = None,
) -> Extracted:
    content = _picture_of(source)
    name, box = name_of(content, "the query"), object_box(content, box)
    if (given := checked(pipeline, source, name)) and mirrored:
        raise QueryError("Precomputed features cannot be mirrored: give the mirror image's as a further example.")

    def read_box(within: Box | None) -> Picture:
        return (read or pipeline.sources.read)(content, longest=pipeline.query_longest, box=within, margin=_MARGIN)

    def read_object() -> Picture:
        is_trimmed = box is None and pipeline.trims_queries
        return trimmed(read_box, _MARGIN, pipeline.query_sizes[0]) if is_trimmed else read_box(box)

    picture = given.framed(read_object, pipeline.query_longest, box) if given else read_object()
    scale, (left, top) = picture.scale, picture.origin
    to_working = np.array([[scale, 0, -left * scale], [0, scale, -top * scale], [0, 0, 1]])
    if mirrored:
        width, (x0, y0, x1, y1) = picture.pixels.shape[1], picture.box
        pixels, opaque = (None if part is None else part[:, ::-1].copy() for part in (picture.pixels, picture.mask))
        picture = replace(picture, pixels=pixels, mask=opaque, box=(max(0, width - x1), y0, width - x0, y1))  # type: ignore[arg-type]
        to_working[0] = [-scale, 0, width + left * scale]
    mask = np.zeros(picture.pixels.shape[:2], bool)
    x0, y0, x1, y1 = picture.box
    side = max(x1 - x0, y1 - y0)
    mask[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)] = True
    if picture.mask is not None:
        mask &= picture.mask
        if not mask.any():
            raise QueryError(f"There is nothing to search for in {name}: it is wholly transparent.")
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        x0, y0, x1, y1 = max(x0, columns[0]), max(y0, rows[0]), min(x1, columns[-1] + 1), min(y1, rows[-1] + 1)
    outline = (0.0, 0.0, float(x1 - x0), float(y1 - y0))
    features = {}
    placed = given.placed(pipeline, picture) if given else None
    for key, found in extract(pipeline, picture.pixels, mask, True, side, placed).items():
        moved = replace(found.points, xy=found.points.xy - np.array([x0, y0], np.float32))
        features[key] = Features(moved, found.vectors)[moved.inside(outline)]
    to_working[:2, 2] -= x0, y0
    window = np.s_[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)]
    opaque = None if picture.mask is None else picture.mask[window]
    pixels = None if content is None else picture.pixels[window]
    return Extracted(name, outline, features, pixels, to_working, number, mask=opaque)


def example_of(pipeline: Pipeline, models: Models, e: Extracted) -> Example:
    """Quantized and bundled, as components get it."""
    example = make_example(pipeline, models, e.outline, e.features, e.pixels, e.mask, e.compact)
    return replace(example, number=e.number, mirrored=bool(e.to_working[0, 0] < 0))


def _within(place: float, length: int) -> float:
    return min(max(0.0, place), float(length))


@lru_cache(64)
def _to_users(x: float, y: float, x_scale: float, y_scale: float, zoom: float) -> tuple[Array, Array]:
    """What to take off pairs, and their factor. Most hits share them."""
    return np.array([x, y, 0, 0]), np.array([1 / x_scale, 1 / y_scale, zoom, zoom])


def to_hit(candidate: Candidate, entry: Entry, size: int, example: Extracted, score: float, **more: Any) -> Hit:
    """`size` is the longest side of the picture in working pixels. `more` are further fields of the hit."""
    # In plain floats, which for so few numbers are several times as fast as NumPy.
    width, height = entry.size
    zoom, ((x_scale, _, x), (_, y_scale, y), _) = max(width, height) / size, example.to_working.tolist()
    x0, y0, x1, y1 = map(float, candidate.box)
    box = x0 * zoom, y0 * zoom, x1 * zoom, y1 * zoom
    if not (box[0] >= 0 and box[1] >= 0 and box[2] <= width and box[3] <= height):
        box = _within(box[0], width), _within(box[1], height), _within(box[2], width), _within(box[3], height)
    transform = pairs = None
    if candidate.transform is not None:
        (a, b, c), (d, e, f), (g, h, i) = candidate.transform.tolist()
        transform = (
            (zoom * a * x_scale, zoom * b * y_scale, zoom * (a * x + b * y + c)),
            (zoom * d * x_scale, zoom * e * y_scale, zoom * (d * x + e * y + f)),
            (g * x_scale, h * y_scale, g * x + h * y + i),
        )
    if candidate.pairs is not None:
        shift, factor = _to_users(x, y, x_scale, y_scale, zoom)
        pairs = (candidate.pairs.astype(float) - shift) * factor
    score, match, confidence = float(score), bool(candidate.match), float(candidate.confidence)
    metadata, notes = dict(entry.metadata), dict(candidate.notes)
    return Hit(
        entry.id,
        score,
        box,
        match,
        confidence,
        entry.size,
        metadata,
        transform,
        example.number,
        pairs,
        notes,
        **entry.whereabouts(),
        taken=entry.taken,
        added=entry.added,
        **more,
    )
