"""NN-MI, the paper's baseline: its equation 4 for each stored feature alone, from distances to nearest neighbours."""

from collections.abc import Sequence

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Matches, Query, Scores, starts_of

from ..lib.clustering.kmeans import byte_range, nearest_exactly, to_bytes
from ..lib.matching.information import information
from ..lib.matching.reach import NearestScorer

_MAX_MASS = 1024


class NeighbourInformation(NearestScorer):
    """Scores each stored feature by how much nearer it is to the positive examples than to the negative ones."""

    neighbours: int = pydantic.Field(20, ge=1, le=10_000)
    """Only this many stored features near each query feature are scored."""
    sigma: float = pydantic.Field(0.2, gt=0)
    """The width of the Gaussian kernel, as a share of a descriptor's length."""
    prior: float = pydantic.Field(0.01, gt=0, lt=1)
    """p(Q+). No feature scores more than -log(prior)."""
    penalty: float = pydantic.Field(0.05, ge=0, le=1000)
    """What every other stored feature costs a box."""

    def needs(self) -> set[str]:
        return {"distances", "decoding", "points"}

    def provides(self) -> set[str]:
        return {"matches"}

    def count(self, rows: int) -> int:
        return self.neighbours

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field = collection.fields[self.field]
        feature, keys = self._neighbours(collection, query.positives)
        keys, neighbour = np.unique(keys, return_inverse=True)
        picture, row = keys >> 32, keys & 0xFFFFFFFF
        if not len(keys):
            return Scores(field, picture, row, np.zeros(0))
        assert field.quantizer
        positives = [example.features[field.features].vectors for example in query.positives]
        negatives = [each.features[field.features].vectors for each in query.negatives if field.name in each.rows]
        wanted, stored = np.concatenate(positives), field.quantizer.decode(field.codes(picture, row), field.model)
        value_range = byte_range(wanted if wanted.dtype == np.uint8 else np.concatenate([wanted, stored, *negatives]))
        width = 2 * self.sigma**2 * np.square(wanted / value_range[1]).sum(axis=1).mean() or 1
        wanted, stored = to_bytes(wanted, value_range), to_bytes(stored, value_range)
        nearest, to_positive = _nearest(stored, wanted)
        if negatives:
            to_negative = _nearest(stored, to_bytes(np.concatenate(negatives), value_range))[1]
        else:
            # The collection is the negative: a query feature's last neighbour shows how near chance comes.
            offsets = np.subtract(wanted[feature], stored[neighbour], dtype=np.float32)
            reach = np.zeros(len(wanted), np.float32)
            np.maximum.at(reach, feature, np.einsum("nd,nd->n", offsets, offsets))
            to_negative = reach[nearest]
        value = information((to_negative - to_positive) / width, self.prior)
        matches, starts = [], starts_of(list(map(len, positives))).tolist()
        for number in range(len(positives)):
            own = (starts[number] <= nearest) & (nearest < starts[number + 1]) & (value > 0)
            matches.append(Matches(field, number, nearest[own] - starts[number], picture[own], row[own], value[own]))
        background = (field, -self.penalty * np.arange(_MAX_MASS))
        return Scores(field, picture, field.cells(picture, row), value + self.penalty, (background,), tuple(matches))

    def _neighbours(self, collection: Collection, examples: Sequence[Example]) -> Array:
        """Two rows: a feature's number among those of all examples, and its neighbour's picture and row in one."""
        field, pairs, first = collection.fields[self.field], [np.zeros((2, 0), np.int64)], 0
        for example in examples:
            count = len(example.features[field.features])
            if field.name in example.rows:
                found = self.nearest(collection, example, self.neighbours)
                pairs.append(np.stack([first + found.feature, found.picture.astype(np.int64) << 32 | found.row]))
            first += count
        return np.concatenate(pairs, axis=1)


def _nearest(points: Array, among: Array) -> tuple[Array, Array]:
    which, squared = nearest_exactly(points, among, 1)
    return which[:, 0], squared[:, 0]
