"""How far a feature's neighbours reach in a collection of shards, each of which sees only its own postings.

Before the search, each shard counts its postings within some distances of each of the user's features. Their sum shows
the radius that one index would find. The features of a later query, such as an expanded one, have no such round.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Collection, Example, Field, Query, Scorer

from .copies import copies_in
from .neighbours import ALL_BUT_EQUAL, STEPS, Neighbours, Reach, distance_counts, nearest_rows
from .shared_words import key_of

_CODES_AN_OCTAVE = 16  # counts travel as bytes
_TIED = 0.25  # if fewer of the neighbours lie a step inside the radius, they are all equally far, and all are taken
# What the user's features have shown counts for as much as this many of a shard's own postings, and neighbours.
_POSTINGS, _NEIGHBOURS = 10, 2


class NearestScorer(Scorer):
    """Rests on the nearest stored rows of each query feature."""

    @abstractmethod
    def count(self, rows: int) -> int:
        """Of neighbours, in a collection of so many rows."""

    def limit(self) -> float | None:
        return None

    def rows_in(self, collection: Collection) -> tuple[int, int]:
        """Of distinct pictures: those at hand, and those of all shards."""
        field = collection.fields[self.field]
        own = field.remember("distinct rows", lambda: int(field.row_counts.sum(where=copies_in(field).is_original)))
        return own, int(collection.statistics[self._name("rows")][0]) if collection.is_shard else own

    def nearest(self, collection: Collection, example: Example, most: int, among: Array | None = None) -> Neighbours:
        field, (own, whole) = collection.fields[self.field], self.rows_in(collection)
        count, features = self.count(whole), len(example.features[field.features])
        reach: Reach | None = None
        if (known := collection.statistics.get(self._name_of(field, example))) is not None:
            reach = _Known(*known.astype(np.float32).reshape(2, features))
        elif (usual := collection.statistics.get(self._name("usual"))) is not None:
            reach = _Estimated(count * own / max(1, whole), *usual.tolist())
        return nearest_rows(
            field, example.rows[field.name], features, count, max(count, most), self.limit(), among, reach
        )

    def shard_statistics(self, query: Query, collection: Collection) -> Mapping[str, Array]:
        field, statistics = collection.fields[self.field], {self._name("rows"): np.array(self.rows_in(collection)[:1])}
        for example in (each for each in (*query.positives, *query.negatives) if field.name in each.rows):
            features, name = len(example.features[field.features]), self._name_of(field, example)
            sums, counts = distance_counts(field, example.rows[field.name], features, copies_in(field).is_original)
            codes = np.rint(_CODES_AN_OCTAVE * np.log2(1 + counts.cumsum(axis=1))).clip(0, 255).astype(np.uint8)
            statistics |= {f"{name} means": sums, f"{name} counts": codes}
        return statistics

    def joined_statistics(self, shards: Sequence[Mapping[str, Array]]) -> Mapping[str, Array]:
        rows = np.sum([shard[self._name("rows")] for shard in shards], axis=0)
        joined, count = {}, self.count(int(rows[0]))
        for name in (name.removesuffix(" means") for name in shards[0] if name.endswith(" means")):
            means, codes = ([shard[f"{name} {part}"] for shard in shards] for part in ("means", "counts"))
            joined[name] = _whole_reach(means, codes, count, self.limit())
        typical, radius = np.hstack([np.zeros((2, 0)), *joined.values()])
        if (has_postings := typical > 0).any():
            usual = np.median(typical[has_postings]), np.median(radius[has_postings] / typical[has_postings])
            joined[self._name("usual")] = np.array(usual)
        return joined | {self._name("rows"): rows}

    def _name(self, what: object) -> str:
        return f"{type(self).__name__} {self.field} {what}"

    def _name_of(self, field: Field, example: Example) -> str:
        return self._name(key_of(field, example))


@dataclass(frozen=True)
class _Known(Reach):
    typical: Array
    radius: Array

    def of(self, features: slice, means: Array, postings: Array, radius: Array) -> tuple[Array, Array]:
        return self.typical[features], self.radius[features]


@dataclass(frozen=True)
class _Estimated(Reach):
    """A shard has its share of the neighbours. The smaller that is, the more it goes by the user's own features."""

    share: float
    typical: float
    ratio: float

    def own_count(self) -> int:
        return max(1, round(self.share))

    def of(self, features: slice, means: Array, postings: Array, radius: Array) -> tuple[Array, Array]:
        typical = (postings * means + _POSTINGS * self.typical) / (postings + _POSTINGS)
        weight = self.share / (self.share + _NEIGHBOURS)
        return typical, radius**weight * (self.ratio * typical) ** (1 - weight)


def _whole_reach(means: Sequence[Array], codes: Sequence[Array], count: int, limit: float | None) -> Array:
    """Two rows: each feature's mean distance over all shards, and the radius of its neighbours."""
    mean, postings = np.stack(means, axis=1).astype(float)
    typical = (mean * postings).sum(axis=0) / np.maximum(postings.sum(axis=0), 1)
    nearer, features = np.zeros((len(typical), STEPS + 1)), np.arange(len(typical))
    for own_mean, own in zip(mean, codes, strict=True):
        steps = np.minimum(np.arange(STEPS + 1) * (typical / (own_mean + 1e-30))[:, None], STEPS)
        nearer += 2 ** (_at(np.pad(own, ((0, 0), (1, 0))).astype(np.float32), steps) / _CODES_AN_OCTAVE) - 1
    wanted = count + 0.5 + _at(nearer, np.full((len(typical), 1), ALL_BUT_EQUAL * STEPS / 2))[:, 0]
    before = np.minimum(np.count_nonzero(nearer < wanted[:, None], axis=1) - 1, STEPS - 1)
    low, high = np.log1p(nearer[features, before]), np.log1p(nearer[features, before + 1])
    step = before + ((np.log1p(wanted) - low) / np.maximum(high - low, 1e-9)).clip(0, 1)
    step += _at(nearer, np.maximum(step - 1, 0)[:, None])[:, 0] < _TIED * wanted
    radius = typical * np.minimum(step * (2 / STEPS), 2) + 1e-30
    if limit is not None:
        radius = np.where(step < STEPS, np.minimum(radius, limit), limit)
    return np.array([typical, radius], np.float32)


def _at(table: Array, places: Array) -> Array:
    """Each row of `table`, interpolated at its row of `places`."""
    left = np.minimum(places.astype(np.intp), table.shape[1] - 2)
    low, high = (np.take_along_axis(table, at, axis=1) for at in (left, left + 1))
    return np.asarray(low + (places - left) * (high - low))
