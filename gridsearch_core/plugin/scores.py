"""Signed, additive cell scores, kept sparse until a localizer asks for a picture's grid."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, ranges, starts_of
from ..base.cache import once
from ..base.kernels import kernel
from .collection import Field


@dataclass(frozen=True)
class Matches:
    """Tentative pairs of a positive example's point and a stored row, in ascending order of picture."""

    field: Field
    example: int
    feature: Array
    """The point's number in the example."""
    picture: Array
    row: Array
    weight: Array
    """How much evidence each pair is. Larger is better."""
    priority: Array | None = None
    """Which pairs to try first as a hypothesis of the object's pose. None means by weight."""

    def in_pictures(self, pictures: Array) -> tuple[Array, Array]:
        """The numbers of the matches in each of these pictures, laid end to end, and where each picture's start."""
        pictures = pictures.astype(self.picture.dtype)
        starts, stops = self.picture.searchsorted(pictures), self.picture.searchsorted(pictures, "right")
        return ranges(starts, stops), starts_of(stops - starts)


@dataclass(frozen=True)
class Scores:
    """A cell's score is the sum of the values given for it and of its backgrounds.

    Pictures with no value are not candidates.
    """

    field: Field
    """Whose grid the cells are on."""
    picture: Array
    cell: Array
    value: Array
    backgrounds: tuple[tuple[Field, Array], ...] = ()
    """Pairs of a field and a table of scores, none positive. Every cell gets the entry at its mass in that field,
    or the last one."""
    matches: tuple[Matches, ...] = ()

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(
            self.field,
            np.concatenate([self.picture, other.picture]),
            np.concatenate([self.cell, other.cell]),
            np.concatenate([self.value, other.value]),
            self.backgrounds + other.backgrounds,
            self.matches + other.matches,
        )

    @once
    def bounds(self) -> Array:
        """For each picture of the collection, a score that no set of its cells exceeds."""
        return np.bincount(self.picture, np.maximum(self.value, 0), len(self.field.grid_shapes))

    @once
    def candidates(self) -> Array:
        """The pictures that have a value, highest bound first."""
        pictures = np.flatnonzero(np.bincount(self.picture, minlength=len(self.bounds)) * self.field.allowed)
        return np.asarray(pictures[np.argsort(-self.bounds[pictures], kind="stable")])

    def grids(self, pictures: Array) -> tuple[Array, Array]:
        """Every cell's score in these distinct pictures, laid end to end, and where each picture's cells start."""
        starts = starts_of(self.field.grid_shapes[pictures].prod(axis=1))
        cells = np.zeros(starts[-1], np.float32)
        for field, table in self.backgrounds:
            _add_entries(cells, table.astype(np.float32), field.grid_masses(pictures))
        start_of_picture = np.full(len(self.bounds), -1)
        start_of_picture[pictures] = starts[:-1]
        _scatter(cells, start_of_picture, self.picture, self.cell, self.value)
        return cells, starts


@kernel
def _scatter(cells: Array, start_of_picture: Array, picture: Array, cell: Array, value: Array) -> None:
    for i in range(len(value)):
        if start_of_picture[picture[i]] >= 0:
            cells[start_of_picture[picture[i]] + cell[i]] += value[i]


@kernel
def _add_entries(cells: Array, table: Array, masses: Array) -> None:
    if len(masses) != len(cells):
        raise ValueError("a background is on another grid")
    last = np.uint64(len(table) - 1)
    for i in range(len(cells)):
        cells[i] += table[min(np.uint64(masses[i]), last)]
