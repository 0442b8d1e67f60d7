"""Signed, additive cell scores, kept sparse until a localizer asks for a picture's grid."""

from dataclasses import dataclass
from typing import NamedTuple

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
        """`bounds_of` every picture of the collection, which takes time and memory for each."""
        return self.bounds_of(np.arange(len(self.field.alive)))

    def bounds_of(self, pictures: Array) -> Array:
        """For each of these pictures, a score that no set of its cells exceeds."""
        return np.asarray(self._runs.bounds[self._runs.of(pictures)])

    @once
    def candidates(self) -> Array:
        """The pictures that have a value, highest bound first."""
        pictures, bounds = self._runs.pictures[:-1], self._runs.bounds[:-1]
        pictures = pictures[np.argsort(-bounds, kind="stable")]
        return np.asarray(pictures[self.field.allowed[pictures]])

    def grids(self, pictures: Array) -> tuple[Array, Array]:
        """Every cell's score in these distinct pictures, laid end to end, and where each picture's cells start."""
        starts = starts_of(self.field.grid_shapes[pictures].prod(axis=1))
        cells = np.zeros(starts[-1], np.float32)
        for field, table in self.backgrounds:
            _add_entries(cells, table.astype(np.float32), field.grid_masses(pictures))
        runs = self._runs
        first, stop = runs.starts[run := runs.of(pictures)], runs.starts[run + 1]
        own = runs.order[ranges(first, stop)]
        places = starts[:-1].repeat(stop - first) + self.cell[own].astype(np.int64)
        np.add.at(cells, places, self.value[own].astype(np.float32))
        return cells, starts

    @once
    def _runs(self) -> "_Runs":
        order = np.argsort(self.picture, kind="stable")  # quick, since scorers give a few ascending runs
        picture = self.picture[order]
        starts = np.flatnonzero(np.append(True, picture[1:] != picture[:-1])[: len(picture)])
        bounds = np.add.reduceat(np.maximum(self.value[order], 0, dtype=float), starts)
        pictures = np.append(picture[starts].astype(np.int64), len(self.field.alive))
        return _Runs(order, pictures, np.append(starts, [len(order)] * 2), np.append(bounds, 0))


class _Runs(NamedTuple):
    """The values by picture. The last run is empty, and stands for all the pictures that have none."""

    order: Array
    pictures: Array
    starts: Array
    bounds: Array

    def of(self, pictures: Array) -> Array:
        run = self.pictures.searchsorted(pictures)
        return np.where(self.pictures[run] == pictures, run, len(self.pictures) - 1)


@kernel
def _add_entries(cells: Array, table: Array, masses: Array) -> None:
    if len(masses) != len(cells):
        raise ValueError("a background is on another grid")
    last = np.uint64(len(table) - 1)
    for i in range(len(cells)):
        cells[i] += table[min(np.uint64(masses[i]), last)]
