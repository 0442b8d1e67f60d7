"""RootSIFT at peaks of the Hessian, in compiled kernels."""

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Features, Points

from ..lib.vision.gradient_histograms import GradientHistograms, hellinger
from ..lib.vision.hessian_peaks import hessian_peaks
from ..lib.vision.object_area import ObjectArea
from ..lib.vision.patch_histograms import histograms, orientations
from ..lib.vision.scale_space import Pyramid

# Lengths are in units of a point's scale.
ORIENTATION_RADIUS = 5.0
CELL = 3.6  # SIFT has 3. Letters and plain shapes need more of their surroundings to tell them apart.
BLUR = 0.9
# SIFT has 0.8. Symmetric shapes have rival directions, and only one that both pictures keep can match.
SECOND_DIRECTION = 0.5
_LARGEST_BIN = 0.3  # of a histogram's length, so that one hard edge cannot rule it


class HessianSift(GradientHistograms):
    """RootSIFT at peaks of the Hessian: faster than SIFT, and with more to match in plain shapes such as logos."""

    max_features: int = Field(3000, ge=1, le=50_000)
    """The strongest are kept."""
    contrast: float = Field(1.5, gt=0, le=255)
    """Weaker points are dropped. In grey values, and so low that dark and flat pictures still have features."""

    def detect(self, grey: Array, count: int, wanted: ObjectArea | None) -> Features:
        pyramid = Pyramid.of(grey)
        peaks = hessian_peaks(pyramid, self.contrast, wanted)
        # Large features go first: they survive when the object is smaller in the other picture.
        peaks = peaks[np.argsort(-peaks[:, 3] * peaks[:, 2], kind="stable")[:count]]
        return self.describe(pyramid, peaks, count)

    def describe(self, pyramid: Pyramid, peaks: Array, count: int) -> Features:
        planes, places = pyramid.placed(peaks, 1.0)
        angles = orientations(pyramid.pixels, planes, places, ORIENTATION_RADIUS, SECOND_DIRECTION)
        peak, which = (numbers[:count] for numbers in np.nonzero(~np.isnan(angles)))
        peaks, angle = peaks[peak], angles[peak, which]
        vectors = histograms(pyramid.pixels, *pyramid.placed(peaks, BLUR), CELL, angle)
        return Features(Points(peaks[:, :2] + np.float32(0.5), peaks[:, 2], angle, peaks[:, 4] > 0), root_sift(vectors))


def root_sift(raw: Array) -> Array:
    return hellinger(np.minimum(raw, _LARGEST_BIN * np.sqrt(np.einsum("nd,nd->n", raw, raw))[:, None]))
