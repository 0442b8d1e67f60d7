"""Views of a query as a camera would see it from the side."""

import math

import cv2
import numpy as np

from gridsearch_core.plugin import Array

# Blur, in pixels, that keeps a picture from aliasing when it is squeezed by a factor t: this times sqrt(t * t - 1).
_ANTIALIAS = 0.6


def _placed(linear: Array, size: Array) -> tuple[Array, Array]:
    """The 3x3 transform into a picture that holds a whole one of this size under a linear map, and its own size."""
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size @ linear.T
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, -corners.min(axis=0)
    return matrix, np.ceil(np.ptp(corners, axis=0) - 1e-6).astype(int)


def _warped(image: Array, matrix: Array, size: Array, interpolation: int, beyond: int) -> Array:
    # OpenCV counts from the centre of the first pixel, and points count from its corner.
    centred = np.column_stack([matrix[:2, :2], matrix[:2] @ [0.5, 0.5, 1] - 0.5])
    return np.asarray(cv2.warpAffine(image, centred, size.tolist(), flags=interpolation, borderMode=beyond))


def _cut(image: Array, window: tuple[int, int, int, int], beyond: int) -> Array:
    (left, top, right, bottom), (height, width) = window, image.shape
    missing = [max(0, amount) for amount in (-top, bottom - height, -left, right - width)]
    inside = image[max(0, top) : bottom, max(0, left) : right]
    return np.asarray(cv2.copyMakeBorder(inside, missing[0], missing[1], missing[2], missing[3], beyond))


def tilted(grey: Array, mask: Array, tilt: float, direction: float, border: int) -> tuple[Array, Array, Array]:
    """Both squeezed by `tilt` along `direction`, and the 3x3 transform from the view back to `grey`.

    The view shows what `mask` marks, and `border` pixels all round.
    """
    cos, sin = math.cos(direction), math.sin(direction)
    turn, turned_size = _placed(np.array([[cos, sin], [-sin, cos]]), np.array(grey.shape[::-1]))
    squeeze, size = _placed(np.diag([1 / tilt, 1]), turned_size)
    view = _warped(grey, turn, turned_size, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE) if direction else grey
    if tilt > 1:
        view = cv2.GaussianBlur(view, (0, 1), _ANTIALIAS * math.sqrt(tilt * tilt - 1))
        view = _warped(view, squeeze, size, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    if direction or tilt > 1:
        mask = _warped(mask, squeeze @ turn, size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    x, y, width, height = cv2.boundingRect(mask) if mask.any() else (0, 0, *size)
    window = x - border, y - border, x + width + border, y + height + border
    squeeze[:2, 2] -= window[:2]
    return (
        _cut(view, window, cv2.BORDER_REPLICATE),
        _cut(mask, window, cv2.BORDER_CONSTANT),
        np.linalg.inv(squeeze @ turn),
    )
