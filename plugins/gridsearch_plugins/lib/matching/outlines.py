"""How alike two outlines are."""

import numpy as np

from gridsearch_core.plugin import Array, Field, Query


def outline_similarities(field: Field, query: Query, pictures: Array, radius: float) -> Array:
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
