"""Features that were computed elsewhere: checking them, and bringing them into working pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..base.arrays import Array
from ..base.errors import PictureError
from ..base.results import Box
from ..input.decoder import MAX_JPEG_PIXELS, PictureSource
from ..input.pictures import BOX_OVERSHOOT, Longest, Picture, checked_box, scale_for
from ..plugin import Features, Points
from ..store.postings import MAX_ROWS
from ..store.trained import Learned, Models
from .stages import Pipeline

PRECOMPUTED = "precomputed features"
"""What an extractor provides if it finds nothing itself, and stands for features that come with each picture."""

# Positions that were saved as float16 are off by up to this share of the picture's side.
_ROUNDING = 2**-10
_SURELY_SHARES = 8  # so many points within one pixel of the corner are no pixels


@dataclass(frozen=True, eq=False)
class Precomputed:
    """A picture's features, in pixels of the upright, full-size picture. They are checked when they are used."""

    xy: ArrayLike
    """(n, 2), with (0, 0) at the top left corner of the first pixel."""
    vectors: ArrayLike
    """(n, d)."""
    size: tuple[int, int] | None = None
    """Width and height. It may be left out if `picture` is given."""
    picture: PictureSource | None = None
    scale: ArrayLike | None = None
    """(n,): the radius."""
    angle: ArrayLike | None = None
    """(n,): radians from the x axis towards the y axis."""


@dataclass(frozen=True)
class Checked:
    """A checked copy of `Precomputed`, without its picture."""

    name: str
    features: Features
    size: tuple[int, int] | None
    has_pixels: bool

    def framed(self, read: Callable[[], Picture], longest: Longest, box: Box | None = None) -> Picture:
        """What `read` gives. Without pixels, a blank with the same geometry, which takes no memory."""
        if self.has_pixels:
            return read()
        assert self.size
        x0, y0, x1, y1 = (0, 0, *self.size) if box is None else checked_box(box, *self.size)
        scale = scale_for(x1 - x0, y1 - y0, longest)
        width, height = (x1 - x0) * scale, (y1 - y0) * scale
        blank = np.broadcast_to(np.uint8(0), (max(1, round(height)), max(1, round(width)), 3))
        return Picture(blank, None, self.size, scale, (x0, y0), (0, 0, width, height))

    def placed(self, pipeline: Pipeline, picture: Picture) -> dict[str, Features]:
        """In the working pixels of `picture`, for each set of features that comes from elsewhere."""
        points, (width, height) = self.features.points, picture.size
        if self.size not in (None, picture.size):
            given = "{} x {}".format(*self.size or ())
            raise PictureError(self.name, f"its 'size' is {given}, but its upright picture is {width} x {height}")
        slack = BOX_OVERSHOOT + _ROUNDING * max(width, height)
        if len(outside := points.xy[~points.inside((-slack, -slack, width + slack, height + slack))]):
            x, y = outside[0]
            raise PictureError(
                self.name,
                f"{len(outside)} of its points, such as ({x:g}, {y:g}), lie outside its {width} x {height} pixels; "
                "give x before y, and width before height",
            )
        xy = (points.xy.clip(0, picture.size) - picture.origin) * picture.scale
        xy, placed = xy.astype(np.float32), {}
        for name in precomputed_in(pipeline):
            has_scale = "scale" not in pipeline.features[name].extractor.words("lacks")
            scale = points.scale * np.float32(picture.scale if has_scale else 1)
            placed[name] = replace(self.features, points=replace(points, xy=xy, scale=scale))
        return placed


def precomputed_in(pipeline: Pipeline) -> list[str]:
    """The names of the features that come from elsewhere."""
    return [name for name, chain in pipeline.features.items() if PRECOMPUTED in chain.extractor.words("provides")]


def learned_length(pipeline: Pipeline, models: Models) -> int:
    """Of the vectors from elsewhere, or 0 if the index has had none."""
    own = (models.get(name) for name in precomputed_in(pipeline))
    return next((model.length for model in own if isinstance(model, Learned)), 0)


def check_length(features: Features, length: int, name: str) -> None:
    """0 is no length yet."""
    if features and length not in (0, own := features.vectors.shape[1]):
        raise PictureError(name, f"its vectors have {own} numbers each, and those of the index have {length}")


def shown(source: PictureSource | Precomputed, name: str) -> PictureSource:
    """Something to draw on: for features without pixels, a grey picture of their size."""
    if not isinstance(source, Precomputed):
        return source
    if source.picture is not None:
        return source.picture
    return Image.new("L", _size(source.size, name) or (1, 1), 128)


def checked(pipeline: Pipeline, source: object, name: str) -> Checked | None:
    """None for a plain picture. Raises PictureError if it is not what the pipeline takes."""
    names = precomputed_in(pipeline)
    if not isinstance(source, Precomputed):
        if names:
            raise PictureError(
                name, "the index takes features that were computed elsewhere, so give `Precomputed` in Python"
            )
        return None
    if not names:
        raise PictureError(name, "the index extracts its own features; one made with the preset 'precomputed' does not")
    if source.picture is None and source.size is None:
        raise PictureError(name, "precomputed features need a 'size' or a 'picture'")
    uses_pixels = any(stage.component.uses_pixels or not stage.component.features for stage in pipeline.fields.values())
    if source.picture is None and (uses_pixels or len(names) < len(pipeline.features)):
        raise PictureError(name, "other parts of the pipeline work on pixels, so give its 'picture' too")
    points, vectors = _points(source, name), _numbers(source.vectors, "vectors", name)
    if not (len(points) or vectors.size):
        vectors = np.zeros((0, 1), np.uint8)
    if vectors.ndim != 2 or len(vectors) != len(points) or not vectors.shape[1]:
        advice = "; transpose them" if vectors.shape[1:] == (len(points),) else ""
        raise PictureError(name, f"'vectors' must have the shape ({len(points)}, length), not {vectors.shape}{advice}")
    extractors = [pipeline.features[one].extractor for one in names]
    for part in ("scale", "angle"):
        is_given = getattr(source, part) is not None
        if len(points) and (odd := [stage for stage in extractors if is_given == (part in stage.words("lacks"))]):
            has, takes = ("have", "takes none") if is_given else ("lack", "needs one")
            raise PictureError(name, f"its features {has} the '{part}', but the index's {odd[0]} {takes}")
    if any("binary vectors" in stage.words("provides") for stage in extractors):
        if vectors.dtype != np.uint8:
            raise PictureError(name, f"binary vectors must be uint8, as `numpy.packbits` gives, not {vectors.dtype}")
    else:
        # All are read back as float32, so that pictures of different types mix. Small types are kept small.
        is_small = np.can_cast(vectors.dtype, np.float16)
        vectors = vectors.astype(np.float16 if is_small else np.float32, copy=False)
    return Checked(name, Features(points, vectors), _size(source.size, name), source.picture is not None)


def _numbers(value: Any, part: str, name: str) -> Array:
    try:
        array = np.asarray(value).copy()
    except (TypeError, ValueError, RuntimeError) as error:
        raise PictureError(name, f"'{part}' is not an array of numbers ({error})") from None
    if array.dtype.kind not in "buif":
        raise PictureError(name, f"'{part}' is not an array of numbers")
    if array.dtype.kind == "f" and not (abs(array) <= np.finfo(np.float32).max).all():
        raise PictureError(name, f"'{part}' has NaN or infinity")
    return array


def _points(source: Precomputed, name: str) -> Points:
    xy = _numbers(source.xy, "xy", name).astype(np.float32)
    if not xy.size:
        return Points(xy.reshape(0, 2))
    if xy.ndim != 2 or xy.shape[1] != 2:
        raise PictureError(name, f"'xy' must have the shape (points, 2), not {xy.shape}")
    if len(xy) > MAX_ROWS:
        raise PictureError(name, f"it has {len(xy):,} features, and the limit is {MAX_ROWS:,}")
    if len(xy) >= _SURELY_SHARES and np.ptp(xy) <= 2 and abs(xy).max() <= 1.5:
        raise PictureError(name, "'xy' must be in pixels, not in shares of the picture")
    parts = {}
    for part in ("scale", "angle"):
        if (value := getattr(source, part)) is not None:
            parts[part] = _numbers(value, part, name).astype(np.float32)
            if parts[part].shape != (len(xy),):
                raise PictureError(name, f"'{part}' must have the shape ({len(xy)},), not {parts[part].shape}")
    points = Points(xy, **parts)
    if points.scale.min() <= 0:
        raise PictureError(name, "'scale' must be above zero")
    if (widest := abs(points.angle).max()) > 2 * math.pi + 0.01:
        raise PictureError(name, f"'angle' must be in radians, from -2 pi to 2 pi, but it reaches {widest:g}")
    return points


def _size(size: object, name: str) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = _numbers(size, "size", name).astype(float)
    if sides.shape != (2,) or (sides < 1).any() or (sides % 1).any() or sides.prod() > MAX_JPEG_PIXELS:
        raise PictureError(name, f"'size' must be a picture's width and height in whole pixels, not {size!r}")
    return int(sides[0]), int(sides[1])
