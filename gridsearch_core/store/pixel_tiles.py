"""A picture's stored pixels: JPEG at halving sizes, in small tiles, so that a view of a box decodes little else.

A tile is a restart interval, which a decoder reads without those before it. So the tiles that cover a box, behind
their level's header, are a JPEG file too.
"""

import math
import struct
from typing import Any

import cv2
import numpy as np

from ..base.arrays import Array
from ..base.kernels import kernel
from ..base.results import Box

_SMALLEST = 160  # no level is smaller than the first that fits in this
_WIDE, _HIGH = 32, 16  # a tile is two of JPEG's units of 16 by 16 pixels
_ENCODING = [cv2.IMWRITE_JPEG_QUALITY, 70, cv2.IMWRITE_JPEG_OPTIMIZE, 1, cv2.IMWRITE_JPEG_RST_INTERVAL, _WIDE // _HIGH]
_GREY, _COLOUR = (kind | cv2.IMREAD_IGNORE_ORIENTATION for kind in (cv2.IMREAD_GRAYSCALE, cv2.IMREAD_COLOR_RGB))
# A marker is this byte and one that is not 0. Restart markers count to eight, again and again.
_MARKER, _RESTART, _END = 0xFF, 0xD0, 0xD9
_FRAME, _SCAN, _SCAN_BYTES = b"\xff\xc0", b"\xff\xda", 14


def _halved(width: int, height: int) -> tuple[int, int]:
    return -(-width // 2), -(-height // 2)


def encode_tiles(pixels: Array, longest: int) -> bytes:
    """Of RGB pixels, at no more than `longest`."""
    height, width = pixels.shape[:2]
    zoom, level = min(1.0, longest / max(width, height)), cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    sizes, files, starts = [(max(1, round(width * zoom)), max(1, round(height * zoom)))], list[bytes](), list[int]()
    while max(sizes[-1]) > _SMALLEST:
        sizes.append(_halved(*sizes[-1]))
    for size in sizes:
        if size != level.shape[1::-1]:
            level = cv2.resize(level, size, interpolation=cv2.INTER_AREA)
        padded = cv2.copyMakeBorder(level, 0, 0, 0, -size[0] % _WIDE, cv2.BORDER_REPLICATE)
        content = cv2.imencode(".jpg", padded, _ENCODING)[1].ravel()
        first, before = content.tobytes().index(_SCAN) + _SCAN_BYTES, sum(map(len, files))
        ends = np.flatnonzero((content[first:-1] == _MARKER) & (content[first + 1 :] != 0)) + first + 2
        starts += [before, *(before + np.append(first, ends[:-1])[:: padded.shape[1] // _WIDE]).tolist()]
        files.append(content.tobytes())
    return b"".join([np.array([*sizes[0], *np.add(starts, 4 * (2 + len(starts)))], "<u4").tobytes(), *files])


def stored_side(blob: bytes) -> int:
    return int(np.frombuffer(blob, "<u4", 2).max())


def decode_tiles(blob: bytes, box: Box, side: float, grey: bool = False) -> tuple[Array, Box]:
    """Pixels that cover `box`, and the box that they cover. Both boxes are in shares of the picture's sides.

    They are from the smallest level whose longer side is at least `side`, or else from the largest.
    """
    (width, height), entry = struct.unpack_from("<2I", blob), 2
    while (longer := max(width, height)) > _SMALLEST and -(-longer // 2) >= side:
        entry += 1 - (-height // _HIGH)
        width, height = _halved(width, height)
    left, top = min(max(0, math.floor(box[0] * width)), width - 1), min(max(0, math.floor(box[1] * height)), height - 1)
    right = min(max(left + 1, math.ceil(box[2] * width)), width)
    bottom = min(max(top + 1, math.ceil(box[3] * height)), height)
    rim = 0 if grey else 2  # colours are stored at half the size, and blended with their neighbours
    column, stop = max(0, left - rim) // _WIDE, -(-min(right + rim, width) // _WIDE)
    row, rows = max(0, top - rim) // _HIGH, -(-min(bottom + rim, height) // _HIGH)
    start, first = struct.unpack_from("<2I", blob, 4 * entry)
    file = _spliced(np.frombuffer(blob, np.uint8), start, first, 4 * (entry + 1 + row), rows - row, column, stop)
    size = min(rows * _HIGH, height) - row * _HIGH, (stop - column) * _WIDE
    struct.pack_into(">2H", file.data, blob.index(_FRAME, start) - start + 5, *size)
    tiles: Any = cv2.imdecode(file, _GREY if grey else _COLOUR)
    pixels = tiles[top - row * _HIGH : bottom - row * _HIGH, left - column * _WIDE : right - column * _WIDE]
    return pixels.copy(), (left / width, top / height, right / width, bottom / height)


@kernel
def _spliced(blob: Array, start: int, first: int, table: int, rows: int, column: int, stop: int) -> Array:
    """The header from `start` to `first`, and the tiles from `column` to `stop` of each row that `table` lists."""
    file, held, tiles = np.empty(len(blob) + 2, np.uint8), 0, 0
    for at in range(start, min(first, len(blob))):
        file[held], held = blob[at], held + 1
    for entry in range(table, min(table + 4 * rows, len(blob) - 3), 4):
        at, tile = 0, 0
        for byte in range(4):
            at += blob[entry + byte] << 8 * byte
        while tile < stop and max(at, held) < len(blob) - 1:
            file[held] = blob[at]
            held += tile >= column
            if blob[at] == _MARKER and blob[at + 1] != 0:
                if tile >= column:
                    file[held], held, tiles = _RESTART + tiles % 8, held + 1, tiles + 1
                at, tile = at + 1, tile + 1
            at += 1
    file[max(held, 1) - 1] = _END
    return file[:held]
