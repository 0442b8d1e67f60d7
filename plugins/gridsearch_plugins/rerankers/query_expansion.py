"""Query expansion from verified regions (Chum et al., 2007)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Box, Candidate, Context, Features, Field, Query, Reranker

from ..lib.geometry.confidence import MATCH, confidence_of
from ..lib.geometry.fits import same_place

_MAX_PER_REGION = 400
_LARGEST_FEATURE = 0.15  # of the object's size: larger ones describe mostly its surroundings


class QueryExpansion(Reranker):
    """Searches again with the features of the best hits, carried back into the query's frame."""

    regions: int = pydantic.Field(8, ge=1, le=100)
    """Hits to take features from."""
    features: int = pydantic.Field(800, ge=1, le=100_000)
    """From all regions together."""
    min_confidence: float = pydantic.Field(0.01, ge=0, le=1)
    """Less sure hits are not used. At 0.01, about one hit a search is that good by accident."""
    margin: float = pydantic.Field(0.2, ge=0, le=2)
    """Features this share of the object's size beyond its box are used too, as a box seldom holds all of it."""

    def needs(self) -> set[str]:
        return {"matches", "transforms", "decoding"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        fields = (matches.field for matches in context.scores.matches)
        field = next((field for field in fields if field.quantizer and "decoding" in field.quantizer.provides()), None)
        sources: dict[int, Candidate] = {}
        for candidate in candidates:
            if (
                candidate.transform is not None
                and candidate.confidence >= self.min_confidence
                and len(sources) < self.regions
            ):
                sources.setdefault(candidate.picture, candidate)
        if not sources or not field:
            return list(candidates)
        count = min(-(-self.features // len(sources)), _MAX_PER_REGION)
        regions = defaultdict(list)
        trust: dict[float, float] = {}  # by the x of a feature, which tells an inlier's source
        for source in sources.values():
            region = self._region(field, source, query.positives[source.example].outline, count)
            regions[source.example].append(region)
            trust |= dict.fromkeys(region.points.xy[:, 0].astype(np.float32).tolist(), source.confidence)
        examples = tuple(
            context.example(query.positives[number].outline, {field.features: Features.concatenate(parts)})
            for number, parts in regions.items()
        )
        numbers, least = list(regions), min(source.confidence for source in sources.values())
        again = []
        for found in context.search(replace(query, positives=examples), len(candidates)):
            if found.picture in sources:  # a source would only find itself
                continue
            confidence = found.confidence
            if confidence > least and found.pairs is not None:
                # The first k inliers prove a share of the evidence, and no more surely than the kth one's source.
                sure = np.sort([trust.get(x, least) for x in found.pairs[:, 0].tolist()])[::-1]
                proof = found.score * np.arange(1, len(sure) + 1) / len(sure)
                proven = confidence_of(proof, len(context.collection.allowed), len(examples))
                confidence = min(confidence, float(np.minimum(sure, proven).max(initial=least)))
            again.append(
                replace(found, confidence=confidence, match=confidence >= MATCH, example=numbers[found.example])
            )
        return _merged(candidates, again, set(sources))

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
    """Direct matches and the sources keep their places at the head. For the rest, both searches' scores add up."""
    head = [candidate for candidate in direct if candidate.match or candidate.picture in sources]
    boxes = defaultdict(list)
    for candidate in head:
        boxes[candidate.picture].append(candidate.box)
    guesses = {candidate.picture: candidate for candidate in direct if candidate.picture not in boxes}
    tail = []
    for found in again:
        if guess := guesses.pop(found.picture, None):
            best = guess if guess.score > found.score and not found.match else found
            confidence = max(guess.confidence, found.confidence)
            tail.append(replace(best, score=guess.score + found.score, confidence=confidence))
        elif not boxes[found.picture] or (
            found.match and not any(same_place(found.box, b) for b in boxes[found.picture])
        ):
            tail.append(found)
        boxes[found.picture].append(found.box)
    tail = sorted([*tail, *guesses.values()], key=lambda candidate: (not candidate.match, -candidate.score))
    # Scores must not rise down the list.
    for slot in range(len(tail) - 2, -1, -1):
        if tail[slot].score < tail[slot + 1].score:
            tail[slot] = replace(tail[slot], score=tail[slot + 1].score)
    lift = tail[0].score if tail else 0.0
    return [replace(candidate, score=candidate.score + lift) for candidate in head] + tail
