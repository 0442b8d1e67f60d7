"""Bringing the pixels of hits into the frame of an example, and correcting their transforms by what is seen there."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from gridsearch_core.plugin import Array, Crop, Example, kernel

from ..vision.edge_fields import PAD, edges_of
from .warping import warped
from .windows import CELL, OWN, best_shifts, window_sums

_MOST_CELLS = 24  # along a frame, however thin the object
_BAR, _PLAIN = 0.08, 16  # a bar is at least this share of a side wide, and even to so many grey values
_INSET = 0.04  # of what lies between bars, so that no gradient feels them
_CHANCE_CORRELATION = 0.15
_STIFFNESS = 0.01  # holds a transform where it is in the directions that no window settles
_OUTLIER = 0.7  # a window whose squared distance from the fit is this, in pixels, counts half
_UNPADDED = np.array([[1.0, 0, -PAD], [0, 1, -PAD], [0, 0, 1]])


class Frame:
    """An example at a small size, with about `side` pixels each way if it is square."""

    def __init__(self, example: Example, side: int) -> None:
        assert example.pixels is not None
        grey = cv2.cvtColor(example.pixels, cv2.COLOR_RGB2GRAY)
        (left, right), (top, bottom) = _between_bars(grey), _between_bars(grey.T)
        corner, step = (
            np.array(example.outline[:2]),
            np.subtract(example.outline[2:], example.outline[:2]) / grey.shape[::-1],
        )
        (x0, y0), (x1, y1) = corner + step * (left, top), corner + step * (right, bottom)
        self.box, self.grey = (float(x0), float(y0), float(x1), float(y1)), grey[top:bottom, left:right]
        """What lies between the bars, and its pixels."""
        self._doubled = self.grey
        self._shrink(side)

    def coarser(self, side: int) -> "Frame":
        frame = copy.copy(self)
        frame._shrink(side)
        return frame

    def _shrink(self, side: int) -> None:
        x0, y0, x1, y1 = self.box
        zoom = side / math.sqrt((x1 - x0) * (y1 - y0))
        width, height = (CELL * min(max(2, round(length * zoom / CELL)), _MOST_CELLS) for length in (x1 - x0, y1 - y0))
        self.size = width, height
        self.to_example = np.array([[(x1 - x0) / width, 0, x0], [0, (y1 - y0) / height, y0], [0, 0, 1]])
        self._doubled = cv2.resize(self._doubled, (2 * width, 2 * height), interpolation=cv2.INTER_AREA)
        # Averaging alone lets fine patterns, such as lines of text, alias into coarse ones.
        small = cv2.resize(cv2.GaussianBlur(self._doubled, (0, 0), 1), self.size, interpolation=cv2.INTER_AREA)
        self.patch = cv2.copyMakeBorder(small, PAD, PAD, PAD, PAD, cv2.BORDER_REPLICATE)[None]
        self.edges = edges_of(self.patch)
        self.centres = _window_centres(width, height)
        """(windows, 3)."""
        self.to_unit = np.array([[2 / width, 0, -1], [0, 2 / height, -1], [0, 0, 1]])
        unmoved = np.zeros((1, len(self.centres), 2), np.int64)
        self.sums = window_sums(self.edges[0], self.edges, self.patch, unmoved)[0]
        self.tensors = self.sums[:, OWN].reshape(-1, 2, 2)
        """The structure tensor of each window."""


@cache
def _window_centres(width: int, height: int) -> Array:
    y, x = np.mgrid[CELL:height:CELL, CELL:width:CELL].reshape(2, -1)
    return np.column_stack([x, y, np.ones(len(x))])


def _between_bars(grey: Array) -> tuple[int, int]:
    """The first column and the last plus one, without plain bars, whose straight edges any picture may have."""
    busy, width = np.flatnonzero(np.ptp(grey, axis=0) > _PLAIN), grey.shape[1]
    if len(busy) < CELL:
        return 0, width
    left, right = int(busy[0]), int(busy[-1]) + 1
    inset = math.ceil(_INSET * (right - left))
    return left + inset if left > _BAR * width else 0, right - inset if width - right > _BAR * width else width


@dataclass(frozen=True)
class Aligned:
    """Each array is by hit, and some then by window."""

    patches: Array
    edges: Array
    correlation: Array
    shifts: Array
    """Where each window of the patch fits the example best."""
    visible: Array
    """Whether a window lies in the hit's picture."""
    transforms: Array
    """From the example to the picture, corrected by the shifts."""


def align(frame: Frame, crops: Sequence[Crop], transforms: Array, sizes: Array, reach: int) -> Aligned:
    """`sizes` are those of the hits' pictures. Windows move by at most `reach` pixels of the frame."""
    to_picture = transforms @ frame.to_example
    padded = frame.size[0] + 2 * PAD, frame.size[1] + 2 * PAD
    edges = edges_of(patches := warped(crops, to_picture[:, :2] @ _UNPADDED, padded))
    correlation, shifts = best_shifts(frame.edges[0], edges, reach)
    visible = lie_inside(frame.centres[:, :2], to_picture, sizes)
    correction = _correction(frame, shifts, np.maximum(correlation - _CHANCE_CORRELATION, 0) ** 2 * visible)
    return Aligned(
        patches, edges, correlation, shifts, visible, to_picture @ correction @ np.linalg.inv(frame.to_example)
    )


def lie_inside(points: Array, to_picture: Array, sizes: Array) -> Array:
    """By hit and point of the frame."""
    there = to_picture[:, :2].reshape(-1, 3) @ np.vstack([points.T, np.ones(len(points))])
    within = (there > 0) & (there < sizes.reshape(-1, 1))
    return np.asarray(within[::2] & within[1::2])


def _correction(frame: Frame, shifts: Array, trust: Array) -> Array:
    """The affine maps of the frame that best explain the shifts. A window on a straight edge counts only across it."""
    energy = np.trace(frame.tensors, axis1=1, axis2=2) + 1e-6
    across, at = frame.tensors / energy[:, None, None], frame.centres @ frame.to_unit.T
    trust = trust * np.minimum(np.sqrt(energy) / np.sqrt(energy).mean(), 1.5, dtype=float)
    corrections = np.tile(np.eye(3), (len(trust), 1, 1))
    corrections[:, :2] += _fit_shifts(across, at, shifts, trust) @ frame.to_unit
    return corrections


@kernel
def _fit_shifts(across: Array, at: Array, shifts: Array, trust: Array) -> Array:
    """(hits, 2, 3), by least squares that are weighted again once, against outliers."""
    changes, system = np.empty((len(trust), 2, 3)), np.empty((6, 7))
    for n in range(len(trust)):
        c = changes[n]
        for step in range(2):
            for i in range(42):
                system[i // 7, i % 7] = 0
            weights = 0.02 * len(at)
            for k in range(len(at)):
                weight, x, y = trust[n, k], shifts[n, k, 0], shifts[n, k, 1]
                if weight == 0:
                    continue
                if step:
                    ex = x - c[0, 0] * at[k, 0] - c[0, 1] * at[k, 1] - c[0, 2]
                    ey = y - c[1, 0] * at[k, 0] - c[1, 1] * at[k, 1] - c[1, 2]
                    error = across[k, 0, 0] * ex * ex + 2 * across[k, 0, 1] * ex * ey + across[k, 1, 1] * ey * ey
                    weight /= 1 + error / _OUTLIER
                weights += weight
                for i in range(6):
                    to_x = weight * at[k, i % 3] * across[k, i // 3, 0]
                    to_y = weight * at[k, i % 3] * across[k, i // 3, 1]
                    for j in range(3):
                        system[i, j] += to_x * at[k, j]
                        system[i, 3 + j] += to_y * at[k, j]
                    system[i, 6] += to_x * x + to_y * y
            # Gauss-Jordan. A positive definite matrix needs no pivoting.
            for i in range(6):
                system[i, i] += _STIFFNESS * weights
            for i in range(6):
                for other in range(6):
                    factor = (other != i) * system[other, i] / system[i, i]
                    for j in range(7):
                        system[other, j] -= factor * system[i, j]
            for i in range(6):
                c[i // 3, i % 3] = system[i, 6] / system[i, i]
    return changes
