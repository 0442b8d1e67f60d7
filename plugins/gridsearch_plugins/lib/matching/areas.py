"""A large picture counts as several ordinary ones: it has room for more objects, and for more accidents."""

from collections.abc import Mapping

import numpy as np

from gridsearch_core.plugin import Array, Collection, Field, Query, Reranker

from .copies import copies_in

_ORDINARY = 800 * 800
SMALL_COLLECTION = 2000
"""Up to so many pictures, the rerankers' settings do not depend on their number."""


class Calibrated(Reranker):
    """Its confidence rests on the size of the whole collection, which a shard has to be told."""

    def shard_statistics(self, query: Query, collection: Collection) -> Mapping[str, Array]:
        return {"size": np.array([total_area(collection), total_pictures(collection)])}


def areas_of(field: Field) -> Array:
    """For each picture, how many ordinary ones it is worth. At least 1."""

    def areas() -> Array:
        return np.asarray(np.maximum(np.multiply(*field.sizes.T, dtype=float) / _ORDINARY, 1, dtype=np.float32))

    return field.remember("areas", areas)


def total_area(collection: Collection) -> float:
    """Of all distinct pictures of the index, so that a filter changes no confidence.

    Nor should `ids`: pictures that were picked for their likeness to the query bring all the index's accidents along.
    """
    if "size" in collection.statistics:
        return max(1.0, float(collection.statistics["size"][0]))
    field = next(iter(collection.fields.values()))

    def total() -> float:
        at_hand = float(areas_of(field).sum(where=copies_in(field).is_original, dtype=float))
        return max(1.0, at_hand * (collection.drawn_from / len(field.alive) if collection.drawn_from else 1))

    return field.remember("total area", total)


def total_pictures(collection: Collection) -> int:
    return int(collection.statistics["size"][1]) if "size" in collection.statistics else len(collection.allowed)
