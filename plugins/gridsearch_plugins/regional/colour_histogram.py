"""Colour as a regional feature, which the paper's conclusion proposes."""

from typing import ClassVar

import cv2
import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Codes, Grid, Points, RegionalFeature, Rows

# Below either of these, of 255, a pixel's hue is mostly noise or the colour of the light.
_LEAST_SATURATION, _LEAST_VALUE = 64, 48


class ColourHistogram(RegionalFeature):
    """The share of each cell's pixels in each hue and each shade of grey. A full cell weighs as much as one word."""

    uses_pixels: ClassVar[bool] = True
    features: None = None
    hues: int = pydantic.Field(12, ge=1, le=64)
    greys: int = pydantic.Field(3, ge=1, le=64)
    min_share: float = pydantic.Field(0.05, ge=0, lt=1)
    """A colour with no more of a cell's pixels is not stored."""

    def provides(self) -> set[str]:
        return {"histograms by cell"}

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert pixels is not None
        hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL))
        steps, bins = np.arange(256), self.hues + self.greys
        # Rounded, so that red lies in the middle of a bin and not across two.
        hue_bins, grey_bins = (steps * self.hues + 128) // 256 % self.hues, self.hues + steps * self.greys // 256
        is_grey = (saturation < _LEAST_SATURATION) | (value < _LEAST_VALUE)
        colour = np.where(is_grey, cv2.LUT(value, grey_bins.astype("u1")), cv2.LUT(hue, hue_bins.astype("u1")))
        cells = np.arange(grid.height)[:, None] // grid.cell * grid.columns + np.arange(grid.width) // grid.cell
        counts = np.bincount((cells * bins + colour).ravel(), minlength=len(grid) * bins).reshape(-1, bins)
        totals = counts.sum(axis=1, keepdims=True)
        cell, term = np.nonzero(counts > self.min_share * totals)
        return Rows(term, cell=cell, weight=(counts[cell, term] / totals.max()).astype(np.float32))
