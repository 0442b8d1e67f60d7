"""Reranking by outline, for objects with too little texture to be told apart by their features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Candidate, Context, Query, Reranker

from ..lib.matching.outlines import outline_similarities


class BoundaryReranker(Reranker):
    """Reorders the guesses by adding the likeness of their outlines to their scores. Matches stay first."""

    field: str = "outline"
    weight: float = pydantic.Field(8.0, ge=0, le=1e6)
    """What an identical outline adds to a score."""
    radius: float = pydantic.Field(0.15, ge=1e-6, le=1e6)
    """The distance between outlines at which they add half of that."""

    def needs(self) -> set[str]:
        return {"outlines", "decoding"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        field = context.collection.fields[self.field]
        gains = self.weight * outline_similarities(
            field, query, np.array([c.picture for c in candidates], int), self.radius
        )
        # Matches gain too, so that scores stay on one scale, but they keep the order that their geometry gave them.
        scored = [replace(c, score=c.score + gain) for c, gain in zip(candidates, gains.tolist(), strict=True)]
        return sorted(scored, key=lambda c: (not c.match, 0 if c.match else -c.score))
