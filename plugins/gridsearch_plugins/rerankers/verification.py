"""Spatial verification with weighted, one-to-one inliers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Candidate, Collection, Context, Query, Reranker

from ..scorers.match_information import T
from .geometry import Tolerances, boxes_under, fit_pictures


class Verification(Reranker):
    """Scores each picture by the matches that agree on one transform, and boxes the query's outline under it."""

    top: int = pydantic.Field(300, ge=1, le=100_000)
    tolerance: float = pydantic.Field(0.08, gt=0, le=1)
    """How far an inlier may lie from its place, as a share of the object's size."""
    hypotheses: int = pydantic.Field(30, ge=1, le=100_000)
    match_inliers: int = pydantic.Field(10, ge=1)

    def needs(self) -> set[str]:
        return {"matches"}

    def provides(self) -> set[str]:
        return {"transforms"}

    def shortlist(self, collection: Collection) -> int:
        return self.top

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        pictures = np.array([candidate.picture for candidate in candidates], np.int64)
        tolerances = Tolerances(
            self.tolerance,
            np.radians(T.get("angle", 25)),
            T.get("scale", 1.6),
            self.hypotheses,
            0.0,
            T.get("falloff", 0.5),
            T.get("prior", 0.05),
            T.get("place", 40.0),
        )
        reranked = [replace(candidate, score=0.0) for candidate in candidates]
        for matches in context.scores.matches:
            example = query.positives[matches.example]
            fits = fit_pictures(matches, example, pictures, tolerances, 1, T.get("most", 1000))
            boxes = boxes_under(fits.transform, example.outline)[:, 0].tolist()
            for slot, (score, inliers) in enumerate(
                zip(fits.score[:, 0].tolist(), fits.inliers[:, 0].tolist(), strict=True)
            ):
                if score > reranked[slot].score:
                    reranked[slot] = Candidate(
                        candidates[slot].picture,
                        score,
                        tuple(boxes[slot]),
                        1 / (1 + 2.0 ** (self.match_inliers - inliers)),
                        inliers >= self.match_inliers,
                        fits.transform[slot, 0],
                        matches.example,
                        fits.pairs(slot, 0),
                        bool(fits.swapped[slot, 0]),
                    )
        return sorted(reranked, key=lambda candidate: -candidate.score)
