"""The paper's measure of evidence."""

import numpy as np

from gridsearch_core.plugin import Array


def information(log_ratio: Array, prior: float) -> Array:
    """Equation 4, from log p(G|Q+) - log p(G|Q-)."""
    return np.asarray(-np.logaddexp(np.log(prior), np.log1p(-prior) - log_ratio))
