"""Flat k-means (Sivic and Zisserman, 2003). Another `searcher` makes it approximate (Philbin et al., 2007)."""

from collections.abc import Callable

import numpy as np

from gridsearch_core.plugin import Array, Model, ParallelMap

from ..lib.clustering.kmeans import kmeans, nearest_exactly
from ..lib.clustering.model_cache import derived
from ..lib.clustering.vocabulary import MAX_WORDS, EuclideanVocabulary

Search = Callable[[Array, int, int], tuple[Array, Array]]
"""From points, a count and a bound to that many centres for each, nearest first, and the squared distances."""

_CHUNK = 4096


class FlatKMeans(EuclideanVocabulary):
    """k-means with an exact search of all the words."""

    def searcher(self, centres: Array) -> Search:
        """Threads share it. It must not keep `centres`, and must come out the same in each process that builds it."""
        own = centres.copy()
        return lambda points, count, bound: nearest_exactly(points, own, count)

    def bound(self, is_query: bool) -> int:
        """How many words a search may compare with each point."""
        return MAX_WORDS

    def learn(self, points: Array, words: int, dimensions: int, parallel: ParallelMap) -> dict[str, Array]:
        def assign(points: Array, centres: Array) -> Array:
            search, bound = self.searcher(centres), self.bound(False)
            chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
            return np.concatenate(list(parallel(lambda chunk: search(chunk, 1, bound)[0][:, 0], chunks)), dtype="i4")

        return {"dimensions": np.array([dimensions]), "centres": kmeans(points, words, self.iterations, assign)}

    def nearest(self, points: Array, model: Model, is_query: bool) -> tuple[Array, Array]:
        centres = model["centres"]
        # A search may change the `query_` options, and still uses the same searcher.
        options = tuple(option for option in self if not option[0].startswith("query_"))
        search = derived(centres, (type(self), options), self.searcher)
        return search(points, min(self.query_words if is_query else 1, len(centres)), self.bound(is_query))

    def centres(self, model: Model) -> Array:
        return model["centres"]

    def dimensions(self, model: Model) -> int:
        return int(model["dimensions"][0])
