"""How large a picture is while components work on it, and how an extractor gets through a large one."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from ..base.arrays import Array
from ..plugin import Features

USUAL_SIDE = 800
"""Smaller pictures are enlarged to it, and larger ones shrunk to it for an extractor that takes no tiles."""
# A camera's pixels are soft, so little is lost in halving a photograph. A screenshot is sharp, and no larger than this.
_SHARP_AREA, _LEAST_SCALE = 3_000_000, 0.5
# These bound the memory of a picture, its rows, and the error in a stored position.
_MOST_AREA, _MOST_SIDE = 32_000_000, 65_000

_TILE_SIDE = 650
_OVERLAP = 32
# Larger features reach past the overlap, so they come from a copy that is this many times smaller.
_LARGEST_IN_TILE, _COARSER = 8.0, 4


@dataclass(frozen=True)
class Resolution:
    size: int | None
    """The longer side of every picture. None lets it follow the picture."""
    detail: float = 1.0

    def settings(self) -> dict[str, Any]:
        return {"size": self.size} if self.size else {"size": None, "detail": self.detail}

    def longest(self, width: float, height: float) -> int:
        """The longer side in working pixels."""
        if self.size:
            return self.size
        side, area = max(width, height), width * height
        wanted = self.detail * max(USUAL_SIDE, side * min(1, max(_LEAST_SCALE, math.sqrt(_SHARP_AREA / area))))
        return round(min(wanted, side * math.sqrt(_MOST_AREA / area), _MOST_SIDE))


Finder = Callable[[Array, Array | None], Features]
"""From pixels and their mask."""


def in_shrunk_copy(find: Finder, pixels: Array, mask: Array | None, zoom: float) -> Features:
    if zoom <= 1:
        return find(pixels, mask)
    size = np.maximum(1, np.rint(np.array(pixels.shape[1::-1]) / zoom)).astype(int).tolist()
    small = None if mask is None else cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    found = find(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), small)
    xy = found.points.xy * (np.array(pixels.shape[1::-1]) / size).astype(np.float32)
    return replace(found, points=replace(found.points, xy=xy, scale=found.points.scale * np.float32(zoom)))


def in_tiles(find: Finder, pixels: Array, mask: Array | None) -> Features:
    """Features of all sizes. Each tile has the extractor's whole budget, so busy parts do not starve the rest."""
    if len(_cores(*pixels.shape[:2])) == 1:
        return find(pixels, mask)
    coarse = in_shrunk_copy(partial(in_tiles, find), pixels, mask, _COARSER)
    return _by_rank(
        [coarse[coarse.points.scale >= _LARGEST_IN_TILE], *fine_features(find, pixels, mask, _LARGEST_IN_TILE)]
    )


def fine_features(find: Finder, pixels: Array, mask: Array | None, below: float) -> Iterator[Features]:
    """For each tile, those whose scale is below this."""
    for left, top, right, bottom in _cores(*pixels.shape[:2]):
        x, y = max(0, left - _OVERLAP), max(0, top - _OVERLAP)
        window = np.s_[y : bottom + _OVERLAP, x : right + _OVERLAP]
        found = find(np.ascontiguousarray(pixels[window]), None if mask is None else mask[window].copy())
        points = replace(found.points, xy=found.points.xy + np.array([x, y], np.float32))
        is_own = ((points.xy >= (left, top)) & (points.xy < (right, bottom))).all(axis=1)
        yield Features(points, found.vectors)[is_own & (points.scale < below)]


def _cores(height: int, width: int) -> list[tuple[int, int, int, int]]:
    """Boxes of about equal area that fill the picture."""
    if max(height, width) <= USUAL_SIDE:
        return [(0, 0, width, height)]
    across = max(1, round(min(height, width) / _TILE_SIDE))
    along = max(1, round(height * width / _TILE_SIDE**2 / across))
    rows, columns = (along, across) if height > width else (across, along)
    xs, ys = ([side * n // count for n in range(count + 1)] for side, count in ((width, columns), (height, rows)))
    return [(left, top, right, bottom) for top, bottom in pairwise(ys) for left, right in pairwise(xs)]


def _by_rank(parts: Sequence[Features]) -> Features:
    """Extractors give their strongest first, and so does the whole."""
    return Features.concatenate(parts)[np.argsort(np.concatenate([np.arange(len(p)) for p in parts]), kind="stable")]
