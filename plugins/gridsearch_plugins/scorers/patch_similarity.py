"""Cell scores from the words of patches."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Field, Query, Scorer, Scores

from ..quantizers.patch_codes import unit, whitened, word_similarities

_LEAST_WORDS = 16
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
        means = [mean_patch(field, example) for example in query.positives if field.name in example.rows]
        if not means:
            return Scores(field, nothing, nothing, np.zeros(0, np.float32))
        picture, row, similarity = similar_patches(field, unit(np.sum(means, axis=0)), self.share)
        value = np.float32(self.weight) * similarity**2
        # A patch pays twice the mean value of all, as a keypoint does.
        background = -2 * float(value.sum()) / max(1, int(field.row_counts.sum())) * np.arange(_MAX_MASS)
        return Scores(field, picture, field.cells(picture, row), value, ((field, background),))


def mean_patch(field: Field, example: Example) -> Array:
    return unit(whitened(example.features[field.features].vectors, field.model).sum(axis=0))


def similar_patches(field: Field, white: Array, share: float) -> tuple[Array, Array, Array]:
    """The picture and row of each patch in the words nearest to a whitened vector, and its word's similarity."""
    similarities = word_similarities(white, field.model).astype(np.float32)
    words = np.argsort(-similarities, kind="stable")[: max(_LEAST_WORDS, round(share * len(similarities)))]
    found = field.postings(words)
    return found.picture, found.row, np.maximum(similarities[words], 0)[found.asked]
