"""Where local features are, and how that is put in six bytes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.kernels import kernel

_POSITION_STEPS = 65535
_ANGLE_STEPS = 256
_SCALE_STEPS_PER_OCTAVE = 12
_SCALES = (2 ** (np.arange(128) / _SCALE_STEPS_PER_OCTAVE - 1)).astype(np.float32)
_ROUNDED_SCALE, _ROUNDED_ANGLE = 2, 4  # steps: a sixth of an octave, and a 64th of a turn

FRAME = frozenset({"scale", "angle"})
"""What a point has besides its position, and an extractor may lack."""
NOMINAL_SCALE = 2.0
"""Of points that have none."""


@dataclass(frozen=True)
class Points:
    """In working pixels, with (0, 0) at the top left corner of the first pixel."""

    xy: Array
    """(n, 2)."""
    scale: Array = None  # type: ignore[assignment]
    """(n,): the radius. An extractor that `lacks` it leaves it out, and a constant takes its place."""
    angle: Array = None  # type: ignore[assignment]
    """(n,): radians from the x axis towards the y axis. It can be left out likewise."""
    polarity: Array | None = None
    """(n,) bool: the one bit that the extractor has folded out of each vector. It flips under some two-way change of
    appearance, of the extractor's choosing, that leaves the vector as it is. The engine only stores it."""
    shape: Array | None = None
    """(n, 2, 2): a stretch with determinant 1, applied after the scale and the angle."""

    def __post_init__(self) -> None:
        for name, constant in (("scale", NOMINAL_SCALE), ("angle", 0.0)):
            if getattr(self, name) is None:
                object.__setattr__(self, name, np.full(len(self.xy), constant, np.float32))

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: Array | slice) -> "Points":
        polarity, shape = (None if part is None else part[which] for part in (self.polarity, self.shape))
        return Points(self.xy[which], self.scale[which], self.angle[which], polarity, shape)

    def polarities(self) -> Array:
        return np.zeros(len(self), bool) if self.polarity is None else self.polarity

    def shapes(self) -> Array:
        return np.broadcast_to(np.eye(2, dtype=np.float32), (len(self), 2, 2)) if self.shape is None else self.shape

    def axes(self) -> Array:
        """(2, 2, n): the x and y of each feature's direction, at the length of its radius, then of its second axis."""
        axes = np.empty((2, 2, len(self)), np.float32)
        axes[0, 0] = axes[1, 1] = self.scale * np.cos(self.angle)
        axes[0, 1] = self.scale * np.sin(self.angle)
        axes[1, 0] = -axes[0, 1]
        if self.shape is None:
            return axes
        return np.ascontiguousarray(self.shape[:, :, 0].T * axes[:, :1] + self.shape[:, :, 1].T * axes[:, 1:], "f4")

    def frames(self) -> Array:
        """(n, 2, 2): maps the unit circle onto each feature's region. Its columns are the axes."""
        return self.axes().T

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


def pack_points(points: Points, size: int, step: float | None = None) -> Array:
    """(n, 3) uint16: x and y as shares of `size`, then 1 bit of polarity, 7 of scale and 8 of angle.

    With a `step`, in pixels, their lowest bits are rounded away, so that a segment need not store them.
    """
    position_unit = 2 ** min(15, max(0, math.floor(math.log2(step * _POSITION_STEPS / size)))) if step else 1
    scale_unit, angle_unit = (_ROUNDED_SCALE, _ROUNDED_ANGLE) if step else (1, 1)
    xy = np.rint(points.xy * (_POSITION_STEPS / size / position_unit)).clip(0, _POSITION_STEPS // position_unit)
    octaves = np.log2(points.scale.clip(_SCALES[0], _SCALES[-scale_unit]) / _SCALES[0])
    scale = np.rint(_SCALE_STEPS_PER_OCTAVE // scale_unit * octaves) * scale_unit
    angle = np.rint(points.angle * (_ANGLE_STEPS / angle_unit / (2 * np.pi))) * angle_unit % _ANGLE_STEPS
    return np.column_stack([xy * position_unit, points.polarities() * 32768 + scale * 256 + angle]).astype(np.uint16)


def unpack_points(packed: Array, shape: Array | None, size: int | Array) -> Points:
    """`size` is the longer side of the picture, or of each point's."""
    xy, scale, angle, polarity = _unpack(packed, np.full(len(packed), size / _POSITION_STEPS, np.float32))
    return Points(xy, scale, angle, polarity, None if shape is None else shape.astype(np.float32))


@kernel
def _unpack(packed: Array, steps: Array) -> tuple[Array, Array, Array, Array]:
    count = len(packed)
    xy, scale = np.empty((count, 2), np.float32), np.empty(count, np.float32)
    angle, polarity = np.empty(count, np.float32), np.empty(count, np.bool_)
    for i in range(count):
        step = steps[i]
        xy[i, 0], xy[i, 1], rest = np.float32(packed[i, 0]) * step, np.float32(packed[i, 1]) * step, packed[i, 2]
        scale[i], polarity[i] = _SCALES[rest >> 8 & 127], rest >= 32768
        angle[i] = np.float32(rest & 255) * np.float32(2 * np.pi / _ANGLE_STEPS)
    return xy, scale, angle, polarity
