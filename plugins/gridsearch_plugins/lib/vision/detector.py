"""What extractors of grey keypoints share, whatever they describe: the limits on features, and a query's views."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Extractor, Features

from .tilted_views import tilted

_BORDER = 0.15  # of a query's longest side: detectors find no large feature close to the edge of a picture
_DIRECTIONS = 4
_SMALL_QUERY = 400 * 400


class Detector(Extractor):
    tiles = True
    max_features: int = Field(4000, ge=1, le=50_000)
    """The strongest are kept."""
    query_features: int = Field(4000, ge=1, le=50_000)
    """In all views of a query together. A query larger than 400 by 400 pixels gets more, in proportion."""
    query_tilts: tuple[Annotated[float, Field(gt=1, le=8)], ...] = Field((), max_length=8)
    """Also describe the query squeezed by each of these factors, in four directions."""

    @abstractmethod
    def detect(self, grey: Array, count: int, wanted: Array | None) -> Features:
        """The strongest features first.

        Only the first `count` are used. `wanted`, if given, has each pixel's distance from the object, and features
        for which `touches` is false are not used either.
        """

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        if not is_query:
            # Whatever is transparent is flat by now, and has no features.
            return self.detect(grey, self.max_features, None)[: self.max_features]
        border = round(_BORDER * max(grey.shape))
        inside = np.full(grey.shape, 255, np.uint8) if mask is None else mask.astype(np.uint8) * 255
        views = [(1.0, 0.0)] + [(t, math.pi * n / _DIRECTIONS) for t in self.query_tilts for n in range(_DIRECTIONS)]
        budget = round(self.query_features * max(1, np.count_nonzero(inside) / _SMALL_QUERY))
        parts: list[Features] = []
        for number, (tilt, direction) in enumerate(views):
            view, view_mask, back = tilted(grey, inside, tilt, direction, border)
            distance = cv2.distanceTransform((view_mask < 128).astype(np.uint8), cv2.DIST_L2, 3)
            # The plain view gets up to half, and the others share what is left.
            sharing = len(views) - number if number else min(2, len(views))
            count = -(-(budget - sum(map(len, parts))) // sharing)
            found = self.detect(view, count, distance)
            found = found[touches(distance, found.points.xy, found.points.scale)][:count]
            parts.append(replace(found, points=found.points.transformed(back)))
        return Features.concatenate(parts)


def touches(distance: Array, xy: Array, scale: Array) -> Array:
    """Whether each feature belongs to the object. The hole in a letter O is transparent, yet its feature does."""
    x, y = xy.astype(int).T
    return np.asarray(distance[y.clip(0, distance.shape[0] - 1), x.clip(0, distance.shape[1] - 1)] <= 1.5 * scale)
