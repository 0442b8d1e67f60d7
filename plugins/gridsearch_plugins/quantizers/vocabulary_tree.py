"""A vocabulary tree whose inner nodes are terms too (Nistér and Stewénius, 2006)."""

from typing import Literal

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model

from .hkm import HierarchicalKMeans


class VocabularyTree(HierarchicalKMeans):
    """A deep, narrow tree of k-means. Each feature gets a term for its leaf and for the nodes above it."""

    levels: int = Field(3, ge=1, le=24)
    """How many levels give terms, from the leaves up. 1 is the leaves alone."""
    features_per_word: int = Field(8, ge=1)
    max_branching: int = Field(10, ge=2, le=4096)
    signature_bits: Literal[0] = 0

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        leaves = super().encode(vectors, model, is_query)
        branching, depth, _ = model["tree"].tolist()
        # The leaves are numbered first, and then each level above them.
        leaves_below = branching ** np.arange(min(self.levels, depth))
        nodes = branching**depth // leaves_below
        term = leaves.term[:, None] // leaves_below + (nodes.cumsum() - nodes)
        return Codes(term.ravel(), leaves.features().repeat(len(nodes)))
