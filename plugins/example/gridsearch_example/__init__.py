"""A third-party plugin to copy: one reranker, and a preset that uses it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydantic

from gridsearch_core.plugin import Candidate, Collection, Context, Query, Reranker, hookimpl


class Prominent(Reranker):
    """Keeps the hits that fill enough of their picture, and notes how much."""

    share: float = pydantic.Field(0.02, ge=0, le=1)
    """The least area of a box, as a share of its picture's."""
    top: int = pydantic.Field(100, ge=1)
    """Hits to look at, so that some are left."""

    def shortlist(self, collection: Collection) -> int:
        return self.top

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        kept = []
        for candidate in candidates:
            width, height = context.scores.field.sizes[candidate.picture].tolist()
            x0, y0, x1, y1 = np.clip(candidate.box, 0, [width, height, width, height])
            share = float((x1 - x0) * (y1 - y0)) / (width * height)
            if share >= self.share:
                kept.append(replace(candidate, notes={**candidate.notes, "share": round(share, 3)}))
        return kept


@hookimpl
def gridsearch_rerankers() -> dict[str, type[Reranker]]:
    return {"prominent": Prominent}


@hookimpl
def gridsearch_presets() -> dict[str, Path]:
    return {"prominent-only": Path(__file__).with_name("prominent-only.yaml")}
