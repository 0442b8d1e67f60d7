"""Search by outline alone."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Collection, Query, Scorer, Scores

from ..lib.matching.outlines import outline_similarities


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
        return Scores(field, pictures, cells, outline_similarities(field, query, pictures, self.radius))
