"""Query expansion from verified regions (Chum et al., 2007)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import pydantic

from gridsearch_core.plugin import (
    Array,
    Box,
    Candidate,
    Context,
    Features,
    Field,
    Points,
    Query,
    Reranker,
    ranges,
    starts_of,
)

from ..lib.geometry.confidence import MATCH, confidence_of
from ..lib.geometry.fits import same_place
from ..lib.matching.areas import total_area
from ..lib.matching.copies import originals

_MAX_PER_REGION = 400
_LARGEST_FEATURE = 0.15  # of the object's size: larger ones describe mostly its surroundings


class QueryExpansion(Reranker):
    """Searches again with the features of the best hits, carried back into the query's frame."""

    regions: int = pydantic.Field(16, ge=1, le=100)
    """Hits to take features from."""
    features: int = pydantic.Field(1600, ge=1, le=100_000)
    """From all regions together."""
    min_confidence: float = pydantic.Field(0.003, ge=0, le=1)
    """Less sure hits are not used. At 0.003, about three hits a search are that good by accident."""
    margin: float = pydantic.Field(0.2, ge=0, le=2)
    """Features this share of the object's size beyond its box are used too, as a box seldom holds all of it."""

    def needs(self) -> set[str]:
        return {"matches", "transforms", "decoding"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        fields = (matches.field for matches in context.scores.matches)
        field = next((field for field in fields if field.quantizer and "decoding" in field.quantizer.provides()), None)
        likely = [hit for hit in candidates if hit.transform is not None and hit.confidence >= self.min_confidence]
        sources: dict[int, list[Candidate]] = defaultdict(list)
        for candidate in compress(likely, originals(likely, context.scores.field.sizes)):
            if len(sources[candidate.example]) < self.regions:
                sources[candidate.example].append(candidate)
        if not sources or not field:
            return list(candidates)
        examples = []
        trust: dict[float, float] = {}  # by the x of a feature, which tells an inlier's source
        for number, own in sources.items():
            outline, count = query.positives[number].outline, min(-(-self.features // len(own)), _MAX_PER_REGION)
            features, lender = self._lent(field, own, outline, count)
            examples.append(context.example(outline, {field.features: features}))
            sure = np.array([source.confidence for source in own])[lender]
            trust |= zip(features.points.xy[:, 0].tolist(), sure.tolist(), strict=True)
        numbers, least = list(sources), min(trust.values(), default=0.0)
        again = []
        for found in context.search(replace(query, positives=tuple(examples)), len({c.picture for c in candidates})):
            if found.confidence > least and found.pairs is not None:
                # The first k inliers prove a share of the evidence, and no more surely than the kth one's source.
                sure = np.sort([trust.get(x, least) for x in found.pairs[:, 0].tolist()])[::-1]
                proof = found.score * np.arange(1, len(sure) + 1) / len(sure)
                proven = confidence_of(proof, total_area(context.collection))
                confidence = min(found.confidence, float(np.minimum(sure, proven).max(initial=least)))
                found = replace(found, confidence=confidence, match=confidence >= MATCH)
            again.append(
                found if numbers[found.example] == found.example else replace(found, example=numbers[found.example])
            )
        return _merged(candidates, again, {id(source) for own in sources.values() for source in own})

    def _lent(self, field: Field, sources: Sequence[Candidate], outline: Box, count: int) -> tuple[Features, Array]:
        """Up to `count` features of each source in the query's frame, and the number of each one's source."""
        assert field.quantizer
        pictures = np.array([source.picture for source in sources])
        rows = field.row_counts[pictures].astype(np.int64)
        lender, row = np.repeat(np.arange(len(sources)), rows), ranges(0 * rows, rows)
        points, starts = field.points(pictures[lender], row), starts_of(rows)
        size = max(outline[2] - outline[0], outline[3] - outline[1])
        x0, y0, x1, y1 = np.add(outline, np.array([-1, -1, 1, 1]) * self.margin * size).tolist()
        backs, wanted = np.linalg.inv(np.array([source.transform for source in sources])), []
        for back, start, stop in zip(backs.astype(np.float32), starts, starts[1:], strict=False):
            x, y = back[:2, :2] @ points.xy[start:stop].T + back[:2, 2:]
            zoom = math.sqrt(abs(back[0, 0] * back[1, 1] - back[0, 1] * back[1, 0]))
            fits = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
            if "scale" not in field.lacks:
                fits &= points.scale[start:stop] * zoom < _LARGEST_FEATURE * size
            wanted.append(start + np.flatnonzero(fits))
        # One row for each feature, strongest first as the extractor gave them.
        chosen = np.concatenate(wanted)
        numbers = lender[chosen] << 32 | field.feature_numbers(pictures[lender[chosen]], row[chosen])
        chosen = chosen[np.unique(numbers, return_index=True)[1]]
        runs = [run[:count] for run in np.split(chosen, lender[chosen].searchsorted(np.arange(1, len(sources))))]
        moved = Points.concatenate([points[run].transformed(back) for run, back in zip(runs, backs, strict=True)])
        chosen = np.concatenate(runs)
        swapped = np.array([source.swapped for source in sources])[lender[chosen]]
        vectors = field.quantizer.decode(field.codes(pictures[lender[chosen]], row[chosen]), field.model)
        return Features(replace(moved, polarity=moved.polarities() ^ swapped), vectors), lender[chosen]


def _merged(direct: Sequence[Candidate], again: Sequence[Candidate], sources: set[int]) -> list[Candidate]:
    """Direct matches and the sources, which would only find themselves, keep their places at the head.

    For the rest, both searches' scores for one place add up.
    """
    head = []
    settled, guesses = defaultdict[int, list[Candidate]](list), defaultdict[int, list[Candidate]](list)
    for candidate in direct:
        if candidate.match or id(candidate) in sources:
            head.append(candidate)
            settled[candidate.picture].append(candidate)
        else:
            guesses[candidate.picture].append(candidate)
    tail = []
    for found in again:
        own = guesses[found.picture]
        twins = [slot for slot, guess in enumerate(own) if same_place(found.box, guess.box)]
        twin = next((slot for slot in twins if own[slot].example == found.example), None)
        if twin is None and any(same_place(found.box, other.box) for other in settled[found.picture]):
            continue
        if twin is None and (twin := next(iter(twins), None)) is None:
            tail.append(found)
            continue
        guess = own.pop(twin)
        best = guess if guess.score > found.score and not found.match else found
        tail.append(replace(best, score=guess.score + found.score, confidence=max(guess.confidence, found.confidence)))
    tail = sorted(chain(tail, *guesses.values()), key=lambda candidate: (not candidate.match, -candidate.score))
    # Scores must not rise down the list.
    for slot in range(len(tail) - 2, -1, -1):
        if tail[slot].score < tail[slot + 1].score:
            tail[slot] = replace(tail[slot], score=tail[slot + 1].score)
    lift = tail[0].score if tail else 0.0
    return [replace(candidate, score=candidate.score + lift) for candidate in head] + tail
