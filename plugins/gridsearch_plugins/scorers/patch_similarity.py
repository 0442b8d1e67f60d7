"""Cell scores from the words of patches."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Collection, Query, Scorer, Scores

from ..lib.clustering.whitened_codes import unit
from ..lib.matching.patch_grids import similar_patches, white_patches, with_patches

_MAX_MASS = 16


class PatchSimilarity(Scorer):
    """Scores each patch by how much its word resembles the query's mean patch. Only the nearest words are read."""

    share: float = pydantic.Field(0.02, gt=0, le=1)
    """Of the vocabulary, that is read."""
    weight: float = pydantic.Field(30.0, ge=0, le=1e6)
    """What a similarity of 1 adds to a cell."""

    def needs(self) -> set[str]:
        return {"patch codes"}

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field, nothing = collection.fields[self.field], np.zeros(0, np.int64)
        means = [unit(white_patches(field, example).sum(axis=0)) for example in with_patches(field, query.positives)]
        if not means:
            return Scores(field, nothing, nothing, np.zeros(0, np.float32))
        picture, row, similarity = similar_patches(field, unit(np.sum(means, axis=0)), self.share)
        value = np.float32(self.weight) * similarity**2
        # A patch pays twice the mean value of all, as a keypoint does.
        background = -2 * float(value.sum()) / max(1, int(field.row_counts.sum())) * np.arange(_MAX_MASS)
        return Scores(field, picture, field.cells(picture, row), value, ((field, background),))
