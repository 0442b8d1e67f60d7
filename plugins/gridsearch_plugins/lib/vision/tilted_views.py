"""Views of a query as a camera would see it from the side."""

import math

import cv2
import numpy as np

from gridsearch_core.plugin import Array

# Blur, in pixels, that keeps a picture from aliasing when it is squeezed by a factor t: this times sqrt(t * t - 1).
_ANTIALIAS = 0.6


def _warp(image: Array, mask: Array, linear: Array, border: int) -> tuple[Array, Array, Array]:
    """The whole image and its mask under a linear map, with a border, and the 3x3 transform into them."""
    height, width = image.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ linear.T
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, border - corners.min(axis=0)
    size = tuple(np.ceil(np.ptp(corners, axis=0)).astype(int) + 2 * border)
    # OpenCV counts from the centre of the first pixel, and points count from its corner.
    centred = np.column_stack([linear, matrix[:2, 2] + linear @ [0.5, 0.5] - 0.5])
    return (
        cv2.warpAffine(image, centred, size, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(mask, centred, size),
        matrix,
    )


def tilted(grey: Array, mask: Array, tilt: float, direction: float, border: int) -> tuple[Array, Array, Array]:
    """Both squeezed by `tilt` along `direction`, and the 3x3 transform from the view back to `grey`."""
    cos, sin = math.cos(direction), math.sin(direction)
    view, mask, turn = _warp(grey, mask, np.array([[cos, sin], [-sin, cos]]), 0)
    if tilt > 1:
        view = cv2.GaussianBlur(view, (0, 1), _ANTIALIAS * math.sqrt(tilt * tilt - 1))
    view, mask, squeeze = _warp(view, mask, np.diag([1 / tilt, 1]), border)
    return view, mask, np.linalg.inv(squeeze @ turn)
