"""Approximate k-means with annoy's forest of random hyperplanes."""

from functools import cache
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from gridsearch_core.plugin import Array, needing_extra

from .kmeans import FlatKMeans, Search

_REBUILD = (
    "annoy gives wrong answers, as it does when built with fast math; rebuild it with: "
    "ANNOY_COMPILER_ARGS=-O3,-std=c++14,-DANNOYLIB_MULTITHREADED_BUILD "
    "pip install --force-reinstall --no-cache-dir annoy"
)


class AnnoyForest(FlatKMeans):
    """k-means whose words are found by annoy. It needs the `annoy` extra."""

    trees: int = Field(8, ge=1, le=256)
    """Each splits the words by hyperplanes between random pairs of clusters."""
    candidates: int = Field(1000, ge=1, le=1 << 24)
    """Words gathered from the nearest leaves of all trees, and then compared: annoy's `search_k`."""
    query_candidates: int | None = Field(None, ge=1, le=1 << 24)
    """The same for a query. None means `candidates`."""

    @model_validator(mode="after")
    def _annoy_works(self) -> Self:
        check_annoy()
        return self

    def searcher(self, centres: Array) -> Search:
        return _searcher(centres, self.trees)

    def bound(self, is_query: bool) -> int:
        return (self.query_candidates or self.candidates) if is_query else self.candidates


def _searcher(centres: Array, trees: int) -> Search:
    with needing_extra("annoy", "This quantizer", ValueError):
        from annoy import AnnoyIndex

    # annoy takes one vector a call, both here and in a search.
    forest = AnnoyIndex(centres.shape[1], "euclidean")
    forest.set_seed(1)
    for word, centre in enumerate(centres):
        forest.add_item(word, centre.tolist())
    forest.build(trees, n_jobs=1)  # with more threads no two builds are alike

    def search(points: Array, count: int, candidates: int) -> tuple[Array, Array]:
        enough = max(candidates, count * trees)  # every tree may offer the same words
        found = [forest.get_nns_by_vector(point.tolist(), count, enough, include_distances=True) for point in points]
        words, distances = zip(*found, strict=True)
        return np.array(words, np.int64), np.square(np.array(distances, np.float32))

    return search


@cache
def check_annoy() -> None:
    """Each point of a lattice must be the nearest to a point just beside it."""
    lattice = 10 * np.indices((6, 6, 6)).reshape(3, -1).T
    search = _searcher(lattice, 4)
    try:
        words, squared = search(lattice + 1, 1, 4 * len(lattice))
    except ValueError:  # answers of unequal length
        raise ValueError(_REBUILD) from None
    if words.ravel().tolist() != list(range(len(lattice))) or not np.allclose(squared, 3, atol=0.01):
        raise ValueError(_REBUILD)
