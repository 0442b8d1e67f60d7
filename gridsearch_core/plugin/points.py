"""Where local features are, and how that is stored in six bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array

_POSITION_STEPS = 65535
_ANGLE_STEPS = 256
_SCALE_STEPS_PER_OCTAVE = 12
_SCALES = (2 ** (np.arange(128) / _SCALE_STEPS_PER_OCTAVE - 1)).astype(np.float32)


@dataclass(frozen=True)
class Points:
    """In working pixels, with (0, 0) at the top left corner of the first pixel."""

    xy: Array
    """(n, 2)."""
    scale: Array
    """(n,): the radius."""
    angle: Array
    """(n,): radians from the x axis towards the y axis."""
    polarity: Array | None = None
    """(n,) bool: flips when light and dark are swapped, for features whose vectors do not."""
    shape: Array | None = None
    """(n, 2, 2): a stretch or mirroring, with determinant 1 or -1, applied after the scale and the angle."""

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: Array | slice) -> "Points":
        polarity, shape = (None if part is None else part[which] for part in (self.polarity, self.shape))
        return Points(self.xy[which], self.scale[which], self.angle[which], polarity, shape)

    def polarities(self) -> Array:
        return np.zeros(len(self), bool) if self.polarity is None else self.polarity

    def shapes(self) -> Array:
        return np.broadcast_to(np.eye(2, dtype=np.float32), (len(self), 2, 2)) if self.shape is None else self.shape

    def frames(self) -> Array:
        """(n, 2, 2): maps the unit circle onto each feature's region, and the x axis onto its direction."""
        cos, sin = self.scale * np.cos(self.angle), self.scale * np.sin(self.angle)
        frames = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2).astype(np.float32, copy=False)
        return frames if self.shape is None else np.asarray(self.shape @ frames, np.float32)

    def transformed(self, matrix: Array) -> "Points":
        """Moved by the affine transform in the first two rows of `matrix`."""
        linear = matrix[:2, :2].astype(np.float32)
        zoom = np.sqrt(abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0]))
        xy = self.xy @ linear.T + matrix[:2, 2].astype(np.float32)
        return Points(xy, self.scale * zoom, self.angle, self.polarity, linear / zoom @ self.shapes())

    def inside(self, box: Sequence[float]) -> Array:
        x, y = self.xy.T
        return np.asarray((box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3]))

    @staticmethod
    def concatenate(parts: Sequence["Points"]) -> "Points":
        shaped = any(part.shape is not None for part in parts)
        return Points(
            np.concatenate([part.xy for part in parts]),
            np.concatenate([part.scale for part in parts]),
            np.concatenate([part.angle for part in parts]),
            np.concatenate([part.polarities() for part in parts]),
            np.concatenate([part.shapes() for part in parts]) if shaped else None,
        )


def pack_points(points: Points, size: int) -> Array:
    """(n, 3) uint16: x and y as shares of `size`, then 1 bit of polarity, 7 of scale and 8 of angle."""
    xy = np.rint(points.xy * (_POSITION_STEPS / size)).clip(0, _POSITION_STEPS)
    scale = np.rint(_SCALE_STEPS_PER_OCTAVE * np.log2(points.scale.clip(_SCALES[0], _SCALES[-1]) / _SCALES[0]))
    angle = np.rint(points.angle * (_ANGLE_STEPS / (2 * np.pi))) % _ANGLE_STEPS
    return np.column_stack([xy, points.polarities() * 32768 + scale * 256 + angle]).astype(np.uint16)


def unpack_positions(packed: Array, size: int) -> Array:
    return np.asarray(packed[:, :2] * np.float32(size / _POSITION_STEPS))


def unpack_points(packed: Array, shape: Array | None, size: int) -> Points:
    rest = packed[:, 2]
    return Points(
        unpack_positions(packed, size),
        _SCALES.take(rest >> 8 & 127),
        (rest & 255) * np.float32(2 * np.pi / _ANGLE_STEPS),
        rest >= 32768,
        None if shape is None else shape.astype(np.float32),
    )
