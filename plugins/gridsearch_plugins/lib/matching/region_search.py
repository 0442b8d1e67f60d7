"""The stored vectors of regions: finding those near a query's, and what they say of a place in a picture."""

import numpy as np

from gridsearch_core.plugin import Array, Field, ranges, starts_of

from ..clustering.whitened_codes import decoded, similarities_to, word_similarities

_FIRST_WORDS = 16
_RIVALRY = 3.0


def nearest_pictures(words: Field, white: Array, allowed: Array, most: int) -> Array:
    """The `allowed` pictures, or if there are more than `most`, as many that have the words nearest to a vector."""
    if np.count_nonzero(allowed) <= most:
        return np.flatnonzero(allowed)
    nearest, found = np.argsort(-word_similarities(white, words.model), kind="stable"), np.zeros(0, np.int64)
    start, stop = 0, _FIRST_WORDS
    while len(found) < most and start < len(nearest):
        pictures, nearness = [found], [np.full(len(found), -1)]
        for lists in words.lists(nearest[start:stop]):
            postings = lists.postings[ranges(lists.starts, lists.stops)].astype(np.int64)
            pictures.append(lists.first_picture + (postings >> lists.ROW_BITS))
            nearness.append(np.repeat(np.arange(len(lists.starts)), lists.stops - lists.starts))
        found = np.concatenate(pictures)[np.argsort(np.concatenate(nearness), kind="stable")]
        found = found[np.sort(np.unique(found, return_index=True)[1])]
        found, start, stop = found[allowed[found]], stop, 2 * stop
    return found[:most]


class Regions:
    """All those of some pictures, laid end to end."""

    def __init__(self, field: Field, pictures: Array) -> None:
        """`pictures` ascend, and each has regions."""
        self.pictures, self.field = pictures, field
        self._starts, self._codes = starts_of(field.row_counts[pictures]), field.payloads(pictures)

    def similarities(self, white: Array) -> Array:
        return similarities_to(white, self._codes)

    def best_of_pictures(self, similarities: Array) -> Array:
        return np.asarray(np.maximum.reduceat(similarities, self._starts[:-1]))

    def best_at(self, pictures: Array, boxes: Array, similarities: Array) -> Array:
        """For each box, the most similar of the regions around its centre."""
        box, region = self._around(pictures, boxes)
        return np.asarray(region[np.lexsort((-similarities[region], box))[box.searchsorted(np.arange(len(boxes)))]])

    def similarities_at(self, pictures: Array, boxes: Array, white: Array) -> Array:
        """Of that region, for a whitened vector."""
        similarities = self.similarities(white)
        return np.asarray(similarities[self.best_at(pictures, boxes, similarities)])

    def shares_at(self, pictures: Array, boxes: Array, similarities: Array, claims: Array, is_sure: Array) -> Array:
        """For each box, the best similarity of a region around it.

        One with a weaker claim than a rival gets less, unless it `is_sure`.
        """
        box, region = self._around(pictures, boxes)
        strongest = np.full(len(similarities), 1e-6)
        np.maximum.at(strongest, region, claims[box])
        shares = (
            similarities[region] * np.where(is_sure[box], 1, claims[box].clip(1e-6) / strongest[region]) ** _RIVALRY
        )
        return np.asarray(np.maximum.reduceat(shares, box.searchsorted(np.arange(len(boxes)))))

    def _around(self, pictures: Array, boxes: Array) -> tuple[Array, Array]:
        """Pairs of a box and a region that holds its centre. The last, which is the whole picture, always does."""
        slots = self.pictures.searchsorted(pictures)
        starts, stops = self._starts[slots], self._starts[slots + 1]
        region, box = ranges(starts, stops), np.repeat(np.arange(len(boxes)), stops - starts)
        points = self.field.points(pictures[box], region - starts[box])
        holds = abs(points.xy - (boxes[box, :2] + boxes[box, 2:]) / 2).max(axis=1) <= points.scale
        holds |= region == stops[box] - 1
        return box[holds], region[holds]

    def vectors(self, regions: Array) -> Array:
        return decoded(self._codes[regions])
