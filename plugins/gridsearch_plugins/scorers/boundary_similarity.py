"""Search by outline alone."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Field, Query, Scorer, Scores


def similarities(field: Field, query: Query, pictures: Array, radius: float) -> Array:
    """1 / (1 + (d / radius)^2), where d is the distance from a picture's outline to the nearest example's.

    It is 0 where either has no outline.
    """
    similarity, has_one = np.zeros(len(pictures), np.float32), field.row_counts[pictures] > 0
    if has_one.any():
        assert field.quantizer is not None
        stored = field.quantizer.decode(field.codes(pictures[has_one], np.zeros(has_one.sum(), np.int32)), field.model)
        for example in query.positives:
            if features := example.features.get(field.features):
                squared = np.square(stored - features.vectors[0]).sum(axis=1)
                similarity[has_one] = np.maximum(similarity[has_one], 1 / (1 + squared / radius**2))
    return similarity


class BoundarySimilarity(Scorer):
    """Compares the query's outline with that of every picture."""

    radius: float = pydantic.Field(0.15, ge=1e-6, le=1e6)
    """The distance between outlines at which their similarity is one half."""

    def needs(self) -> set[str]:
        return {"outlines", "decoding"}

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field = collection.fields[self.field]
        pictures = np.flatnonzero(field.allowed & (field.row_counts > 0))
        cells = field.cells(pictures, np.zeros_like(pictures))
        return Scores(field, pictures, cells, similarities(field, query, pictures, self.radius))
