"""Semi-supervised hashing (Wang, Kumar and Chang, 2010)."""

from collections.abc import Iterable
from itertools import islice
from typing import ClassVar

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Features, Model, Pairs, ParallelMap

from ..lib.clustering.projections import covariance, cut_at_medians, require_dimensions, top_eigenvectors
from ..lib.clustering.verified_pairs import verified_pairs
from .hash_bits import HashBits


class SemiSupervisedHash(HashBits):
    """Hash bits that agree with labelled pairs and have a large variance. Without pairs, the principal components."""

    learns_from_pairs: ClassVar[bool] = True
    variance_weight: float = Field(0.1, gt=0, le=1000)
    """Eta: how much the variance of all features counts, against the fit to the pairs."""
    pictures: int = Field(150, ge=0, le=2000)
    """If the user gives no pairs, verification looks for them among this many pictures, the first by id."""

    def find_pairs(self, pictures: Iterable[Features]) -> Pairs | None:
        return verified_pairs(islice(pictures, self.pictures), self.seed)

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        return self.train_on_pairs(sample, Pairs(sample[:0], sample[:0], np.zeros(0, bool)), parallel)

    def train_on_pairs(self, sample: Array, pairs: Pairs, parallel: ParallelMap) -> Model:
        require_dimensions(sample, self.bits)
        mean = sample.mean(axis=0, dtype=float)
        centred, first, second = (np.subtract(part, mean, dtype="f4") for part in (sample, pairs.first, pairs.second))
        labels = np.where(pairs.same, np.float32(1), np.float32(-1))
        return cut_at_medians(sample, self.directions(covariance(centred, centred), first, second, labels))

    def directions(self, spread: Array, first: Array, second: Array, labels: Array) -> Array:
        """The W that maximises tr(W' (X S X' + eta X X') W), with each of the two terms as a mean."""
        return top_eigenvectors(covariance(first * labels[:, None], second) + self.variance_weight * spread, self.bits)
