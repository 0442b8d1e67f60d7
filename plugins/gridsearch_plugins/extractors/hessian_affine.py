"""Hessian-affine regions (Mikolajczyk and Schmid, 2004), described by RootSIFT."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Features, Points

from ..lib.vision.patch_histograms import histograms, orientations
from ..lib.vision.scale_space import Pyramid
from ..lib.vision.shape_adaptation import adapted_shapes, warped_patches
from .hessian_sift import BLUR, CELL, ORIENTATION_RADIUS, SECOND_DIRECTION, HessianSift, root_sift

# Lengths are in units of a point's scale.
_SHAPE_RADIUS = 8.0
# The pyramid's blur is round in the picture and not in the region, so little of it is used. The patch gets the rest.
_SHAPE_BLUR = 0.6
_PYRAMID_BLUR = 0.6
_STEP = 0.6
_SIDE = 2 * math.ceil(2.5 * CELL * math.sqrt(2) / _STEP) + 1  # holds a descriptor's square at any angle
_AT_ONCE = 256  # so that the patches stay in the cache


class HessianAffine(HessianSift):
    """Peaks of the Hessian, each with an ellipse that follows the surface when it is seen from the side."""

    max_elongation: float = Field(6, ge=1, le=20)
    """Regions whose long axis is more than this many times the short one are dropped."""

    def describe(self, pyramid: Pyramid, peaks: Array, count: int) -> Features:
        found = [self._regions(pyramid, peaks[:_AT_ONCE])]
        for start in range(_AT_ONCE, len(peaks), _AT_ONCE):
            if sum(map(len, found)) < count:
                found.append(self._regions(pyramid, peaks[start : start + _AT_ONCE]))
        return Features.concatenate(found)[:count]

    def _regions(self, pyramid: Pyramid, peaks: Array) -> Features:
        shape = np.empty((len(peaks), 2, 2), np.float32)
        for own, levels, level, xy, scale in _by_octave(pyramid, peaks, _SHAPE_BLUR):
            shape[own] = adapted_shapes(levels, level, xy, scale * _SHAPE_RADIUS, float(self.max_elongation))
        settled = ~np.isnan(shape[:, 0, 0])
        peaks, shape = peaks[settled], shape[settled]

        half_trace = (shape[:, 0, 0] + shape[:, 1, 1]) / 2
        short_axis = half_trace - np.sqrt(np.maximum(half_trace**2 - 1, 0))
        patches = np.empty((len(peaks), _SIDE, _SIDE), np.float32)
        for own, levels, level, xy, scale in _by_octave(pyramid, peaks, _PYRAMID_BLUR * short_axis):
            patches[own] = warped_patches(levels, level, xy, scale * _STEP, shape[own], _SIDE)
        if len(patches):
            # As one tall picture. What leaks between patches reaches only a descriptor's corners, which weigh nothing.
            tall = patches.reshape(-1, _SIDE)
            cv2.GaussianBlur(tall, (7, 7), math.sqrt(BLUR**2 - _PYRAMID_BLUR**2) / _STEP, dst=tall)

        planes = np.full((len(peaks), 3), _SIDE, np.int64)
        planes[:, 0] = np.arange(len(peaks)) * _SIDE**2
        places = np.full((len(peaks), 3), (_SIDE // 2, _SIDE // 2, 1 / _STEP), np.float32)
        angles = orientations(patches.ravel(), planes, places, ORIENTATION_RADIUS, SECOND_DIRECTION)
        peak, which = np.nonzero(~np.isnan(angles))
        peaks, angle = peaks[peak], angles[peak, which]
        points = Points(peaks[:, :2] + np.float32(0.5), peaks[:, 2], angle, peaks[:, 4] > 0, shape[peak])
        return Features(points, root_sift(histograms(patches.ravel(), planes[peak], places[peak], CELL, angle)))


def _by_octave(pyramid: Pyramid, peaks: Array, blur: Array | float) -> Iterator[tuple[Array, ...]]:
    """Which peaks have this blur in each octave, its levels, and their level, place and scale in it."""
    octave, level = pyramid.level_for(peaks[:, 2] * blur)
    for number in np.unique(octave).tolist():
        own = octave == number
        places = peaks[own, :3] * np.float32(0.5**number)
        yield own, pyramid.octaves[number], level[own], places[:, :2].copy(), places[:, 2]
