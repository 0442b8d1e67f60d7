"""SigLIP's vectors for a picture and for regions of it, or the patches of the same look."""

import math
import threading
from typing import Literal

import cv2
import numpy as np
import xxhash
from pydantic import Field

from gridsearch_core.plugin import Array, Extractor, Features, Points

from ..lib.vision.patch_features import are_blank, as_directions, grid_features, is_flat
from ..lib.vision.shared_model import ModelName
from ..lib.vision.siglip import DEFAULT_MODEL, siglip, stretched
from ..lib.vision.window_layout import levels

# A query is also seen as in a stored picture, where it takes up only a part of a window: about this share of its side.
_SHARES, _LONGEST = (0.6, 0.27), 0.8

# One look gives both kinds of features, and a pipeline asks for the second right after the first.
_last_look = threading.local()


class Siglip(Extractor):
    """Looks at a picture through overlapping windows, and gives a vector for each window or for each patch."""

    full_detail = True
    gives: Literal["regions", "patches"] = "regions"
    model: ModelName = DEFAULT_MODEL
    patches: int = Field(12, ge=4, le=32)
    """Along a window's side. Time grows with its square."""

    def provides(self) -> set[str]:
        return {"patch grid" if self.gives == "patches" else "regions"}

    def lacks(self) -> set[str]:
        return {"scale", "angle"}  # sizes follow the windows, and not what they show

    def identity(self) -> str:
        return siglip(self.model).identity

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        contents = (None if each is None else xxhash.xxh3_128_digest(each.tobytes()) for each in (pixels, mask))
        key = self.model, self.patches, is_query, pixels.shape, *contents
        if getattr(_last_look, "key", None) != key:
            _last_look.features = self._of_query(pixels, mask) if is_query else self._of_picture(pixels)
            _last_look.key = key
        features: Features = _last_look.features[self.gives]
        return features

    def _of_picture(self, pixels: Array) -> dict[str, Features]:
        height, width = pixels.shape[:2]
        layout = list(levels(width, height, self.patches))
        boxes = np.vstack([level.boxes(width, height) for level in layout])
        windows = [pixels[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)] for x0, y0, x1, y1 in boxes.tolist()]
        seen = siglip(self.model).see(windows, self.patches)
        grid = layout[0].joined([each.patches for each in seen[: len(layout[0].corners())]])
        grid[are_blank(pixels, *grid.shape[:2])] = 0
        return {
            "regions": _regions(boxes, [each.vector for each in seen]),
            "patches": grid_features(grid, np.array([width, height])),
        }

    def _of_query(self, pixels: Array, mask: Array | None) -> dict[str, Features]:
        mask = np.ones(pixels.shape[:2], bool) if mask is None or not mask.any() else mask
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        model, centre = siglip(self.model), np.array([x + width / 2, y + height / 2])
        sides = [max(math.sqrt(width * height) / share, max(width, height) / _LONGEST) for share in _SHARES]
        framed = [_framed(pixels, centre, side, self.patches * model.patch) for side in sides]
        seen = model.see([pixels[y : y + height, x : x + width], *framed], self.patches)
        # Of the grids, the object has the patches under it. One that is thinner than a patch has the nearest row.
        grids = []
        for view, side in zip(seen[1:], sides, strict=True):
            grid, reach = grid_features(view.patches, np.array([side, side])), np.array([width, height]) / 2
            offsets = grid.points.xy - side / 2
            inside = (abs(offsets) <= np.maximum(reach, 0.51 * side / self.patches)).all(axis=1)
            xy = (centre + offsets.clip(-0.99 * reach, 0.99 * reach)).astype(np.float32)
            grids.append(Features(Points(xy, grid.points.scale, grid.points.angle), grid.vectors)[inside])
        boxes = np.tile([x, y, x + width, y + height], (len(seen), 1))
        found = {"regions": _regions(boxes, [each.vector for each in seen]), "patches": Features.concatenate(grids)}
        return {kind: features[:0] for kind, features in found.items()} if is_flat(pixels) else found


def _regions(boxes: Array, vectors: list[Array]) -> Features:
    """A point's scale is half the longer side of its box."""
    boxes = boxes.astype(np.float32)
    xy, scale = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 2
    return Features(Points(xy, scale, np.zeros_like(scale)), as_directions(np.array(vectors)))


def _framed(pixels: Array, centre: Array, side: float, size: int) -> Array:
    """The square of this side around `centre`, at `size` pixels. Beyond the picture it has the colour of its rim."""
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    # Around a speck, the whole picture at this scale would take gigabytes.
    (x0, y0), (x1, y1) = np.floor(centre - side).clip(0).astype(int), np.ceil(centre + side).astype(int)
    pixels, centre = pixels[y0:y1, x0:x1], centre - (x0, y0)
    shrunk = stretched(pixels, *(max(1, round(each * size / side)) for each in pixels.shape[1::-1]))
    shift = np.rint(size / 2 - centre * shrunk.shape[1::-1] / pixels.shape[1::-1])
    move = np.column_stack([np.eye(2), shift])
    return np.asarray(cv2.warpAffine(shrunk, move, (size, size), borderValue=np.median(rim, axis=0).tolist()))
