"""Distances between packed bits."""

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..simd import popcount


@kernel
def squared_hamming(query: Array, starts: Array, stops: Array, stored: Array) -> Array:
    """The share of differing bits estimates an angle, so its square goes with the squared distance."""
    out = np.empty((stops - starts).sum(), np.float32)
    at = 0
    for i in range(len(starts)):
        for posting in range(starts[i], stops[i]):
            differing = 0
            for k in range(query.shape[1]):
                differing += int(popcount(query[i, k] ^ stored[posting, k]))
            out[at] = differing * differing
            at += 1
    return out
