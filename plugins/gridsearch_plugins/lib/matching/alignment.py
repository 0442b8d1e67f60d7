"""Bringing the pixels of hits into the frame of an example, and correcting their transforms by what is seen there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gridsearch_core.plugin import Array, Crop, Example

from ..vision.edge_fields import PAD, edges_of
from .windows import CELL, OWN, best_shifts, window_sums

_MOST_CELLS = 24  # along a frame, however thin the object
_BAR, _PLAIN = 0.08, 16  # a bar is at least this share of a side wide, and even to so many grey values
_INSET = 0.04  # of what lies between bars, so that no gradient feels them
_CHANCE_CORRELATION = 0.15
_STIFFNESS = 0.01  # holds a transform where it is in the directions that no window settles
_OUTLIER = 0.7  # a window whose squared distance from the fit is this, in pixels, counts half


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
        zoom = side / math.sqrt((x1 - x0) * (y1 - y0))
        width, height = (CELL * min(max(2, round(length * zoom / CELL)), _MOST_CELLS) for length in (x1 - x0, y1 - y0))
        self.size = width, height
        self.to_example = np.array([[(x1 - x0) / width, 0, x0], [0, (y1 - y0) / height, y0], [0, 0, 1]])
        self.grey = grey[top:bottom, left:right]
        # Averaging alone lets fine patterns, such as lines of text, alias into coarse ones.
        doubled = cv2.GaussianBlur(
            cv2.resize(self.grey, (2 * width, 2 * height), interpolation=cv2.INTER_AREA), (0, 0), 1
        )
        small = cv2.resize(doubled, self.size, interpolation=cv2.INTER_AREA)
        self.patch = cv2.copyMakeBorder(small, PAD, PAD, PAD, PAD, cv2.BORDER_REPLICATE)[None]
        self.edges = edges_of(self.patch)
        y, x = np.mgrid[CELL:height:CELL, CELL:width:CELL].reshape(2, -1)
        self.centres = np.column_stack([x, y, np.ones(len(x))])
        """(windows, 3)."""
        self.to_unit = np.array([[2 / width, 0, -1], [0, 2 / height, -1], [0, 0, 1]])
        self.sums = window_sums(self.edges[0], self.edges, self.patch, np.zeros((1, len(x), 2), np.int64))[0]
        self.tensors = self.sums[:, OWN].reshape(-1, 2, 2)
        """The structure tensor of each window."""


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
    edges = edges_of(patches := _warped(frame, crops, to_picture))
    correlation, shifts = best_shifts(frame.edges[0], edges, reach)
    visible = lie_inside(frame.centres[:, :2], to_picture, sizes)
    correction = _correction(frame, shifts, np.maximum(correlation - _CHANCE_CORRELATION, 0) ** 2 * visible)
    return Aligned(
        patches, edges, correlation, shifts, visible, to_picture @ correction @ np.linalg.inv(frame.to_example)
    )


def lie_inside(points: Array, to_picture: Array, sizes: Array) -> Array:
    """By hit and point of the frame."""
    there = to_picture[:, :2, :2] @ points.T + to_picture[:, :2, 2:]
    return np.asarray(((there > 0) & (there < sizes[..., None])).all(axis=1))


def _warped(frame: Frame, crops: Sequence[Crop], to_picture: Array) -> Array:
    size = frame.size[0] + 2 * PAD, frame.size[1] + 2 * PAD
    boxes, shapes = np.array([crop.box for crop in crops]), np.array([crop.pixels.shape[::-1] for crop in crops])
    # OpenCV counts from the centre of the first pixel, and boxes count from its corner.
    to_crop = to_picture[:, :2] @ np.array([[1, 0, 0.5 - PAD], [0, 1, 0.5 - PAD], [0, 0, 1]])
    to_crop[..., 2] -= boxes[:, :2]
    to_crop *= (shapes / (boxes[:, 2:] - boxes[:, :2]))[..., None]
    to_crop[..., 2] -= 0.5
    blurs = 0.55 * np.sqrt(np.clip(abs(np.linalg.det(to_crop[..., :2])) - 0.3, 0, 100))
    patches, flags = np.empty((len(crops), *size[::-1]), np.uint8), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for patch, crop, matrix, blur in zip(patches, crops, to_crop, blurs.tolist(), strict=True):
        pixels = cv2.GaussianBlur(crop.pixels, (2 * round(2 * blur) + 1,) * 2, blur) if blur > 0.4 else crop.pixels
        cv2.warpAffine(pixels, matrix, size, patch, flags, cv2.BORDER_REPLICATE)
    return patches


def _correction(frame: Frame, shifts: Array, trust: Array) -> Array:
    """The affine maps of the frame that best explain the shifts. A window on a straight edge counts only across it."""
    energy = np.trace(frame.tensors, axis1=1, axis2=2) + 1e-6
    across, at = frame.tensors / energy[:, None, None], frame.centres @ frame.to_unit.T
    weight = trust = trust * np.minimum(np.sqrt(energy) / np.sqrt(energy).mean(), 1.5)
    normal = np.einsum("kab,ki,kj->kaibj", across, at, at).reshape(len(at), 36)

    def pull(offsets: Array) -> Array:
        return np.asarray(across[..., 0] * offsets[..., :1] + across[..., 1] * offsets[..., 1:])

    for _ in range(2):
        stiffness = _STIFFNESS * (weight.sum(axis=1) + 0.02 * len(at))
        system = (weight @ normal).reshape(-1, 6, 6) + stiffness[:, None, None] * np.eye(6)
        wanted = (pull(shifts) * weight[..., None]).transpose(0, 2, 1) @ at
        change = np.linalg.solve(system, wanted.reshape(-1, 6, 1)).reshape(-1, 2, 3)
        left = shifts - at @ change.transpose(0, 2, 1)
        weight = trust / (1 + np.einsum("nka,nka->nk", pull(left), left) / _OUTLIER)
    return np.asarray(np.eye(3) + np.pad(change @ frame.to_unit, ((0, 0), (0, 1), (0, 0))))
