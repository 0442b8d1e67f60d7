"""The paper's equations 2 to 5 for dense histograms, such as those of colour.

Nearly every cell shares a colour with the query, so the inverted file saves nothing, and a wall of the right colour
would outscore any object. Hence cells are read directly, and only those in which earlier scorers found something.
"""

from collections.abc import Sequence

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Field, Query, Scorer, Scores, ranges

from ..lib.matching.information import information

_SAMPLED_PICTURES = 500  # for the collection's histogram


class ColourInformation(Scorer):
    """Adds to each matched cell the mutual information of its colours. As the first scorer it scores every cell."""

    sigma: float = pydantic.Field(0.35, gt=0)
    """The width of the kernel in equation 5."""
    prior: float = pydantic.Field(0.01, gt=0, lt=1)
    """p(Q+) in equation 4."""
    weight: float = pydantic.Field(1.0, gt=0)
    """Multiplies the scores, to set them against those of the words."""

    def needs(self) -> set[str]:
        return {"histograms by cell"}

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field = collection.fields[self.field]
        positive, negative = _histogram(query.positives, field), _histogram(query.negatives, field)
        if not len(positive):
            return Scores(field, np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
        if not len(negative):
            negative = field.remember("mean histogram", lambda: _collection_histogram(field))
        picture, cell = _wanted_cells(field, so_far)
        starts, stops = _first_rows(field, picture, cell), _first_rows(field, picture, cell + 1)
        place, row = np.repeat(np.arange(len(cell)), stops - starts), ranges(starts, stops)
        term, weight = field.terms(picture[place], row), field.weights(picture[place], row)
        share = weight / np.bincount(place, weight)[place]

        def intersection(histogram: Array) -> Array:
            """Equation 2, for histograms that both add up to 1."""
            heights = np.append(histogram / (histogram.sum() or 1), 0).take(term, mode="clip")
            shared = np.bincount(place, np.minimum(share, heights), len(cell))
            return np.asarray(shared / (2 - shared))

        log_ratio = (intersection(positive) - intersection(negative)) / (2 * self.sigma**2)
        return Scores(field, picture, cell, self.weight * information(log_ratio, self.prior))


def _histogram(examples: Sequence[Example], field: Field) -> Array:
    """Each example weighs the same, whatever its size."""
    parts = [example.rows[field.name] for example in examples if field.name in example.rows]
    terms = np.concatenate([np.zeros(0, np.int64), *(rows.term.astype(np.int64) for rows in parts)])
    return np.bincount(terms, np.concatenate([np.zeros(0), *(rows.weights() / rows.weights().sum() for rows in parts)]))


def _collection_histogram(field: Field) -> Array:
    sample = np.flatnonzero(field.alive)[:: np.count_nonzero(field.alive) // _SAMPLED_PICTURES + 1]
    picture, row = _all_below(sample, field.row_counts[sample])
    return np.bincount(field.terms(picture, row), field.weights(picture, row))


def _all_below(pictures: Array, counts: Array) -> tuple[Array, Array]:
    return pictures.repeat(counts), ranges(np.zeros_like(counts), counts)


def _wanted_cells(field: Field, so_far: Scores | None) -> tuple[Array, Array]:
    if so_far is None:
        return _all_below(np.flatnonzero(field.allowed), field.grid_shapes[field.allowed].prod(axis=1))
    places = np.unique((so_far.picture.astype(np.int64) << 32 | so_far.cell.astype(np.int64))[so_far.value > 0])
    return places >> 32, places & 0xFFFFFFFF


def _first_rows(field: Field, picture: Array, cell: Array) -> Array:
    """Where each cell's rows start, by bisection: "histograms by cell" are in ascending order of cell."""
    low, high = np.zeros_like(picture), field.row_counts[picture]
    while len(unsettled := np.flatnonzero(low < high)):
        middle = (low[unsettled] + high[unsettled]) // 2
        before = field.cells(picture[unsettled], middle) < cell[unsettled]
        low[unsettled[before]], high[unsettled[~before]] = middle[before] + 1, middle[~before]
    return low
