"""ORB (Rublee et al., 2011), through OpenCV."""

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Features, Points

from ..lib.vision.detector import Detector
from ..lib.vision.object_area import ObjectArea

_PATCH = 31
_EDGE = 16  # OpenCV's 31 leaves nothing of a small query at the coarser levels
_ZOOM = 1.2  # from one level to the next
_SCALES_ACROSS = 12  # a patch is as many times its point's scale as SIFT's is
_REACH = np.ones((2 * (_PATCH // _SCALES_ACROSS) + 1,) * 2, np.uint8)  # of a point of the finest level


class Orb(Detector):
    """FAST corners with 256 comparisons of brightness, packed into 32 bytes."""

    max_features: int = Field(3000, ge=1, le=50_000)
    """The strongest of each level are kept."""
    contrast: int = Field(10, ge=1, le=255)
    """By how many grey values a corner must differ from the ring around it."""
    levels: int = Field(10, ge=1, le=24)
    """Sizes at which corners are sought, each 1.2 times the last."""

    def provides(self) -> set[str]:
        return {"binary vectors"}

    def detect(self, grey: Array, count: int, wanted: ObjectArea | None) -> Features:
        # OpenCV fails on a level that has shrunk to nothing.
        levels = int(np.count_nonzero(min(grey.shape) / _ZOOM ** np.arange(self.levels) > 2 * _EDGE))
        table: Array = np.zeros((0, 5), np.float32)
        vectors: Array = np.zeros((0, 32), np.uint8)
        if levels and count:
            detector = cv2.ORB.create(count, _ZOOM, levels, _EDGE, patchSize=_PATCH, fastThreshold=self.contrast)
            mask = None if wanted is None else cv2.dilate(wanted.mask, _REACH)
            keypoints, found = detector.detectAndCompute(grey, mask)
            if keypoints:
                table, vectors = np.array([(*k.pt, k.size, k.angle, k.response) for k in keypoints], np.float32), found
        # OpenCV multiplies a level's pixel numbers by its zoom, though the level's size is rounded to whole pixels.
        zoom, size = table[:, 2:3] / _PATCH, np.array(grey.shape[::-1], np.float32)
        xy = (table[:, :2] / zoom + 0.5) * size / np.rint(size / zoom)
        points = Points(xy, table[:, 2] / _SCALES_ACROSS, np.radians(table[:, 3]))
        return Features(points, vectors)[np.argsort(-table[:, 4], kind="stable")]
