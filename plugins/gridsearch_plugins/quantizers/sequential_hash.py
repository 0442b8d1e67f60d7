"""Sequential semi-supervised hashing (Wang, Kumar and Chang, 2010)."""

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array

from ..lib.clustering.projections import covariance, product, top_eigenvectors
from .semi_supervised_hash import SemiSupervisedHash


class SequentialHash(SemiSupervisedHash):
    """Semi-supervised hash bits learned one by one, each with more weight on the pairs that earlier bits got wrong."""

    step: float = Field(0.5, ge=0, le=1000)
    """Alpha: how fast the weight of such a pair grows, in units of one over the mean squared length of a vector."""

    def directions(self, spread: Array, first: Array, second: Array, labels: Array) -> Array:
        alpha, found = self.step / (np.trace(spread) + 1e-12), []
        # An orthonormal basis of what earlier bits left over: taking a column away is X <- X - w w' X.
        rest = np.eye(len(spread))
        for _ in range(self.bits):
            fit = covariance(first * labels[:, None], second) + self.variance_weight * spread
            axes = product(rest, top_eigenvectors(product(rest.T, product(fit, rest)), rest.shape[1]))
            direction, rest = axes[:, 0], axes[:, 1:]
            found.append(direction)
            agreement = np.einsum("nd,d->n", first, direction) * np.einsum("nd,d->n", second, direction)
            labels = (labels - alpha * agreement * (agreement * labels < 0)).astype(np.float32)
        return np.column_stack(found)
