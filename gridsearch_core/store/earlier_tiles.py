"""TEMPORARY: reads the tiles of indexes built with an earlier state of format 2. To be deleted before release."""

import itertools
import math
import struct
from typing import Any

import cv2
import numpy as np

from ..base.arrays import Array
from ..base.results import Box

_TILE = 160


def _levels(width: int, height: int) -> list[tuple[int, int]]:
    levels = [(width, height)]
    while max(width, height) > _TILE:
        levels.append((width := -(-width // 2), height := -(-height // 2)))
    return levels


def decode_tiles(blob: bytes, box: Box, side: float, grey: bool = False) -> tuple[Array, Box]:
    """Pixels that cover `box`, and the box that they cover. Both boxes are in shares of the picture's sides.

    They are from the smallest level whose longer side is at least `side`, or else from the largest.
    """
    first, levels = 0, _levels(*struct.unpack_from("<2I", blob))
    for (width, height), smaller in zip(levels, [*levels[1:], None], strict=True):
        columns = -(-width // _TILE)
        if smaller is None or max(smaller) < side:
            break
        first += columns * -(-height // _TILE)
    left, top = min(max(0, math.floor(box[0] * width)), width - 1), min(max(0, math.floor(box[1] * height)), height - 1)
    right, bottom = (
        min(max(left + 1, math.ceil(box[2] * width)), width),
        min(max(top + 1, math.ceil(box[3] * height)), height),
    )
    pixels = np.empty((bottom - top, right - left, *(() if grey else (3,))), np.uint8)
    for y, x in itertools.product(range(top - top % _TILE, bottom, _TILE), range(left - left % _TILE, right, _TILE)):
        start, stop = struct.unpack_from("<2I", blob, 4 * (2 + first + y // _TILE * columns + x // _TILE))
        tile: Any = cv2.imdecode(
            np.frombuffer(blob, np.uint8, stop - start, start), cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB
        )
        part = tile[max(0, top - y) : bottom - y, max(0, left - x) : right - x]
        pixels[max(0, y - top) : y - top + _TILE, max(0, x - left) : x - left + _TILE] = part
    return pixels, (left / width, top / height, right / width, bottom / height)
