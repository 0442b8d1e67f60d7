"""Query expansion from verified regions (Chum et al., 2007)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Context, Field, Query, Shared, ranges

from ..lib.candidates import changed
from ..lib.geometry.confidence import MATCH, confidence_of
from ..lib.geometry.fits import same_place
from ..lib.matching.areas import SMALL_COLLECTION, Calibrated, total_area
from ..lib.matching.copies import originals
from ..lib.matching.lending import borrowed, lent
from ..lib.matching.order import scores_of

_LEAST_CONFIDENCE = 0.003
_MAX_PER_REGION = 400
_CHOICE = 2.4  # so many features are offered for each that is used


class QueryExpansion(Calibrated):
    """Searches again with the features of the best hits, carried back into the query's frame."""

    regions: int = pydantic.Field(16, ge=1, le=100)
    """Hits to take features from."""
    features: int = pydantic.Field(1000, ge=1, le=100_000)
    """From all regions together. Those that several regions show at one spot come first."""
    min_confidence: float | None = pydantic.Field(None, ge=0, le=1)
    """Less sure hits are not used. None is 0.003, which about three hits a search reach by accident, among up to 2,000
    pictures. Beyond that it falls with the square root of their number, much as the confidence of one fit does."""
    margin: float = pydantic.Field(0.2, ge=0, le=2)
    """Features this share of the object's size beyond its box are used too, as a box seldom holds all of it."""

    def needs(self) -> set[str]:
        return {"matches", "transforms", "decoding"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        fields = (matches.field for matches in context.scores.matches)
        field = next((field for field in fields if field.quantizer and "decoding" in field.quantizer.provides()), None)
        collection = context.collection
        if not field or (collection.is_shard and not field.row_counts.any()):
            return list(candidates)
        # The same hits lend their features whatever the filter, or that would change the others' scores.
        hits = context.search(query, unfiltered=True) if collection.is_filtered else candidates
        sources = self._sources(hits, field, area := total_area(collection))
        offers = {}
        for number, example in enumerate(query.positives):
            if (own := sources[number]) or collection.is_shard:
                columns, lengths = lent(field, own, example.outline, self.margin, self._each(len(own)))
                offers[str(number)] = Shared(scores_of(own), self.regions, columns, lengths)
        pooled = {int(name): each for name, each in context.share(offers).items() if len(each.merit)}
        if not pooled:
            return list(candidates)
        examples, xs, trusts = [], [], []
        for number, each in pooled.items():
            outline = query.positives[number].outline
            features, trust = borrowed(field, each, outline, self._each(len(each.merit)), self.features)
            examples.append(context.example(outline, {field.features: features}))
            xs.append(features.points.xy[:, 0])
            trusts.append(trust)
        again = context.search(replace(query, positives=tuple(examples)), len({c.picture for c in candidates}))
        again = _no_surer_than_sources(again, np.concatenate(xs), np.concatenate(trusts), area)
        numbers = list(pooled)
        again = [
            hit if numbers[hit.example] == hit.example else changed(hit, example=numbers[hit.example]) for hit in again
        ]
        lenders = {_place(sources[number][slot]) for number, each in pooled.items() for slot in each.own.tolist()}
        # Shards lift their heads alike, by more than any hit is likely to score.
        lift = sum(float(each.merit.sum()) for each in pooled.values()) if collection.is_shard else 0.0
        return _merged(candidates, again, lenders, lift)

    def _sources(self, hits: Sequence[Candidate], field: Field, area: float) -> dict[int, list[Candidate]]:
        """By example, in the order in which they are stored."""
        least = self.min_confidence
        if least is None:
            least = _LEAST_CONFIDENCE / math.sqrt(max(1, area / SMALL_COLLECTION))
        likely = [hit for hit in hits if hit.transform is not None and hit.confidence >= least]
        sources: dict[int, list[Candidate]] = defaultdict(list)
        for hit in compress(likely, originals(likely, field.sizes)):
            if len(sources[hit.example]) < self.regions:
                sources[hit.example].append(hit)
        for own in sources.values():
            own.sort(key=lambda source: source.picture)
        return sources

    def _each(self, sources: int) -> int:
        """How many features one of so many sources offers."""
        return min(math.ceil(_CHOICE * self.features / max(1, sources)), _MAX_PER_REGION)


def _place(hit: Candidate) -> tuple[object, ...]:
    return hit.picture, hit.example, *hit.box


def _no_surer_than_sources(hits: list[Candidate], xs: Array, trusts: Array, area: float) -> list[Candidate]:
    """The first k inliers prove a share of a hit's evidence, and no more surely than the kth one's source.

    `trusts` are the confidences of the lent features' sources. An inlier's x tells which feature it is.
    """
    least = float(trusts.min()) if len(trusts) else 0.0
    own = {slot: hit.pairs[:, 0] for slot, hit in enumerate(hits) if hit.confidence > least and hit.pairs is not None}
    if not own or not len(xs):
        return hits
    counts, asked, order = (
        np.array(list(map(len, own.values()))),
        np.concatenate(list(own.values())),
        xs.argsort(kind="stable"),
    )
    feature, owner = order[xs[order].searchsorted(asked, "right") - 1], np.repeat(np.arange(len(own)), counts)
    sure = np.where(xs[feature] == asked, trusts[feature], least)
    sure = sure[np.lexsort((-sure, owner))]
    proof = np.array([hits[slot].score for slot in own])[owner] * (ranges(0 * counts, counts) + 1) / counts[owner]
    proven, capped = np.full(len(own), least), list(hits)
    np.maximum.at(proven, owner, np.minimum(sure, confidence_of(proof, area)))
    for slot, most in zip(own, proven.tolist(), strict=True):
        confidence = min(hits[slot].confidence, most)
        capped[slot] = changed(hits[slot], confidence=confidence, match=confidence >= MATCH)
    return capped


def _merged(
    direct: Sequence[Candidate], again: Sequence[Candidate], sources: set[tuple[object, ...]], lift: float
) -> list[Candidate]:
    """Direct matches and the sources, which would only find themselves, keep their places at the head.

    For the rest, both searches' scores for one place add up.
    """
    head = []
    settled, guesses = defaultdict[int, list[Candidate]](list), defaultdict[int, list[Candidate]](list)
    for candidate in direct:
        if candidate.match or _place(candidate) in sources:
            head.append(candidate)
            settled[candidate.picture].append(candidate)
        else:
            guesses[candidate.picture].append(candidate)
    tail = []
    for found in again:
        if not (own := guesses.get(found.picture, [])) and found.picture not in settled:
            tail.append(found)
            continue
        twins = [slot for slot, guess in enumerate(own) if same_place(found.box, guess.box)]
        twin = next((slot for slot in twins if own[slot].example == found.example), None)
        if twin is None and any(same_place(found.box, other.box) for other in settled.get(found.picture, ())):
            continue
        if twin is None and (twin := next(iter(twins), None)) is None:
            tail.append(found)
            continue
        guess = own.pop(twin)
        best = guess if guess.score > found.score and not found.match else found
        tail.append(changed(best, score=guess.score + found.score, confidence=max(guess.confidence, found.confidence)))
    tail = sorted(chain(tail, *guesses.values()), key=lambda candidate: (not candidate.match, -candidate.score))
    # Scores must not rise down the list.
    for slot in range(len(tail) - 2, -1, -1):
        if tail[slot].score < tail[slot + 1].score:
            tail[slot] = changed(tail[slot], score=tail[slot + 1].score)
    lift = max(lift, tail[0].score) if tail else lift
    return [changed(candidate, score=candidate.score + lift) for candidate in head] + tail
