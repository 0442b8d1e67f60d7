"""Overlapping windows at several sizes, through which a model of one fixed size looks at a picture."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array

_STEP = 410  # working pixels from one of the finest windows to the next, at most: an ordinary picture has two by two
_OVERLAP = 1 / 4
_MOST_PATCHES = 2**16  # the rows that a field can hold of one picture


@dataclass(frozen=True)
class Level:
    """Windows of one size that cover a picture. Their patches fall on one grid."""

    columns: int
    rows: int
    patches: int
    """Along a window's side."""

    def corners(self) -> list[tuple[int, int]]:
        """The x and y of each window, in patches."""
        step = self.patches - round(_OVERLAP * self.patches)
        return [(column * step, row * step) for row in range(self.rows) for column in range(self.columns)]

    def boxes(self, width: int, height: int) -> Array:
        corners = np.array(self.corners())
        shares = np.hstack([corners, corners + self.patches]) / np.tile(self.shape(), 2)
        return np.asarray(shares * (2 * [width, height]))

    def joined(self, windows: Sequence[Array]) -> Array:
        """(rows, columns, d): the windows' patches, added up where they overlap."""
        grid = np.zeros((*self.shape()[::-1], windows[0].shape[-1]), np.float32)
        for (x, y), patches in zip(self.corners(), windows, strict=True):
            grid[y : y + self.patches, x : x + self.patches] += patches
        return grid

    def shape(self) -> Array:
        """The grid's columns and rows."""
        return np.add(self.corners()[-1], self.patches)


def levels(width: int, height: int, patches: int) -> Iterator[Level]:
    """From the finest to the whole picture."""
    columns, rows = math.ceil(width / _STEP), math.ceil(height / _STEP)
    while (columns, rows) != (1, 1):
        if (level := Level(columns, rows, patches)).shape().prod() <= _MOST_PATCHES:
            yield level
        columns, rows = max(1, columns // 2), max(1, rows // 2)
    yield Level(1, 1, patches)
