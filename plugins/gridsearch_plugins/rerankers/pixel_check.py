"""The verdict on the object as a whole, from the pixels at the place that keypoints have found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Box, Candidate, Collection, Context, Crop, Example, Field, Query, Shared

from ..lib.candidates import changed
from ..lib.geometry.confidence import MATCH, chance_of
from ..lib.geometry.fits import boxes_of_ovals, grown, same_place
from ..lib.matching.alignment import Frame
from ..lib.matching.areas import Calibrated, areas_of, total_area
from ..lib.matching.copies import copies_in
from ..lib.matching.repeats import repeats_of
from ..lib.matching.sightings import Sightings, nothing_seen, sight
from ..lib.matching.verdict import Verdicts
from ..lib.matching.witnesses import (
    KINDS,
    MOST_RANKED,
    Company,
    among_the_best,
    company_of,
    judge_among,
    offered,
    ranks_elsewhere,
)
from ..lib.matching.wording import odds_of_wording

_PROMISING = 0.02  # every hit this sure is looked at, and one that is not looked at is no surer
_TELLING, _UNSEEN = (-6, 4), -5  # log odds: those that bear on the order, and those of a hit that is not looked at
_SURROUNDINGS = 0.12  # of a box are read too, for the correction may move it
_LEAST_DETAIL = 0.8  # pixels of a crop for each of the frame. Most get more, and the time to decode follows them.
_FEW_PAIRS = 40  # more than these fix a transform better than so few pixels can
_LIKELY = 0.1  # a picture with a hit this sure is searched again for more instances
_LIKE_ITS_SOURCE, _STEEPNESS = 0.6, 50  # the likeness that gives a further instance even odds, and their slope
_SLACK = 0.03  # a box from few pairs is doubtful by about this on each side, and should hold the whole object


class _Look(NamedTuple):
    """At one example's hits."""

    slots: list[int]
    example: Example
    frame: Frame
    transforms: Array
    seen: Sightings
    company: Company | None = None


class PixelCheck(Calibrated):
    """Compares the pixels of the best hits with the query's and with one another's, and gives the verdict."""

    top: int = pydantic.Field(56, ge=0, le=100_000)
    """Doubtful hits to look at for each example, besides all those with a confidence of 0.02 or more."""
    side: int = pydantic.Field(64, ge=32, le=128)
    """In pixels, at which a square object is compared."""
    weight: float = pydantic.Field(0.25, ge=0, le=1000)
    """Of a hit's log odds in the new order, against the logarithm of its rank in the old."""

    def needs(self) -> set[str]:
        return {"transforms"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        collection, field = context.collection, context.scores.field
        hits, others = list(candidates), []
        # Hits vouch for one another, so they are judged among all that there are, or a filter would change verdicts.
        if collection.is_filtered and (hits or collection.is_shard):
            hits = context.search(query, unfiltered=True)
            others = _elsewhere(candidates, hits)
        slots = self._chosen(hits, query, field) + [len(hits) + slot for slot in self._chosen(others, query, field)]
        witnesses, hits = len(hits), hits + others
        # Where there are no pixels, the verdict stands. Any other hit is doubtful until it has been looked at.
        is_blind = np.array([query.positives[hit.example].pixels is None for hit in hits], bool)
        looks: list[_Look] = []
        for number in sorted({hits[slot].example for slot in slots}):
            frame, own = Frame(query.positives[number], self.side), [s for s in slots if hits[s].example == number]
            crops = dict(zip(own, _crops(collection, [hits[slot] for slot in own], frame), strict=True))
            is_blind[own] = [crop is None for crop in crops.values()]
            if found := {slot: crop for slot, crop in crops.items() if crop}:
                seen, may_witness = [hits[slot] for slot in found], np.array(list(found)) < witnesses
                sighted = sight(query.positives[number], frame, seen, list(found.values()), field.sizes, may_witness)
                looks.append(_Look(list(found), query.positives[number], frame, *sighted))
        elsewhere = np.zeros(len(hits), np.int64)
        if collection.is_shard:
            looks, elsewhere = self._among_shards(query, looks, hits, witnesses, context)
        # The features of a match know nothing of what the negative examples rule out.
        if query.instances > 1 and not query.negatives:
            looks = _with_repeats(looks, hits, query.instances, context)
            further = 0, len(hits) - len(is_blind)
            is_blind, elsewhere = (
                np.pad(is_blind, further),
                np.pad(elsewhere, further, constant_values=elsewhere.max(initial=0)),
            )

        confidence = np.minimum([hit.confidence for hit in hits], np.where(is_blind, 1, _PROMISING))
        merit, corrected = -np.log(_ranks(hits) + elsewhere + 3), dict[int, dict[str, Any]]()
        for (own, example, _, transforms, *_), verdicts in zip(looks, _judged(looks), strict=True):
            odds, pictures = verdicts.odds.copy(), np.array([hits[slot].picture for slot in own])
            # Other wording bars a match. It leaves the merit, so such a hit is among the first guesses.
            if len(likely := np.flatnonzero((chance_of(odds) >= _LIKELY) & collection.allowed[pictures])):
                places = pictures[likely], transforms[likely], field.sizes[pictures[likely]]
                odds[likely] = np.minimum(odds[likely], odds_of_wording(example, collection, *places))
            confidence[own] = chance_of(odds)
            merit[own] += self.weight * (verdicts.odds.clip(*_TELLING) - _UNSEEN)
            boxes = grown(boxes_of_ovals(transforms, example.outline), _SLACK).tolist()
            for slot, transform, box, likeness in zip(own, transforms, boxes, verdicts.likeness.tolist(), strict=True):
                if likeness > 0 and ((pairs := hits[slot].pairs) is None or len(pairs) <= _FEW_PAIRS):
                    corrected[slot] = {"transform": transform, "box": tuple(box)}
        scores = chance_of(merit) + (confidence >= MATCH)  # which puts the matches first
        order = np.argsort(-scores, kind="stable")
        order = order[collection.allowed[[hit.picture for hit in hits]][order]]
        columns = order.tolist(), scores[order].tolist(), confidence[order].tolist()
        judged = (
            changed(hits[slot], score=score, confidence=sure, match=sure >= MATCH, **corrected.get(slot, {}))
            for slot, score, sure in zip(*columns, strict=True)
        )
        return _distinct(judged, areas_of(field), min(query.min_confidence, MATCH))

    def _among_shards(
        self, query: Query, looks: list[_Look], hits: Sequence[Candidate], witnesses: int, context: Context
    ) -> tuple[list[_Look], Array]:
        """The looks with the company of the other shards' hits, and how many of those rank above each of `hits`."""
        by_example = {id(look.example): look for look in looks}
        scores = np.array([hit.score if slot < witnesses else -np.inf for slot, hit in enumerate(hits)], float)
        is_sure = np.array([hit.confidence >= _PROMISING for hit in hits], bool)
        offers = {"hits": Shared(scores[: min(witnesses, MOST_RANKED)], MOST_RANKED)}
        for number, example in enumerate(query.positives):
            if example.pixels is not None:
                look = by_example.get(id(example))
                seen, own = (look.seen, look.slots) if look else (nothing_seen(Frame(example, self.side)), [])
                tables = offered(seen, scores[own], is_sure[own], self.top)
                offers |= {f"{kind} {number}": table for kind, table in zip(KINDS, tables, strict=True)}
        pooled, joined = context.share(offers), []
        for look in looks:
            theirs = [pooled[f"{kind} {hits[look.slots[0]].example}"] for kind in KINDS]
            if len(kept := among_the_best(look.seen, is_sure[look.slots], theirs)):
                own, seen = [look.slots[n] for n in kept.tolist()], look.seen.in_order(kept)
                company = company_of(seen, scores[own], theirs)
                joined.append(look._replace(slots=own, transforms=look.transforms[kept], seen=seen, company=company))
        return joined, ranks_elsewhere(scores, pooled["hits"])

    def _chosen(self, hits: Sequence[Candidate], query: Query, field: Field) -> list[int]:
        doubtful, slots = [0] * len(query.positives), []
        are_original = copies_in(field).is_original[[hit.picture for hit in hits]].tolist()
        for slot, (hit, is_original) in enumerate(zip(hits, are_original, strict=True)):
            if hit.transform is not None and query.positives[hit.example].pixels is not None:
                doubtful[hit.example] += bool(hit.confidence < _PROMISING and is_original)
                if hit.confidence >= _PROMISING or doubtful[hit.example] <= self.top:
                    slots.append(slot)
        return slots


def _judged(looks: Sequence[_Look]) -> list[Verdicts]:
    return judge_among([look.seen for look in looks], [look.company for look in looks])


def _with_repeats(looks: list[_Look], hits: list[Candidate], most: int, context: Context) -> list[_Look]:
    """Looks again in each picture that has a likely hit, and appends what it finds to `hits`.

    Those are no witnesses, for they were chosen for their likeness to a hit. So they change no other hit's verdict.
    """
    fields = (matches.field for matches in context.scores.matches)
    field = next((field for field in fields if field.quantizer and "decoding" in field.quantizer.provides()), None)
    if field is None:
        return looks
    longer, area = [], total_area(context.collection)
    for look, verdicts in zip(looks, _judged(looks), strict=True):
        likely, sure = defaultdict[int, list[Candidate]](list), chance_of(verdicts.odds)
        for n in np.argsort(-sure, kind="stable")[: np.count_nonzero(sure >= _LIKELY)].tolist():
            if context.collection.allowed[(hit := hits[look.slots[n]]).picture]:
                verdict: dict[str, Any] = {"confidence": float(sure[n]), "match": bool(sure[n] >= MATCH)}
                likely[hit.picture].append(replace(hit, transform=look.transforms[n], **verdict))
        guesses = [guess for own in likely.values() for guess in repeats_of(own, look.example, field, most, area)]
        if not guesses:
            longer.append(look)
            continue
        crops = [crop for crop in _crops(context.collection, guesses, look.frame) if crop]
        transforms, seen = sight(look.example, look.frame, guesses, crops, field.sizes, np.zeros(len(crops), bool))
        # Shared letters and corners fit too, so a guess must look like a likely hit of its own picture.
        is_beside = np.equal.outer([guess.picture for guess in guesses], [hits[slot].picture for slot in look.slots])
        likeness = seen.descriptors[1:] @ look.seen.descriptors[1:].T
        likeness = likeness.max(axis=1, where=is_beside & (sure >= _LIKELY), initial=0)
        seen = replace(seen, prior=np.minimum(seen.prior, _STEEPNESS * (likeness - _LIKE_ITS_SOURCE)))
        slots = [*look.slots, *range(len(hits), len(hits) + len(guesses))]
        transforms = np.concatenate([look.transforms, transforms])
        longer.append(look._replace(slots=slots, transforms=transforms, seen=look.seen.followed_by(seen)))
        hits += guesses
    return longer


def _crops(collection: Collection, hits: Sequence[Candidate], frame: Frame) -> list[Crop | None]:
    boxes = grown(np.array([hit.box for hit in hits]), _SURROUNDINGS)
    return collection.crops([hit.picture for hit in hits], boxes, round(_LEAST_DETAIL * max(frame.size)), grey=True)


def _ranks(hits: Sequence[Candidate]) -> Array:
    """Hits of equal score share one."""
    changes = np.diff([hit.score for hit in hits], prepend=np.inf) != 0
    return np.maximum.accumulate(np.arange(len(hits)) * changes)


def _elsewhere(hits: Sequence[Candidate], known: Sequence[Candidate]) -> list[Candidate]:
    boxes = defaultdict(list)
    for hit in known:
        boxes[hit.picture].append(hit.box)
    return [hit for hit in hits if not any(same_place(hit.box, box) for box in boxes[hit.picture])]


def _distinct(hits: Iterable[Candidate], areas: Array, least: float) -> list[Candidate]:
    """A picture gives its matches, or else one guess. A large one gives a guess for each ordinary one in it."""
    kept, boxes = [], defaultdict[int, list[Box]](list)
    for hit in hits:
        own = boxes[hit.picture]
        is_wanted = not own or hit.confidence >= least or len(own) < round(areas.item(hit.picture))
        if is_wanted and not (own and any(same_place(hit.box, box) for box in own)):
            kept.append(hit)
            own.append(hit.box)
    return kept
