"""The paper's last step: the top pictures are reordered by their count of inliers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Candidate, Collection, Context, Query, Reranker

from .consensus import Tolerances
from .geometry import fit_pictures

_MOST_MATCHES = 2000


class Ransac(Reranker):
    """Moves pictures whose matches agree on an affine transform to the front. The grid's box stays."""

    top: int = pydantic.Field(100, ge=1, le=100_000)
    tolerance: float = pydantic.Field(0.08, gt=0, le=1)
    """How far an inlier may lie from its place, as a share of the object's size."""
    hypotheses: int = pydantic.Field(100, ge=1, le=100_000)
    min_inliers: int = pydantic.Field(3, ge=1)
    """Pictures with fewer keep their order."""
    match_inliers: int = pydantic.Field(8, ge=1, le=1000)
    """Pictures with this many are matches."""

    def needs(self) -> set[str]:
        return {"matches"}

    def provides(self) -> set[str]:
        return {"transforms"}

    def shortlist(self, collection: Collection) -> int:
        return self.top

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        pictures = np.array([candidate.picture for candidate in candidates[: self.top]], np.int64)
        tolerances = Tolerances(self.tolerance, np.radians(30), 1.7, self.hypotheses, 0.0)
        reranked, counts = list(candidates), [0] * len(candidates)
        for matches in context.scores.matches:
            fits = fit_pictures(matches, query.positives[matches.example], pictures, tolerances, 1, _MOST_MATCHES)
            for slot, inliers in enumerate(fits.inliers[:, 0].tolist()):
                if inliers >= self.min_inliers and inliers > counts[slot]:
                    counts[slot] = inliers
                    reranked[slot] = replace(
                        candidates[slot],
                        # Above every score of the grid, so that the scores fall down the list.
                        score=candidates[0].score + inliers,
                        confidence=1 / (1 + 2.0 ** (self.match_inliers - inliers)),
                        match=inliers >= self.match_inliers,
                        transform=fits.transform[slot, 0],
                        example=matches.example,
                        pairs=fits.pairs(slot, 0),
                        swapped=bool(fits.swapped[slot, 0]),
                    )
        return sorted(reranked, key=lambda candidate: -candidate.score)
