"""What extractors of SIFT descriptors share, whatever their detector."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Features

from .detector import Detector

# A descriptor is 4 rows x 4 columns x 8 gradient directions, so swapping light and dark permutes it.
BINS = np.arange(128).reshape(4, 4, 8)
_SWAPPED = BINS[::-1, ::-1].ravel()


def hellinger(histograms: Array) -> Array:
    """RootSIFT (Arandjelović and Zisserman, 2012). A length of 512, as OpenCV's descriptors have, fits bytes."""
    shares = histograms / np.maximum(histograms.sum(axis=1, keepdims=True, dtype=np.float32), np.float32(1e-9))
    return np.asarray(np.rint(512 * np.sqrt(shares)).clip(0, 255), np.uint8)


class GradientHistograms(Detector):
    """Its `detect` sets `polarity` True on dark blobs."""

    fold_polarity: bool = False
    """Describe dark blobs as light ones, so that an object matches its negative at no cost."""
    point_step: float | None = Field(None, ge=0.01, le=16)
    """Store points in fewer bits, with positions to this many working pixels. None stores six bytes."""

    def stored_step(self) -> float | None:
        return self.point_step

    def provides(self) -> set[str]:
        return {"euclidean vectors"}

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        features = super().extract(pixels, mask, is_query)
        points, vectors, dark = features.points, features.vectors, features.points.polarities()
        if not self.fold_polarity:
            return Features(replace(points, polarity=None), vectors)
        vectors[dark] = vectors[dark][:, _SWAPPED]
        return Features(replace(points, angle=points.angle + np.float32(np.pi) * dark), vectors)
