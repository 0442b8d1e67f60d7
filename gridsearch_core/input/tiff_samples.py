"""The stored values of a TIFF page, of any depth and layout. Pillow only unpacks its bytes."""

import io
import itertools
import math
import struct
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from .refusals import UnsupportedError

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, CMYK, LAB = 0, 1, 2, 5, 8
_COLOUR_COUNTS = {WHITE_IS_ZERO: 1, BLACK_IS_ZERO: 1, RGB: 3, CMYK: 4, LAB: 3}
# Those that know nothing of pixels: none, LZW, Deflate twice, PackBits, LZMA and Zstandard.
_BYTE_COMPRESSIONS = (1, 5, 8, 32946, 32773, 34925, 50000)
_PREDICTED_COMPRESSIONS = (5, 8, 32946, 34925, 50000)
# By sample format: NumPy's letter, and the depths that are read.
_FORMATS = {1: ("u", (8, 10, 12, 14, 16, 32, 64)), 2: ("i", (8, 16, 32, 64)), 3: ("f", (16, 32, 64))}
_MAX_BYTES = 2_500_000_000
_BAND_BYTES = 8_000_000


def listed(tags: Mapping[int, Any], tag: int, *default: int) -> tuple[int, ...]:
    value = tags.get(tag, default)
    return tuple(value) if isinstance(value, tuple | bytes) else (value,)


def size_of(tags: Mapping[int, Any]) -> tuple[int, int]:
    return int(tags[Tag.ImageWidth]), int(tags[Tag.ImageLength])


def colour_count(tags: Mapping[int, Any]) -> int:
    return _COLOUR_COUNTS[tags.get(Tag.PhotometricInterpretation, BLACK_IS_ZERO)]


def can_decode(tags: Mapping[int, Any]) -> bool:
    bits, formats = set(listed(tags, Tag.BitsPerSample, 1)), set(listed(tags, Tag.SampleFormat, 1))
    return (
        len(bits) == len(formats) == 1
        and bits.pop() in _FORMATS.get(formats.pop(), ("", ()))[1]
        and tags.get(Tag.Compression, 1) in _BYTE_COMPRESSIONS
        and tags.get(Tag.PhotometricInterpretation, BLACK_IS_ZERO) in _COLOUR_COUNTS
        and tags.get(Tag.SamplesPerPixel, 1) >= colour_count(tags)
        and tags.get(Tag.Predictor, 1) in (1, 2, 3)
        and tags.get(Tag.FillOrder, 1) == 1
        and (Tag.StripByteCounts in tags or Tag.TileByteCounts in tags)
    )


def read_samples(file: IO[bytes], tags: ImageFileDirectory_v2, channels: int) -> NDArray[Any]:
    """Height x width x the first `channels`, as stored. A strip is taken for a tile as wide as the picture."""
    (width, height), count = size_of(tags), tags.get(Tag.SamplesPerPixel, 1)
    bits = listed(tags, Tag.BitsPerSample)[0]
    dtype = np.dtype(f"{_FORMATS[listed(tags, Tag.SampleFormat, 1)[0]][0]}{math.ceil(bits / 8)}")
    planes, together = (channels, 1) if tags.get(Tag.PlanarConfiguration) == 2 else (1, count)
    is_tiled = Tag.TileWidth in tags
    tile_width = tags.get(Tag.TileWidth, width)
    tile_height = tags[Tag.TileLength] if is_tiled else min(tags.get(Tag.RowsPerStrip) or height, height)
    across, down = math.ceil(width / tile_width), math.ceil(height / tile_height)
    row_bytes = math.ceil(tile_width * together * bits / 8)
    if planes * across * (down * tile_height if is_tiled else height) * row_bytes > _MAX_BYTES:
        raise UnsupportedError(f"it is too large; the limit is {_MAX_BYTES / 1e6:,g} MB of values, once unpacked")
    offsets = listed(tags, Tag.TileOffsets) or listed(tags, Tag.StripOffsets)
    lengths = listed(tags, Tag.TileByteCounts) or listed(tags, Tag.StripByteCounts)
    file_length = file.seek(0, io.SEEK_END)

    def tile(number: int) -> bytes:
        if offsets[number] + lengths[number] > file_length:
            raise EOFError("its pixels end early")
        file.seek(offsets[number])
        # No compression doubles its input.
        return file.read(min(lengths[number], 2 * tile_height * row_bytes + 1024))

    samples = np.empty((height, width, channels), dtype)
    step = max(1, _BAND_BYTES // (across * tile_height * row_bytes))
    for plane, first in itertools.product(range(planes), range(0, down, step)):
        last = min(first + step, down)
        band = samples[first * tile_height : last * tile_height, :, plane : plane + together]
        tiles = [tile(number) for number in range((plane * down + first) * across, (plane * down + last) * across)]
        rows = len(tiles) * tile_height if is_tiled else len(band)
        stored = _unpacked(tiles, tags.get(Tag.Compression, 1), row_bytes, tile_height, rows)
        values = _values(stored, tags, dtype, tile_width, together)
        if is_tiled:
            values = values.reshape(-1, across, tile_height, tile_width, together).swapaxes(1, 2)
        band[:] = values.reshape(-1, across * tile_width, together)[: len(band), :width, :channels]
    return samples


def _unpacked(tiles: list[bytes], compression: int, row_bytes: int, tile_height: int, rows: int) -> NDArray[np.uint8]:
    """The tiles, one below the other. Pillow is shown them as the strips of an 8-bit grey picture."""
    if compression == 1:
        content = b"".join(tile[: tile_height * row_bytes] for tile in tiles)
        return np.frombuffer(content, np.uint8, rows * row_bytes).reshape(rows, row_bytes)
    lengths = [len(tile) for tile in tiles]
    *offsets, end = itertools.accumulate(lengths, initial=8)
    count = len(tiles)
    entries = [
        (Tag.ImageWidth, 1, row_bytes),
        (Tag.ImageLength, 1, rows),
        (Tag.BitsPerSample, 1, 8),
        (Tag.Compression, 1, compression),
        (Tag.PhotometricInterpretation, 1, BLACK_IS_ZERO),
        (Tag.StripOffsets, count, end if count > 1 else offsets[0]),
        (Tag.RowsPerStrip, 1, tile_height),
        (Tag.StripByteCounts, count, end + 4 * count if count > 1 else lengths[0]),
    ]
    parts = [b"II*\0", struct.pack("<I", end + 8 * count), *tiles]
    parts.append(struct.pack(f"<{2 * count}IH", *offsets, *lengths, len(entries)))
    parts += [struct.pack("<HHII", tag, 4, number, value) for tag, number, value in entries]
    image = TiffImageFile(io.BytesIO(b"".join([*parts, bytes(4)])))
    # Left to find the memory itself, Pillow would count each byte against its limit on pixels.
    image.im = Image.new("L", image.size).im
    return np.asarray(image)


def _values(
    stored: NDArray[np.uint8], tags: ImageFileDirectory_v2, dtype: np.dtype[Any], width: int, together: int
) -> NDArray[Any]:
    rows, bits = len(stored), listed(tags, Tag.BitsPerSample)[0]
    predictor = tags.get(Tag.Predictor, 1) if tags.get(Tag.Compression) in _PREDICTED_COMPRESSIONS else 1
    if bits % 8:
        # A value lies within three bytes. It is moved to the top of 16 bits.
        byte, shift = np.divmod(np.arange(width * together, dtype=np.uint32) * bits, 8)
        wide = np.pad(stored, ((0, 0), (0, 2))).astype(np.uint32)
        values = (wide[:, byte] << 16 | wide[:, byte + 1] << 8 | wide[:, byte + 2]) >> (24 - bits - shift)
        return np.asarray(values << (16 - bits)).astype(dtype).reshape(rows, width, together)
    if predictor == 3:
        # A row holds the first bytes of all its values, then their second bytes, each as a difference.
        summed = stored.reshape(rows, -1, together).cumsum(1, np.uint8).reshape(rows, dtype.itemsize, -1)
        return np.ascontiguousarray(summed.swapaxes(1, 2)).view(dtype.newbyteorder(">")).reshape(rows, width, together)
    ordered = dtype.newbyteorder("<" if tags.prefix == b"II" else ">")
    if predictor == 2:
        whole = np.dtype(f"u{dtype.itemsize}")
        differences = stored.view(ordered.str.replace(dtype.kind, "u")).reshape(rows, width, together)
        return np.asarray(differences.cumsum(1, whole)).view(dtype)
    return stored.view(ordered).reshape(rows, width, together)
