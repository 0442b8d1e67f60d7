"""How well the stored patches of some pictures hold a template."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Example, Field, starts_of

from ..clustering.whitened_codes import code_similarities, unit, word_similarities

_PICTURES_AT_ONCE = 64  # so that their codes are still in the cache when they are compared
_LEAST = 0.2  # patches less similar to the whole object are not compared with its parts
_LEAST_WORDS = 16
_POWER = 3  # a few parts that fit well say more than many that fit a little


def grid_shapes(field: Field, pictures: Array) -> Array:
    """(n, 2): the rows and columns of patches. The first patch's centre is half a patch from the corner."""
    sizes, counts = field.sizes[pictures], field.row_counts[pictures].astype(np.int64)
    x, y = field.points(pictures, np.zeros_like(pictures)).xy.T
    # A stored position is precise only as a share of the longer side, so it gives the count along the shorter.
    is_wide = sizes[:, 0] >= sizes[:, 1]
    across = np.rint(2 * counts * np.where(is_wide, x, y) / sizes.max(axis=1))
    rows = np.where(is_wide, across, counts / across)
    return np.column_stack([rows, counts / rows]).astype(np.int64)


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


def similar_patches(field: Field, white: Array, share: float) -> tuple[Array, Array, Array]:
    """The picture and row of each patch in the words nearest to a whitened vector, and its word's similarity."""
    similarities = word_similarities(white, field.model).astype(np.float32)
    words = np.argsort(-similarities, kind="stable")[: max(_LEAST_WORDS, round(share * len(similarities)))]
    found = field.postings(words)
    return found.picture, found.row, np.maximum(similarities[words], 0)[found.asked]
