"""Where in some pictures the stored patches resemble an object."""

import numpy as np

from gridsearch_core.plugin import Array, Box, Field, starts_of

from ..clustering.whitened_codes import are_nothing, code_sums, similarities_to
from ..geometry.fits import grown
from ..geometry.peak_boxes import peak_boxes
from .patch_grids import grid_shapes

FRINGE = 0.05  # of a box, on each side: the patches at an object's edge show mostly its background
_AROUND = 0.5  # of the mean patch around an object is taken off its own, since the model lets the two mix
_MARGIN, _LEAST_MARGIN = 0.2, 1.0  # how far out that is sampled: as a share of the box's side, and in patches
_SAMPLES = 6  # along each side of a box
# Places in a box, from -1 to 1 each way.
_INSIDE = (2 * np.indices((_SAMPLES, _SAMPLES)).reshape(2, -1).T + 1) / _SAMPLES - 1
_RIM = _INSIDE[abs(_INSIDE).max(axis=1) > 1 - 2 / _SAMPLES] / (1 - 1 / _SAMPLES)


class Grids:
    """The patches of some pictures, laid end to end."""

    def __init__(self, field: Field, pictures: Array) -> None:
        """`pictures` ascend, and each has patches."""
        self.pictures, self._sizes, self._shapes = pictures, field.sizes[pictures], grid_shapes(field, pictures)
        self._starts, self._codes = starts_of(field.row_counts[pictures]), field.payloads(pictures)
        self._is_blank = are_nothing(self._codes)

    def patches_across(self, picture: int, box: Box) -> float:
        """The box's shorter side."""
        slot = self.pictures.searchsorted(picture)
        (width, height), (rows, columns) = self._sizes[slot].tolist(), self._shapes[slot].tolist()
        return float(min((box[2] - box[0]) * columns / width, (box[3] - box[1]) * rows / height))

    def means(self, pictures: Array, boxes: Array) -> Array:
        """The mean patch of each box."""
        return self._means(pictures, boxes, _INSIDE)

    def contrasts(self, pictures: Array, boxes: Array) -> Array:
        """The same, less some of what surrounds it."""
        slots = self.pictures.searchsorted(pictures)
        patch = self._sizes[slots] / self._shapes[slots, ::-1]
        margin = np.maximum(_MARGIN * (boxes[:, 2:] - boxes[:, :2]), _LEAST_MARGIN * patch)
        around = self._means(pictures, boxes + np.hstack([-margin, margin]), _RIM)
        return np.asarray(self.means(pictures, boxes) - _AROUND * around)

    def places(self, white: Array, aspect: float, wanted: Array) -> tuple[Array, Array]:
        """The pictures and boxes of up to `wanted` places in each picture, for an object of this width by height."""
        maps = similarities_to(white, self._codes).clip(0) * ~self._is_blank
        slots, shares = peak_boxes(maps, self._shapes, self._sizes, aspect, wanted)
        return self.pictures[slots], grown(shares, FRINGE).clip(0, 1) * np.tile(self._sizes[slots], 2)

    def _means(self, pictures: Array, boxes: Array, places: Array) -> Array:
        """Of the patches at those places that are in the picture."""
        slots, starts, ends = self.pictures.searchsorted(pictures), boxes[:, None, :2], boxes[:, None, 2:]
        shares, shapes = (
            (starts + ends + places * (ends - starts)) / (2 * self._sizes[slots, None]),
            self._shapes[slots],
        )
        is_seen = ((shares >= 0) & (shares < 1)).all(axis=2)
        x, y = (shares * shapes[:, None, ::-1]).astype(np.int64).transpose(2, 0, 1)
        patches = np.where(is_seen, self._starts[slots, None] + y * shapes[:, 1:] + x, -1)
        patches[self._is_blank[patches]] = -1
        return np.asarray(code_sums(self._codes, patches) / np.maximum(is_seen.sum(axis=1, keepdims=True), 1))
