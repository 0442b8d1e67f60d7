"""A large picture counts as several ordinary ones: it has room for more objects, and for more accidents."""

import numpy as np

from gridsearch_core.plugin import Array, Collection, Field

from .copies import copies_in

_ORDINARY = 800 * 800


def areas_of(field: Field) -> Array:
    """For each picture, how many ordinary ones it is worth. At least 1."""
    return np.asarray(field.remember("areas", lambda: np.maximum(field.sizes.prod(axis=1) / _ORDINARY, 1, dtype="f4")))


def total_area(collection: Collection) -> float:
    """Of all distinct pictures, whatever the filter, so that a filter changes no confidence."""
    field = next(iter(collection.fields.values()))
    return field.remember(
        "total area", lambda: max(1.0, float(areas_of(field).sum(where=copies_in(field).is_original, dtype=float)))
    )
