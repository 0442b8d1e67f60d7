"""A large picture counts as several ordinary ones: it has room for more objects, and for more accidents."""

import numpy as np

from gridsearch_core.plugin import Array, Collection, Field

from .copies import copies_in

_ORDINARY = 800 * 800


def areas_of(field: Field) -> Array:
    """For each picture, how many ordinary ones it is worth. At least 1."""
    return np.asarray(field.remember("areas", lambda: np.maximum(field.sizes.prod(axis=1) / _ORDINARY, 1, dtype="f4")))


def total_area(collection: Collection) -> float:
    """Of all distinct pictures of the index, so that a filter changes no confidence.

    Nor should `ids`: pictures that were picked for their likeness to the query bring all the index's accidents along.
    """
    field = next(iter(collection.fields.values()))

    def total() -> float:
        at_hand = float(areas_of(field).sum(where=copies_in(field).is_original, dtype=float))
        return max(1.0, at_hand * (collection.drawn_from / len(field.alive) if collection.drawn_from else 1))

    return field.remember("total area", total)
