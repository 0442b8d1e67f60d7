"""Two pictures and no index: whether the object in one is in the other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..base.arguments import ConfigSource, name_of
from ..base.boxes import corners_of, transformed
from ..base.display import Drawn
from ..base.errors import InputError
from ..base.results import Box, Transform
from ..base.system import scratch_folder
from ..input.decoder import PictureSource
from ..input.working_pixels import Picture, object_box
from ..pipeline.precomputed import Precomputed, shown
from ..search.queries import Examples, ExampleSource, single_example, split_examples
from .comparison_overlay import Overlay, overlay_of
from .comparison_picture import draw_matches
from .index import Index
from .pictures import read_picture

# The share of a box that is shown all round it: the whole picture would leave a small logo too small to see.
_SURROUNDINGS = 0.35
# Enough for an overlay to show a small retouch.
_PREVIEW_SIDE = 1600
_OVERLAY_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Comparison(Drawn):
    """Coordinates are pixels of the upright, full-size pictures. Without a match there is no box, transform or pair."""

    previews: tuple[Picture, Picture] = field(repr=False)
    """The object in `a` with its surroundings, and the whole of `b`."""
    match: bool
    confidence: float
    """As a hit's: that of the best guess if there is no match, or 0."""
    box: Box | None = None
    """The object's place in `b`."""
    transform: Transform | None = None
    """From `a` to `b`, if a reranker fitted it."""
    pairs: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 4)), repr=False)
    """The matched points, one a row: x and y in `a`, then in `b`."""
    example: int = field(default=0, repr=False)
    """Which of several examples in `a` the previews, `transform` and `pairs` start from."""
    _close_up: Picture | None = field(default=None, repr=False)

    @property
    def mirrored(self) -> bool:
        return self.transform is not None and bool(np.linalg.det(self.transform) < 0)

    @property
    def verdict(self) -> str:
        return ("Match, mirrored." if self.mirrored else "Match.") if self.match else "No match."

    def picture(self) -> Image.Image:
        """Both pictures side by side under the verdict, with the matched points joined and the object outlined."""
        points = f", {len(self.pairs):,} matched point{'s' * (len(self.pairs) > 1)}" if len(self.pairs) else ""
        caption = f"Confidence {self.confidence:.2f}{points}"
        return draw_matches(self.previews, self.box, self.transform, self.pairs, self.verdict, caption)

    def overlay(self) -> Overlay | None:
        """The object in `a` laid over its place in `b`, and their differences. None if there is no `transform`."""
        if self.transform is None:
            return None
        return overlay_of(self.previews[0], self._close_up or self.previews[1], self.transform, self.pairs)

    def to_json(self) -> dict[str, Any]:
        return {
            "match": self.match,
            "confidence": round(self.confidence, 4),
            "box": self.box and [round(edge, 1) for edge in self.box],
            "transform": self.transform and [list(row) for row in self.transform],
            "mirrored": self.mirrored,
            "pairs": self.pairs.round(1).tolist(),
        }


def compare(
    a: Examples,
    b: ExampleSource,
    *,
    box: Box | None = None,
    config: ConfigSource | None = None,
    mirror: bool = False,
    plugins: Iterable[object] = (),
) -> Comparison:
    """Look in `b` for the object in `a`, or in its `box`. `mirror` also finds the object's mirror image.

    `a` is one example or several, as in a search. `b` is a picture, or a (picture, box) pair to look only there.
    This searches a temporary index of `b` alone, so the verdict means what it does in `Index.search`.
    """
    plugins = list(plugins) if isinstance(plugins, Iterator) else plugins
    if not (examples := split_examples(a, box)):
        raise InputError("A comparison needs at least one example of the object.")
    scene, within = single_example(b, None, "The second picture")
    name_b = name_of(scene, "the second picture")
    read = partial(read_picture, longest=(1, _PREVIEW_SIDE), plugins=plugins)
    objects = [
        read(
            shown(cast(PictureSource, source), "the first picture"),
            box=object_box(source, place),
            margin=_SURROUNDINGS,
            name=name_of(source, "the first picture" if len(examples) == 1 else f"example {number}"),
        )
        for number, (source, place) in enumerate(examples, 1)
    ]
    if within is not None and isinstance(cast(object, scene), Precomputed):
        raise InputError("Precomputed features of the second picture take no box: give only those inside it.")
    preview = read(shown(scene, name_b), box=within, name=name_b)
    with (
        scratch_folder() as folder,
        Index.create(folder, config, plugins=plugins) as index,
    ):
        index.add_image(name_b, scene if within is None else read(scene, box=within, name=name_b, longest=None))
        hits = index.search(examples, top=1, mirror=mirror)
    if not (hits and hits[0].match):
        return Comparison((objects[0], preview), False, hits[0].confidence if hits else 0.0)
    (hit,), (x, y) = hits, preview.origin
    pairs = np.asarray(() if hit.pairs is None else hit.pairs, float).reshape(-1, 4) + np.array([0, 0, x, y])
    x0, y0, x1, y1 = hit.box
    shift = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
    transform = hit.transform and tuple(map(tuple, (shift @ hit.transform).tolist()))
    previews, found = (objects[hit.example], preview), (x0 + x, y0 + y, x1 + x, y1 + y)
    close_up = None
    if transform and (reach := _reach(previews[0], transform, preview.size)):
        close_up = read(shown(scene, name_b), box=reach, margin=_OVERLAY_MARGIN, name=name_b)
    return Comparison(previews, True, hit.confidence, found, transform, pairs, hit.example, close_up)


def overlay_by(transform: Transform, a: PictureSource, box: Box | None, b: PictureSource) -> Overlay:
    """The object in `a` over `b`, where a search has already found the `transform`. No verdict is asked for."""
    read = partial(read_picture, longest=(1, _PREVIEW_SIDE))
    example, whole = read(a, box=box, margin=_SURROUNDINGS), read(b)
    reach = _reach(example, transform, whole.size)
    place = read(b, box=reach, margin=_OVERLAY_MARGIN) if reach else whole
    return overlay_of(example, place, transform, np.zeros((0, 4)))


def _reach(example: Picture, transform: Transform, size: tuple[int, int]) -> Box | None:
    """What the whole object covers of a picture of this `size`, if that is a part of it."""
    corners = corners_of(example.box) / example.scale + example.origin
    points = np.clip(transformed(corners, transform), 0, size)
    (x0, y0), (x1, y1) = points.min(0).tolist(), points.max(0).tolist()
    return (x0, y0, x1, y1) if min(x1 - x0, y1 - y0) >= 1 and (x1 - x0, y1 - y0) != size else None
