"""A query that is already quantized, as bytes. docs/methods/mobile.md has the layout."""

import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import QueryError
from ..input.refusals import PACKET_SIGNATURE
from ..input.small_files import read_limited
from ..plugin import Model, Points

MAGIC = PACKET_SIGNATURE
VERSION = 1
MAX_FEATURES = 4096
_MAX_BYTES = 2_000_000
_HEADER = struct.Struct("<4sBBH8s5f")
_CHECKSUM = struct.Struct("<I")
_POINT_BYTES = 4
# From the lowest bit of a point: x, y, scale, angle and polarity.
_BITS = np.array([9, 9, 6, 7, 1])
_SHIFTS, _STEPS = np.cumsum(_BITS) - _BITS, 1 << _BITS
_SCALE_STEPS_PER_OCTAVE = 7
_MAX_SIDE = 4096


@dataclass(frozen=True)
class Packet:
    fingerprint: bytes
    """Of the model that made the codes."""
    size: tuple[float, float]
    """Of the object, in working pixels."""
    placement: tuple[float, float, float]
    """(zoom, x, y): working = zoom * full + (x, y), for the pixels of the client's picture."""
    points: Points
    codes: Array
    """(n, k) uint8, from the quantizer's `compress`."""

    def to_bytes(self) -> bytes:
        points, (count, width) = self.points, self.codes.shape
        (dx, dy), _ = points.axes()
        columns = [
            np.floor(points.xy / self.size * _STEPS[:2]).clip(0, _STEPS[:2] - 1),
            np.rint(_SCALE_STEPS_PER_OCTAVE * np.log2(2 * points.scale)).clip(0, _STEPS[2] - 1),
            np.rint(np.arctan2(dy, dx) / (2 * np.pi) * _STEPS[3]) % _STEPS[3],
            points.polarities(),
        ]
        packed = (np.column_stack(columns).astype(np.int64) << _SHIFTS).sum(axis=1).astype("<u4")
        header = _HEADER.pack(MAGIC, VERSION, width, count, self.fingerprint, *self.size, *self.placement)
        body = b"".join([header, packed.tobytes(), self.codes.tobytes()])
        return body + _CHECKSUM.pack(zlib.crc32(body))


def fingerprint_of(model: Model) -> bytes:
    digest = xxhash.xxh3_64()
    for name, array in sorted(model.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return digest.digest()


def packet_length(features: int, code_bytes: int) -> int:
    return _HEADER.size + features * (_POINT_BYTES + code_bytes) + _CHECKSUM.size


def packet_bytes(source: object) -> bytes | None:
    """The content of bytes or of a file that start as a packet does, and None for anything else."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source) if bytes(source[: len(MAGIC)]) == MAGIC else None
    # A pipe can be read only once, and whoever reads pictures reports the files that cannot be read.
    if isinstance(source, str | os.PathLike) and os.path.isfile(source) and os.access(source, os.R_OK):  # noqa: PTH113
        with Path(source).open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                return read_limited(Path(source), _MAX_BYTES, QueryError)
    return None


def parse_packet(content: bytes, name: str) -> Packet:
    def expect(holds: object, problem: str) -> None:
        if not holds:
            raise QueryError(f"Cannot search for {name}: the packet {problem}.")

    expect(len(content) >= packet_length(0, 0), "is cut short")
    _, version, code_bytes, count, fingerprint, width, height, zoom, x, y = _HEADER.unpack_from(content)
    expect(version == VERSION, f"has version {version}, and this gridsearch reads version {VERSION}")
    length = packet_length(count, code_bytes)
    expect(len(content) == length, f"has {len(content)} bytes, and its header calls for {length}")
    expect(content[-_CHECKSUM.size :] == _CHECKSUM.pack(zlib.crc32(content[: -_CHECKSUM.size])), "is damaged")
    expect(1 <= count <= MAX_FEATURES, f"has {count} features, and may have 1 to {MAX_FEATURES}")
    is_sized = all(1e-3 <= side <= _MAX_SIDE + 1 for side in (width, height))
    expect(is_sized and 1e-6 <= zoom <= _MAX_SIDE and abs(x) + abs(y) < 1e12, "has an impossible size or position")
    packed = np.frombuffer(content, "<u4", count, _HEADER.size)
    columns = (packed[:, None] >> _SHIFTS & _STEPS - 1).astype(np.float32)
    points = Points(
        ((columns[:, :2] + 0.5) / _STEPS[:2] * (width, height)).astype(np.float32),
        2 ** (columns[:, 2] / _SCALE_STEPS_PER_OCTAVE - 1),
        columns[:, 3] * np.float32(2 * np.pi / _STEPS[3]),
        columns[:, 4] > 0,
    )
    codes = np.frombuffer(content, np.uint8, count * code_bytes, _HEADER.size + packed.nbytes)
    return Packet(fingerprint, (width, height), (zoom, x, y), points, codes.reshape(count, code_bytes).copy())
