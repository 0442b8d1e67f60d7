"""Query expansion from verified regions (Chum et al., 2007)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import pydantic

from gridsearch_core.plugin import Box, Candidate, Context, Features, Field, Query, Reranker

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
            regions = [self._region(field, source, outline, count) for source in own]
            examples.append(context.example(outline, {field.features: Features.concatenate(regions)}))
            for source, region in zip(own, regions, strict=True):
                trust |= dict.fromkeys(region.points.xy[:, 0].astype(np.float32).tolist(), source.confidence)
        numbers, least = list(sources), min(trust.values(), default=0.0)
        again = []
        for found in context.search(replace(query, positives=tuple(examples)), len({c.picture for c in candidates})):
            confidence = found.confidence
            if confidence > least and found.pairs is not None:
                # The first k inliers prove a share of the evidence, and no more surely than the kth one's source.
                sure = np.sort([trust.get(x, least) for x in found.pairs[:, 0].tolist()])[::-1]
                proof = found.score * np.arange(1, len(sure) + 1) / len(sure)
                proven = confidence_of(proof, total_area(context.collection))
                confidence = min(confidence, float(np.minimum(sure, proven).max(initial=least)))
            again.append(
                replace(found, confidence=confidence, match=confidence >= MATCH, example=numbers[found.example])
            )
        return _merged(candidates, again, {id(source) for own in sources.values() for source in own})

    def _region(self, field: Field, source: Candidate, outline: Box, count: int) -> Features:
        assert source.transform is not None and field.quantizer
        picture = np.full(field.row_counts[source.picture], source.picture)
        points, back = field.points(picture, np.arange(len(picture))), np.linalg.inv(source.transform)
        size = max(outline[2] - outline[0], outline[3] - outline[1])
        moved = replace(points, xy=points.xy @ back[:2, :2].T + back[:2, 2])
        wanted = moved.inside(np.add(outline, np.array([-1, -1, 1, 1]) * self.margin * size).tolist())
        wanted &= points.scale * np.sqrt(abs(np.linalg.det(back))) < _LARGEST_FEATURE * size
        row = np.flatnonzero(wanted)
        # One row for each feature, strongest first as the extractor gave them.
        row = row[np.unique(field.feature_numbers(picture[row], row), return_index=True)[1][:count]]
        points = points[row].transformed(back)
        vectors = field.quantizer.decode(field.codes(picture[row], row), field.model)
        return Features(replace(points, polarity=points.polarities() ^ source.swapped), vectors)


def _merged(direct: Sequence[Candidate], again: Sequence[Candidate], sources: set[int]) -> list[Candidate]:
    """Direct matches and the sources, which would only find themselves, keep their places at the head.

    For the rest, both searches' scores for one place add up.
    """
    head = [candidate for candidate in direct if candidate.match or id(candidate) in sources]
    settled, guesses = defaultdict[int, list[Candidate]](list), defaultdict[int, list[Candidate]](list)
    for candidate in direct:
        (settled if candidate.match or id(candidate) in sources else guesses)[candidate.picture].append(candidate)
    tail = []
    for found in again:
        if any(same_place(found.box, other.box) for other in settled[found.picture]):
            continue
        own = guesses[found.picture]
        if (twin := next((slot for slot, guess in enumerate(own) if same_place(found.box, guess.box)), None)) is None:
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
