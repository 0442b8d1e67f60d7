"""A query that lies on a plain backdrop, as artwork does: the object is its ink, whatever the canvas around it."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from ..base.arrays import Array
from ..input.pictures import Picture
from ..plugin import Box

# In grey values. A backdrop is even to within the first, and ink is beyond the second, which JPEG's ringing is not.
_EVEN, _INK = 4, 24
_LEAST_INK = 4  # pixels each way
_KEPT_EDGES = 0.8
_SPECK = 0.0005  # of all the ink
_FRINGE = 0.04  # of the ink's size: an object's pale edge may be too like an opaque backdrop to count as ink
_RUNS_OFF = 0.6  # of two opposite edges. With so much ink on them, it is a picture between bars, and no artwork.


def trimmed(read: Callable[[Box | None], Picture], margin: float, least: int) -> Picture:
    """The box is that of the ink, with `margin` of the backdrop all round. Any other picture comes as it is.

    A drawing that loses nothing by it gets `least` pixels, whatever it came with.
    """
    whole = read(None)
    if (backdrop := _backdrop(whole)) is None or (ink := _ink_box(whole, backdrop)) is None:
        return whole
    picture = read(ink)
    # Where the canvas dwarfs the ink, the first look was coarse.
    if picture.scale > 2 * whole.scale and (ink := _ink_box(picture, backdrop)):
        picture = read(ink)
    picture = _smallest(picture, least)
    (x0, y0, x1, y1), (height, width) = picture.box, picture.pixels.shape[:2]
    border = margin * max(x1 - x0, y1 - y0)
    left, top, right, bottom = (max(0, math.ceil(border - gap)) for gap in (x0, y0, width - x1, height - y1))
    if picture.mask is not None:
        backdrop = _behind_transparency(picture.pixels, picture.mask)
    padded = cv2.copyMakeBorder(picture.pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=backdrop.tolist())
    return replace(
        picture,
        pixels=padded.astype(np.uint8, copy=False),
        mask=None if picture.mask is None else np.pad(picture.mask, ((top, bottom), (left, right))),
        origin=(picture.origin[0] - left / picture.scale, picture.origin[1] - top / picture.scale),
        box=(x0 + left, y0 + top, x1 + left, y1 + top),
    )


def _smallest(picture: Picture, least: int) -> Picture:
    """Enlarged, a sharp outline has countless small features that match any other."""
    x0, y0, x1, y1 = picture.box
    if (zoom := least / max(x1 - x0, y1 - y0)) >= 1 or min(picture.pixels.shape[:2]) * zoom < _LEAST_INK:
        return picture

    def shrunk(pixels: Array) -> Array:
        return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))

    def edge_length(pixels: Array) -> float:
        return cv2.norm(pixels[1:], pixels[:-1], cv2.NORM_L1) + cv2.norm(pixels[:, 1:], pixels[:, :-1], cv2.NORM_L1)

    if edge_length(pixels := shrunk(picture.pixels)) < _KEPT_EDGES * zoom * edge_length(picture.pixels):
        return picture
    mask = None if picture.mask is None else shrunk(picture.mask * np.uint8(255)) > 127
    box = x0 * zoom, y0 * zoom, min(x1 * zoom, pixels.shape[1]), min(y1 * zoom, pixels.shape[0])
    return (
        picture
        if mask is not None and not mask.any()
        else replace(picture, pixels=pixels, mask=mask, scale=picture.scale * zoom, box=box)
    )


def _behind_transparency(pixels: Array, mask: Array) -> Array:
    return np.asarray(pixels[np.unravel_index(mask.argmin(), mask.shape)])


def _backdrop(picture: Picture) -> Array | None:
    """The colour of what is transparent, or else the one that the corners and a good part of the edge share."""
    pixels = picture.pixels
    if picture.mask is not None:
        return _behind_transparency(pixels, picture.mask)
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    colour, edge = np.median(corners, axis=0), np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    # Ink that is cut close may take a corner or two.
    at_corners, on_edge = ((abs(part - colour).max(axis=1) <= _EVEN).mean() for part in (corners, edge))
    return colour.astype(np.uint8) if at_corners >= 0.5 and on_edge > 0.5 else None


def _ink_box(picture: Picture, backdrop: Array) -> Box | None:
    """In the full picture's pixels."""
    if picture.mask is None:
        ink = (cv2.inRange(picture.pixels, backdrop - float(_INK), backdrop + float(_INK)) == 0).astype(np.uint8)
    else:
        ink = picture.mask.astype(np.uint8)
    x, y, width, height = cv2.boundingRect(_without_specks(ink))
    edges = np.array([x, y, x + width, y + height], float)
    if picture.mask is None:
        across, down = ink[:, x : x + width] > 0, ink[y : y + height] > 0
        if not width or max(across[[0, -1]].mean(), down[:, [0, -1]].mean()) > _RUNS_OFF:
            return None
        edges += _FRINGE * np.array([-width, -height, width, height])
    edges = edges / picture.scale + np.tile(picture.origin, 2)
    x0, y0, x1, y1 = edges.clip(0, np.tile(picture.size, 2)).tolist()
    return (x0, y0, x1, y1) if min(x1 - x0, y1 - y0) >= _LEAST_INK else None


def _without_specks(ink: Array) -> Array:
    """Dust on a scan, or a stray pixel, is no part of the object. Ink that lies close together counts as one piece."""
    _, pieces = cv2.connectedComponents(cv2.dilate(ink, np.ones((9, 9), np.uint8)))
    amounts = np.bincount(pieces[ink > 0], minlength=int(pieces.max()) + 1)
    return np.asarray(ink * (amounts >= _SPECK * amounts.sum())[pieces])
