"""Salient-object segmentation: the object is what differs in colour from the picture's rim."""

import cv2
import numpy as np

from gridsearch_core.plugin import Array

_RIM = 0.03  # of the longest side
_NOISE = 4.0  # in steps of 8-bit Lab: the least spread that a backdrop has


def salient_object(pixels: Array, mask: Array | None = None, contrast: float = 0.0) -> Array:
    """(h, w) bool: one region without holes, inside `mask`. It is empty if nothing stands out by `contrast`."""
    inside = np.ones(pixels.shape[:2], bool) if mask is None else mask
    left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
    if not width or not inside[top : top + height, left : left + width].all():
        return _largest_region(inside)  # not a box but a cut-out, which needs no guessing
    edge = max(1, round(_RIM * max(width, height)))
    # The backdrop is a band around the box, or where the picture ends there, just within it.
    window = np.s_[max(0, top - edge) : top + height + edge, max(0, left - edge) : left + width + edge]
    lab = cv2.cvtColor(pixels[window], cv2.COLOR_RGB2Lab)
    rim = np.ones(lab.shape[:2], bool)
    rim[edge:-edge, edge:-edge] = False
    # Otsu's threshold on the logarithm, so that dull parts of the object go with its vivid parts.
    saliency = np.log1p(distance := _contrast(lab, rim))
    levels = cv2.normalize(saliency, saliency, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    salient = np.zeros_like(inside)
    salient[window] = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1]
    region = _largest_region(salient & inside)
    stands_out = region.any() and np.median(distance[region[window]]) >= contrast
    return region if stands_out else np.zeros_like(region)


def outline_of(region: Array) -> Array:
    """(n, 2): the x and y of the pixels around the largest part, in order."""
    outlines, _ = cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.asarray(max(outlines, key=cv2.contourArea, default=np.zeros((0, 2), np.int32))).reshape(-1, 2)


def _largest_region(chosen: Array) -> Array:
    region = np.zeros(chosen.shape, np.uint8)
    if len(outline := outline_of(chosen)):
        cv2.fillPoly(region, [outline], (1,))
    return region > 0


def _contrast(lab: Array, backdrop: Array) -> Array:
    """The Mahalanobis distance from the backdrop's colours, which forgives the way that they vary, as with shade."""
    colours = lab[backdrop].astype(np.float64)
    spread = np.cov(colours.T, bias=True) + _NOISE**2 * np.eye(3)
    whitening = np.linalg.inv(np.linalg.cholesky(spread))
    white = cv2.transform(lab.astype(np.float32), np.column_stack([whitening, -whitening @ colours.mean(axis=0)]))
    return np.asarray(np.sqrt(np.einsum("yxc,yxc->yx", white, white)))
