"""Spatial verification with weighted, one-to-one inliers."""

import math
from collections.abc import Sequence

import numpy as np
import pydantic

from gridsearch_core.plugin import Candidate, Collection, Context, Query

from ..lib.candidates import changed
from ..lib.geometry.confidence import MATCH, chance_evidence, confidence_of, evidence_of
from ..lib.geometry.consensus import Tolerances
from ..lib.geometry.fits import boxes_under, fit_pictures, same_place
from ..lib.matching.areas import SMALL_COLLECTION, Calibrated, total_area

_MATCHES_PER_INSTANCE = 400
_ABOVE_CHANCE = 1.4  # a fit's evidence is about this much less than its score
# Examples that find the same place see much the same features, so the weaker ones add only this share.
_OTHER_EXAMPLES = 0.5


class Verification(Calibrated):
    """Scores each picture by the matches that agree on one transform, and boxes the query's outline under it."""

    top: int = pydantic.Field(160, ge=1, le=100_000)
    """Pictures to verify among up to 2,000. Beyond that it grows with the sixth root of their number."""
    tolerance: float = pydantic.Field(0.08, gt=0, le=1)
    """How far an inlier may lie from its place, as a share of the object's size."""
    hypotheses: int = pydantic.Field(6, ge=1, le=100_000)
    """Matches in each picture that propose a transform."""
    further_guesses: bool = False
    """Keep a picture's further places even if they are no matches, for a later reranker to judge."""

    def needs(self) -> set[str]:
        return {"matches"}

    def provides(self) -> set[str]:
        return {"transforms"}

    def shortlist(self, collection: Collection) -> int:
        return round(self.top * math.pow(max(1.0, len(collection) / SMALL_COLLECTION), 1 / 6))

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        found: dict[int, list[Candidate]] = {candidate.picture: [] for candidate in candidates}
        pictures = sorted(found)  # so that they are read segment by segment
        area = total_area(context.collection)
        chance = _ABOVE_CHANCE * chance_evidence(area)
        tolerances = Tolerances(self.tolerance, math.radians(25), 1.6, self.hypotheses, 0.5, chance)
        for matches in context.scores.matches:
            example, most = query.positives[matches.example], _MATCHES_PER_INSTANCE * query.instances
            fits = fit_pictures(matches, example, np.array(pictures, np.int64), tolerances, query.instances, most)
            evidence, proof = evidence_of(fits, example.outline, matches.field.lacks)
            confidence = confidence_of(proof, area)
            boxes, sizes = boxes_under(fits.transform, example.outline), matches.field.sizes[pictures][:, None]
            # Expansion also matches the object's surroundings, and those alone can put it outside the picture.
            there = np.nonzero(fits.inliers * ((boxes[..., :2] < sizes - 1) & (boxes[..., 2:] > 1)).all(axis=-1))
            numbers = there[0] * fits.score.shape[1] + there[1]
            runs = fits.pair_starts[numbers], fits.pair_starts[numbers + 1]
            columns = there[0], evidence[there], boxes[there], confidence[there], fits.swapped[there], *runs
            rows = zip(fits.transform[there], *(column.tolist() for column in columns), strict=True)
            for transform, slot, score, box, sure, swapped, start, stop in rows:
                fit = transform, matches.example, fits.all_pairs[start:stop], swapped
                found[pictures[slot]].append(Candidate(pictures[slot], score, tuple(box), sure, sure >= MATCH, *fit))
        rules = self.further_guesses, min(query.min_confidence, MATCH)
        verified = [one for own in found.values() for one in (_distinct(own, *rules) if len(own) > 1 else own)]
        rest = [changed(candidate, score=0.0) for candidate in candidates if not found[candidate.picture]]
        return sorted(verified, key=lambda candidate: (not candidate.match, -candidate.score)) + rest


def _distinct(fits: list[Candidate], guesses: bool, least: float) -> list[Candidate]:
    """One picture's best fit, and the matches or else all fits at other places."""
    kept: list[Candidate] = []
    for fit in sorted(fits, key=lambda candidate: -candidate.score):
        twin = next((slot for slot, other in enumerate(kept) if same_place(fit.box, other.box)), None)
        if twin is None and (guesses or fit.confidence >= least or not kept):
            kept.append(fit)
        elif twin is not None and fit.example != kept[twin].example:
            kept[twin] = changed(kept[twin], score=kept[twin].score + _OTHER_EXAMPLES * fit.score)
            # The later reranker may accept the place as one example although not as another.
            if guesses and not any(fit.example == other.example and same_place(fit.box, other.box) for other in kept):
                kept.append(fit)
    return kept
