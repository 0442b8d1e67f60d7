"""Hierarchical k-means (Nistér and Stewénius, 2006), optionally with a signature for each feature."""

import math

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Model, ParallelMap

from ..lib.clustering.kmeans import descend, grow_tree
from ..lib.clustering.vocabulary import EuclideanVocabulary
from ..lib.simd import width_of

_WIDEST_BEAM = 32


class HierarchicalKMeans(EuclideanVocabulary):
    """A tree of k-means whose leaves are the visual words."""

    max_branching: int = Field(256, ge=2, le=4096)
    """The tree is as shallow as this allows."""
    beam: int = Field(3, ge=1, le=256)
    """Branches followed at each level. 1 is the classic greedy descent."""
    query_beam: int = Field(3, ge=1, le=256)
    """The same for a query."""

    def learn(self, points: Array, words: int, dimensions: int, parallel: ParallelMap) -> dict[str, Array]:
        depth = max(1, math.ceil(math.log(words, self.max_branching) - 1e-9))
        branching = round(words ** (1 / depth))
        return {
            "tree": np.array([branching, depth, dimensions]),
            "centres": grow_tree(points, branching, depth, self.iterations, parallel),
        }

    def nearest(self, points: Array, model: Model, is_query: bool) -> tuple[Array, Array]:
        beam, count = (self.query_beam, self.query_words) if is_query else (self.beam, 1)
        branching, depth, _ = model["tree"].tolist()
        if count > 1 and depth > 2:
            # A feature's nearest words lie under more branches when these are smaller.
            beam = max(beam, min(beam ** (depth - 1), _WIDEST_BEAM))
        count = min(count, min(beam, branching ** (depth - 1)) * branching)
        return descend(points, model["centres"], branching, depth, beam, count, width_of(points.shape[1]))

    def centres(self, model: Model) -> Array:
        branching, depth, _ = model["tree"].tolist()
        return model["centres"][-(branching**depth) :]

    def dimensions(self, model: Model) -> int:
        return int(model["tree"][2])
