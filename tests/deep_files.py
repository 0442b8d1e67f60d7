"""Files that Pillow cannot write, for tests."""

import struct
import zlib

import numpy as np

from gridsearch_core.input.pictures import read_picture


def scene():
    y, x = np.mgrid[:70, :90]
    waves = [np.sin(x / 7 + phase) * np.cos(y / 9 - phase) for phase in range(3)]
    return (127.5 + 127.5 * np.dstack(waves)).round().astype(np.uint8)


def scaled(pixels, white, dtype):
    values = pixels / 255 * white
    return (values if np.dtype(dtype).kind == "f" else values.round()).astype(dtype)


def error(source, expected):
    """The mean difference in levels."""
    return np.abs(read_picture(source).pixels.astype(int) - np.atleast_3d(expected)).mean()


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png(values, before=b"", after=b""):
    height, width, channels = (values := np.atleast_3d(values)).shape
    header = struct.pack(">IIBBxxx", width, height, 8 * values.itemsize, (0, 4, 2, 6)[channels - 1])
    rows = b"".join(b"\0" + row.astype(values.dtype.newbyteorder(">")).tobytes() for row in values)
    pixels = chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + before + pixels + after + chunk(b"IEND", b"")


def tiff(*pages, order="<", planar=False, tile=None, predictor=None, hung=False):
    """A page is an array, or one and its tags. A `predictor` brings Deflate. Pages are chained, or `hung` below one."""
    content, following = bytearray(8), 0

    def put(data):
        content.extend(data)
        return len(content) - len(data)

    def packed(block):
        if predictor == 3:
            split = block.astype(block.dtype.newbyteorder(">"), order="C").view("u1")
            split = split.reshape(len(block), -1, block.itemsize).swapaxes(1, 2)
            block = split.reshape(len(block), -1, block.shape[2])
        if predictor in (2, 3):
            block = np.diff(block, axis=1, prepend=np.zeros_like(block[:, :1]))
        data = block.astype(block.dtype.newbyteorder(order)).tobytes()
        return zlib.compress(data) if predictor else data

    for page in reversed(pages):
        values, own = page if isinstance(page, tuple) else (page, {})
        height, width, channels = (values := np.atleast_3d(values)).shape
        rows, columns = (tile, tile) if tile else (16, width)
        padded = np.pad(values, ((0, -height % tile), (0, -width % tile), (0, 0))) if tile else values
        blocks = [
            packed(plane[y : y + rows, x : x + columns])
            for plane in np.split(padded, channels if planar else 1, axis=2)
            for y in range(0, height, rows)
            for x in range(0, width, columns)
        ]
        offsets, lengths = [*map(put, blocks)], [*map(len, blocks)]
        tags = {256: width, 257: height, 258: [8 * values.itemsize] * channels, 259: 8 if predictor else 1}
        tags |= {262: 2 if channels > 2 else 1, 277: channels, 284: 1 + planar, 317: predictor or 1}
        tags |= {339: [" uif".index(values.dtype.kind)] * channels}
        tags |= {322: tile, 323: tile, 324: offsets, 325: lengths} if tile else {273: offsets, 278: rows, 279: lengths}
        tags |= {330: following} if hung and following else {}
        entries = b""
        for tag, value in sorted((tags | own).items()):
            data = np.array(value, f"{order}u4").tobytes()
            entries += struct.pack(f"{order}HHI", tag, 4, len(data) // 4)
            entries += data if len(data) == 4 else struct.pack(f"{order}I", put(data))
        link = struct.pack(f"{order}I", 0 if hung else following)
        following = put(struct.pack(f"{order}H", len(entries) // 12) + entries + link)
    content[:8] = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", following)
    return bytes(content)
