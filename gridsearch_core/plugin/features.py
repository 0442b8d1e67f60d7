"""What the indexing stages hand to one another, once a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from .points import Points


@dataclass(frozen=True)
class Features:
    """From an extractor."""

    points: Points
    vectors: Array
    """(n, d), of any one numeric type."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, which: Array | slice) -> "Features":
        return Features(self.points[which], self.vectors[which])

    @staticmethod
    def concatenate(parts: Sequence["Features"]) -> "Features":
        points = Points.concatenate([part.points for part in parts])
        return Features(points, np.concatenate([part.vectors for part in parts]))


@dataclass(frozen=True)
class Codes:
    """From a quantizer: any number of rows for each feature."""

    term: Array
    """(m,) integers from 0 to 2**32 - 1."""
    feature: Array | None = None
    """(m,) ascending: whose row it is. None means one row a feature, in order."""
    payload: Array | None = None
    """(m, k): stored with each posting. Only the quantizer reads it, and a query's may have another form."""

    def features(self) -> Array:
        return np.arange(len(self.term)) if self.feature is None else self.feature


@dataclass(frozen=True)
class Rows(Codes):
    """From a regional feature: what a field holds about one picture.

    Rows without `cell` belong to points, and lie in the cells of those points. Only such rows can give matches.
    """

    cell: Array | None = None
    """(m,): numbered row by row."""
    weight: Array | None = None
    """(m,): the height in the cell's histogram. None means 1."""

    def weights(self) -> Array:
        return np.ones(len(self.term), np.float32) if self.weight is None else self.weight


@dataclass(frozen=True)
class Grid:
    """Square cells over a picture. Those at the right and bottom may be cut short."""

    width: int
    height: int
    cell: int

    @property
    def columns(self) -> int:
        return -(-self.width // self.cell)

    @property
    def rows(self) -> int:
        return -(-self.height // self.cell)

    def __len__(self) -> int:
        return self.rows * self.columns

    def cells_of(self, xy: Array) -> Array:
        return cells_at(xy, self.cell, self.rows, self.columns)


def cells_at(xy: Array, cell: int, rows: int | Array, columns: int | Array) -> Array:
    place = (xy / np.float32(cell)).astype(np.int32)
    return np.asarray(np.clip(place[:, 1], 0, rows - 1) * columns + np.clip(place[:, 0], 0, columns - 1))
