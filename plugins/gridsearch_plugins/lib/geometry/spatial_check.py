"""What the spatial checks share: the top pictures are reordered by their count of inliers."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pydantic

from gridsearch_core.plugin import (
    Array,
    Candidate,
    Collection,
    Context,
    Example,
    Matches,
    Points,
    Query,
    Reranker,
    Shared,
)

from .pair_poses import size_of

MOST_MATCHES = 2000


class Fit(NamedTuple):
    transform: Array
    pairs: Array
    """(n, 4): the inliers."""
    swapped: bool


class SpatialCheck(Reranker):
    """Moves pictures whose matches agree with one another to the front. The grid's box stays."""

    top: int = pydantic.Field(100, ge=1, le=100_000)
    """Pictures to check. If most of them match, as many more are checked."""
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

    @abstractmethod
    def fits(self, matches: Matches, example: Example, pictures: Array) -> Sequence[Fit | None]:
        """The best in each of these pictures."""

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        first = Shared(np.array([one.score for one in candidates[:1]], float), 1)
        scores = context.share({"best": first})["best"].merit
        reranked, best = list(candidates), float(scores[0]) if len(scores) else 0.0
        for start in range(0, len(candidates), self.top):
            checked = self._checked(query, candidates[start : start + self.top], context, best)
            reranked[start : start + self.top] = checked
            # Where most match, so may many of the next. Pictures that were asked for by id are all checked.
            if 2 * sum(candidate.match for candidate in checked) <= self.top and not context.collection.drawn_from:
                break
        return sorted(reranked, key=lambda candidate: -candidate.score)

    def _checked(self, query: Query, candidates: Sequence[Candidate], context: Context, best: float) -> list[Candidate]:
        pictures = np.array([candidate.picture for candidate in candidates], np.int64)
        reranked, counts = list(candidates), [0] * len(candidates)
        for matches in context.scores.matches:
            if matches.field.lacks & self.needs():  # the matches of another scorer have it
                continue
            for slot, fit in enumerate(self.fits(matches, query.positives[matches.example], pictures)):
                if fit and (inliers := len(fit.pairs)) >= self.min_inliers and inliers > counts[slot]:
                    counts[slot] = inliers
                    reranked[slot] = replace(
                        candidates[slot],
                        # Above every score of the grid, so that the scores fall down the list.
                        score=best + inliers,
                        confidence=1 / (1 + 2.0 ** (self.match_inliers - inliers)),
                        match=inliers >= self.match_inliers,
                        transform=fit.transform,
                        example=matches.example,
                        pairs=fit.pairs,
                        swapped=fit.swapped,
                    )
        return reranked


class PairCheck(SpatialCheck):
    """A check that takes one picture at a time. A new one needs only `fit`."""

    @abstractmethod
    def fit(self, query: Points, stored: Points, size: float) -> tuple[Array, Array]:
        """The 3x3 transform, and which matches agree on it. Match i is of `query[i]` and `stored[i]`.

        There are at least `min_inliers`, the most promising first. `size` is the side of the object in the query.
        """

    def fits(self, matches: Matches, example: Example, pictures: Array) -> Sequence[Fit | None]:
        numbers, starts = matches.in_pictures(pictures)
        priority = (matches.weight if matches.priority is None else matches.priority)[numbers]
        query = example.features[matches.field.features].points[matches.feature[numbers]]
        stored = matches.field.points(matches.picture[numbers], matches.row[numbers])
        size = size_of(example.outline)
        runs = (a + np.argsort(-priority[a:b], kind="stable")[:MOST_MATCHES] for a, b in pairwise(starts.tolist()))
        return [self._fit(query[run], stored[run], size) if len(run) >= self.min_inliers else None for run in runs]

    def _fit(self, query: Points, stored: Points, size: float) -> Fit | None:
        transform, agreeing = self.fit(query, stored, size)
        kept = np.flatnonzero(agreeing)
        for points in (query, stored):  # a point counts once, however often it is matched
            kept = kept[np.sort(np.unique(places_of(points.xy[kept]), return_index=True)[1])]
        swapped = 2 * np.count_nonzero((query.polarities() ^ stored.polarities())[kept]) > len(kept)
        return Fit(transform, np.hstack([query.xy[kept], stored.xy[kept]]), bool(swapped))


def places_of(xy: Array) -> Array:
    """One number for each square of two pixels. A point's second direction repeats it in place."""
    return np.asarray((xy // 2).astype(np.int64) @ [1, 1 << 20])
