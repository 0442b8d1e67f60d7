"""The shape of the salient object's outline, as one feature."""

from typing import Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from gridsearch_core.plugin import Array, Extractor, Features, Points

from ..lib.vision.saliency import outline_of, salient_object

_LEAST_OUTLINE = 16  # pixels: fewer have no shape


def evenly_spaced(outline: Array, count: int) -> Array:
    """(count, 2): points at equal distances along a closed polygon."""
    closed = np.vstack([outline, outline[:1]]).astype(np.float64)
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(closed, axis=0).T))])
    stops = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(stops, along, axis) for axis in closed.T])


def fourier_magnitudes(points: Array) -> Array:
    """F = |FFT(D)| / N, where D(n) = |p(n) - c| / max |p - c|.

    The centre c takes out a shift, and the maximum a scale. A rotation only moves the start of D, and so its phases.
    """
    distance = np.hypot(*(points - points.mean(axis=0)).T)
    return np.asarray(abs(np.fft.rfft(distance / distance.max())) / len(points))


class Boundary(Extractor):
    """One feature a picture: the Fourier magnitudes of the central distance along the salient object's outline."""

    size: int = Field(256, ge=32, le=4096)
    """The longest side at which the picture is segmented."""
    samples: int = Field(256, ge=8, le=4096)
    """Points along the outline."""
    frequencies: int = Field(32, ge=2)
    """Magnitudes kept, from the lowest."""
    power: float = Field(0.5, gt=0, le=1)
    """The magnitudes are raised to it, so that the first few do not rule the distance."""
    query_contrast: float = Field(0.0, ge=0)
    """A query has no outline unless its object differs from the backdrop by this many times the backdrop's spread."""

    @model_validator(mode="after")
    def _enough_samples(self) -> Self:
        if self.frequencies > self.samples // 2 + 1:
            raise ValueError(f"{self.samples} samples have only {self.samples // 2 + 1} frequencies")
        return self

    def provides(self) -> set[str]:
        return {"euclidean vectors", "outlines"}

    def lacks(self) -> set[str]:
        return {"angle"}

    def segment(self, pixels: Array, mask: Array | None = None, contrast: float = 0.0) -> Array:
        """The object, on a grid whose longest side is `size`."""
        height, width = pixels.shape[:2]
        shape = [max(1, round(side * self.size / max(width, height))) for side in (width, height)]
        if mask is not None:
            mask = cv2.resize(mask.astype(np.uint8), shape, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        return salient_object(cv2.resize(pixels, shape, interpolation=cv2.INTER_AREA), mask, contrast)

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        outline = outline_of(self.segment(pixels, mask, self.query_contrast * is_query))
        if len(outline) < _LEAST_OUTLINE:
            none = np.zeros((0, self.frequencies), np.float32)
            return Features(Points(none[:, :2], none[:, 0], none[:, 0]), none)
        points = evenly_spaced((outline + 0.5) * (max(pixels.shape[:2]) / self.size), self.samples)
        centre = points.mean(axis=0, keepdims=True)
        radius = np.hypot(*(points - centre).T).max(keepdims=True)
        vector = fourier_magnitudes(points)[None, : self.frequencies] ** self.power
        where = Points(centre.astype(np.float32), radius.astype(np.float32), np.zeros(1, np.float32))
        return Features(where, vector.astype(np.float32))
