"""The patches of a vision transformer as local features."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Extractor, Features

from ..lib.vision.patch_features import grid_features, is_flat
from ..lib.vision.shared_model import ModelName
from ..lib.vision.transformer import transformer

_MOST_A_SIDE = 64


class LearnedPatches(Extractor):
    """One vector for each patch of a regular grid, from a pretrained vision transformer such as DINOv2."""

    model: ModelName = "facebook/dinov2-small"
    patches: int = Field(32, ge=2, le=_MOST_A_SIDE)
    """Along a stored picture's longer side."""
    query_patches: tuple[Annotated[int, Field(ge=2, le=_MOST_A_SIDE)], ...] = Field(
        (6, 10, 16), min_length=1, max_length=8
    )
    """The query is described once for each of these numbers of patches along the object's longer side."""

    def provides(self) -> set[str]:
        return {"patch grid"}

    def lacks(self) -> set[str]:
        return {"scale", "angle"}  # a patch's size follows the grid, and not what it shows

    def identity(self) -> str:
        return transformer(self.model).identity

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        if not is_query:
            return self._grids(pixels, [max(pixels.shape[:2]) / self.patches])
        mask = np.ones(pixels.shape[:2], bool) if mask is None else mask
        _, _, width, height = cv2.boundingRect(mask.astype(np.uint8))
        found = self._grids(pixels, [max(1, width, height) / count for count in self.query_patches])
        # A patch belongs to the object if any of it does: the strokes of a logo may be thinner than a patch.
        distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
        x, y = found.points.xy.astype(int).T
        return found[(distance[y, x] <= found.points.scale) & (not is_flat(pixels))]

    def _grids(self, pixels: Array, sides: list[float]) -> Features:
        """For patches of about each of these sides, row by row. The grid is stretched to fit the picture."""
        model, size = transformer(self.model), np.array(pixels.shape[1::-1])
        sides = [max(side, size.max() / _MOST_A_SIDE) for side in sides]
        running = {}
        for side in dict.fromkeys(sides):  # for a tiny object, all are the finest grid, which is also the slowest
            shape = np.maximum(1, np.rint(size / side)).astype(int) * model.patch
            how = cv2.INTER_AREA if side > model.patch else cv2.INTER_CUBIC
            (running[side],) = model.submit([cv2.resize(pixels, shape.tolist(), interpolation=how)])
        return Features.concatenate([grid_features(running[side].result(), size) for side in sides])
