"""Similarity-preserving independent component analysis (He et al., 2011)."""

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Model, ParallelMap

from ..lib.clustering.projections import covariance, cut_at_medians, product, require_dimensions, top_eigenvectors
from .hash_bits import HashBits

_SAMPLE, _ANCHORS = 20_000, 1000
_RIDGE = 1e-4  # of the mean variance, so that a direction in which nothing varies can be whitened


class Spica(HashBits):
    """Hash bits that neighbours share and that are independent of one another, so that buckets fill evenly."""

    iterations: int = Field(30, ge=0, le=1000)
    """Of the search for independent directions."""

    def sample_size(self, total: int) -> int:
        return min(total, _SAMPLE)

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        require_dimensions(sample, self.bits)
        centred = (sample - sample.mean(axis=0)).astype(np.float32)
        variances, axes = np.linalg.eigh(covariance(centred, centred))
        whitening = axes / np.sqrt(variances.clip(0) + _RIDGE * variances.mean() + 1e-12)
        # D = sum W_pq |y_p - y_q|^2 is least in this subspace, and no rotation within it changes D.
        steps = product(steps_to_nearest(centred, _ANCHORS), whitening)
        subspace = product(whitening, top_eigenvectors(-covariance(steps, steps), self.bits))
        return cut_at_medians(sample, product(subspace, self._independent(product(centred, subspace))))

    def _independent(self, white: Array) -> Array:
        """The rotation with the least mutual information, by FastICA: w <- E[z g(w'z)] - E[g'(w'z)] w, g = tanh."""
        rotation = _nearest_rotation(np.random.default_rng(self.seed).standard_normal((self.bits, self.bits)))
        columns = np.ascontiguousarray(white.T)
        for _ in range(self.iterations):
            g = np.tanh(product(white, rotation))
            rotation = _nearest_rotation(product(columns, g) / len(g) - (1 - g * g).mean(axis=0) * rotation)
        return rotation


def steps_to_nearest(vectors: Array, count: int) -> Array:
    """From each of the first `count` vectors to the nearest other one."""
    nearness = product(vectors[:count], vectors.T)
    nearness -= np.einsum("nd,nd->n", vectors, vectors) / 2
    np.fill_diagonal(nearness[:, :count], -np.inf)
    return np.asarray(vectors[nearness.argmax(axis=1)] - vectors[:count])


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return product(left, right)
