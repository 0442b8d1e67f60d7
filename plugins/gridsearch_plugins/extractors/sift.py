"""SIFT (Lowe, 2004), through OpenCV."""

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Features, Points

from ..lib.vision.gradient_histograms import BINS, GradientHistograms
from ..lib.vision.object_area import ObjectArea


def _outward_flow() -> Array:
    """Weights that add up how far the gradients in the four central cells point away from the centre."""
    row, column, direction = np.indices(BINS.shape)
    x, y, angle = column - 1.5, 1.5 - row, direction * np.pi / 4
    return np.asarray(((x * np.cos(angle) + y * np.sin(angle)) * (abs(x) < 1) * (abs(y) < 1)).ravel(), np.float32)


_OUTWARD = _outward_flow()


class Sift(GradientHistograms):
    """Difference-of-Gaussian points with 128-byte gradient histograms."""

    contrast: float = Field(0.04, ge=0, le=1)
    """Weaker points are dropped."""

    def detect(self, grey: Array, count: int, wanted: ObjectArea | None) -> Features:
        detector = cv2.SIFT.create(0, 3, self.contrast, 10, 1.6, cv2.CV_8U, enable_precise_upscale=True)
        keypoints, vectors = detector.detectAndCompute(grey, None)
        vectors = vectors if keypoints else np.zeros((0, 128), np.uint8)
        # OpenCV hands over Python objects, and has no call that reads all of their fields at once.
        table = np.array([(*k.pt, k.size, k.angle, k.response) for k in keypoints], np.float32).reshape(-1, 5)
        dark = np.einsum("nd,d->n", vectors, _OUTWARD) > 0
        points = Points(table[:, :2] + 0.5, table[:, 2] / 2, np.radians(table[:, 3]), dark)
        return Features(points, vectors)[np.argsort(-table[:, 4] * np.sqrt(table[:, 2]), kind="stable")]
