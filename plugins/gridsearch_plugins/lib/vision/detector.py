"""What extractors of grey keypoints share, whatever they describe: the limits on features, and a query's views."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Extractor, Features

from .object_area import ObjectArea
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
    def detect(self, grey: Array, count: int, wanted: ObjectArea | None) -> Features:
        """The strongest features first.

        Only the first `count` are used, and of a query only those that touch `wanted`.
        """

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        if not is_query:
            # Whatever is transparent is flat by now, and has no features.
            return self.detect(grey, self.max_features, None)[: self.max_features]
        border = round(_BORDER * max(grey.shape))
        inside = np.ones_like(grey) if mask is None else mask.astype(np.uint8)
        views = [(1.0, 0.0)] + [(t, math.pi * n / _DIRECTIONS) for t in self.query_tilts for n in range(_DIRECTIONS)]
        budget = round(self.query_features * max(1, np.count_nonzero(inside) / _SMALL_QUERY))
        parts: list[Features] = []
        for number, (tilt, direction) in enumerate(views):
            view, view_mask, back = tilted(grey, inside, tilt, direction, border)
            wanted = ObjectArea(view_mask)
            # The plain view gets up to half, and the others share what is left.
            sharing = len(views) - number if number else min(2, len(views))
            count = -(-(budget - sum(map(len, parts))) // sharing)
            found = self.detect(view, count, wanted)
            found = found[wanted.touches(found.points.xy, found.points.scale)][:count]
            parts.append(replace(found, points=found.points.transformed(back)))
        return Features.concatenate(parts)
