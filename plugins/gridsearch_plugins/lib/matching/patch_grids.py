"""How well the stored patches of some pictures hold a template, and where."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Example, Field, ranges, starts_of

from ..clustering.whitened_codes import code_similarities, unit, word_similarities
from ..geometry.best_boxes import best_boxes

_PICTURES_AT_ONCE = 64  # so that their codes are still in the cache when they are compared
_LEAST = 0.2  # patches less similar to the whole object are not compared with its parts
_INSIDE = 0.4  # a patch adds to the box if it has this share of its picture's best similarity
_LEAST_WORDS = 16
_POWER = 3  # a few parts that fit well say more than many that fit a little


def grid_shapes(field: Field, pictures: Array) -> Array:
    """(n, 2): the rows and columns of patches. The first patch's centre is half a patch from the corner."""
    columns = np.rint(field.sizes[pictures, 0] / (2 * field.points(pictures, np.zeros_like(pictures)).xy[:, 0]))
    return np.column_stack([field.row_counts[pictures] / columns, columns]).astype(np.int64)


def with_patches(field: Field, examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if field.features in example.codes]


def white_patches(field: Field, example: Example) -> Array:
    """As `patch_codes` whitened them."""
    return np.asarray(example.codes[field.features].payload)


def whole_of(template: Array) -> Array:
    return unit(unit(template).sum(axis=0))


def similarities(field: Field, pictures: Array, template: Array) -> tuple[Array, Array]:
    """For each picture, a mean of each part's best similarity. For each of its patches, the similarity to the whole."""
    vectors = np.vstack([whole_of(template), unit(template)])
    cells, best = [np.zeros(0, np.float32)], [np.zeros((0, len(template)))]
    for start in range(0, len(pictures), _PICTURES_AT_ONCE):
        some = pictures[start : start + _PICTURES_AT_ONCE]
        own, parts = code_similarities(vectors, field.payloads(some), starts_of(field.row_counts[some]), _LEAST)
        cells.append(own)
        best.append(parts)
    return (np.concatenate(best) ** _POWER).mean(axis=1) ** (1 / _POWER), np.concatenate(cells)


def patch_boxes(field: Field, pictures: Array, cells: Array, chosen: Array) -> Array:
    """(n, 4): the best rectangle of patches in each of `pictures[chosen]`, by the paper's search."""
    starts = starts_of(field.row_counts[pictures])
    shapes, cells = grid_shapes(field, pictures[chosen]), cells[ranges(starts[chosen], starts[chosen + 1])]
    starts = starts_of(shapes.prod(axis=1))
    scores = cells - np.repeat(_INSIDE * np.maximum.reduceat(cells, starts[:-1]), np.diff(starts))
    bounds = np.add.reduceat(np.maximum(scores, 0), starts[:-1]).astype(float)
    which, _, edges = best_boxes(scores, starts, shapes, bounds, len(chosen), -np.inf, True)
    return np.asarray(edges[np.argsort(which)] * np.tile(field.sizes[pictures[chosen]] / shapes[:, ::-1], 2))


def similar_patches(field: Field, white: Array, share: float) -> tuple[Array, Array, Array]:
    """The picture and row of each patch in the words nearest to a whitened vector, and its word's similarity."""
    similarities = word_similarities(white, field.model).astype(np.float32)
    words = np.argsort(-similarities, kind="stable")[: max(_LEAST_WORDS, round(share * len(similarities)))]
    found = field.postings(words)
    return found.picture, found.row, np.maximum(similarities[words], 0)[found.asked]
