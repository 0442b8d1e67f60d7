"""The verdict on the object as a whole, from the pixels at the place that keypoints have found."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Box, Candidate, Context, Crop, Example, Field, Query, Reranker

from ..lib.geometry.confidence import MATCH
from ..lib.geometry.fits import boxes_under, same_place
from ..lib.matching.agreement import Agreement, agreement_of, layout_of, shading_of
from ..lib.matching.alignment import Frame, align, lie_inside
from ..lib.matching.areas import areas_of
from ..lib.matching.copies import copies_in, originals
from ..lib.matching.hit_order import matches_first
from ..lib.matching.verdict import Sightings, chance_of, judge
from ..lib.vision.edge_fields import descriptor_centres, descriptors_of

_PROMISING = 0.02  # every hit this sure is looked at, and one that is not looked at is no surer
_SURROUNDINGS = 0.12  # of a box are read too, for the correction may move it
_COARSE_SIDE, _COARSE_REACH, _REACH = 32, 3, 2
_FEW_PAIRS = 20  # more than these fix a transform better than so few pixels can
_AT_ONCE = 256


class PixelCheck(Reranker):
    """Compares the pixels of the best hits with the query's and with one another's, and gives the verdict."""

    top: int = pydantic.Field(40, ge=0, le=100_000)
    """Doubtful hits to look at for each example, besides all those with a confidence of 0.02 or more."""
    side: int = pydantic.Field(64, ge=32, le=128)
    """In pixels, at which a square object is compared."""
    weight: float = pydantic.Field(2.5, ge=0, le=1000)
    """Of a hit's likeness in the new order, against the logarithm of its rank in the old."""

    def needs(self) -> set[str]:
        return {"transforms"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        collection, field = context.collection, context.scores.field
        hits, others = list(candidates), []
        # Hits vouch for one another, so they are judged among all that there are, or a filter would change verdicts.
        if hits and not np.array_equal(field.allowed, field.alive):
            hits = context.search(query, len({hit.picture for hit in hits}), unfiltered=True)
            others = _elsewhere(candidates, hits)
        slots = self._chosen(hits, query, field) + [len(hits) + slot for slot in self._chosen(others, query, field)]
        witnesses, hits = len(hits), hits + others
        judged = [
            replace(hit, confidence=min(hit.confidence, _PROMISING), match=False)
            if query.positives[hit.example].pixels is not None
            else hit
            for hit in hits
        ]
        by_example = defaultdict(list)
        for slot in slots:
            by_example[hits[slot].example].append(slot)
        looks = []
        for number, own in by_example.items():
            frame = Frame(query.positives[number], self.side)
            boxes = np.array([hits[slot].box for slot in own])
            boxes += np.tile(boxes[:, 2:] - boxes[:, :2], 2) * _SURROUNDINGS * np.array([-1, -1, 1, 1])
            crops = dict(
                zip(
                    own,
                    collection.crops([hits[slot].picture for slot in own], boxes, max(frame.size), True),
                    strict=True,
                )
            )
            for slot in (slot for slot in own if crops[slot] is None):
                judged[slot] = hits[slot]
            if found := {slot: crop for slot, crop in crops.items() if crop}:
                seen = [hits[slot] for slot in found]
                sighted = _look(
                    query.positives[number],
                    frame,
                    seen,
                    list(found.values()),
                    field.sizes,
                    np.array(list(found)) < witnesses,
                )
                looks.append((list(found), *sighted))
        merit = -np.log(_ranks(hits) + 3)
        for (own, transforms, _), verdicts in zip(looks, judge([seen for *_, seen in looks]), strict=True):
            merit[own] += self.weight * verdicts.likeness
            boxes = boxes_under(transforms, query.positives[hits[own[0]].example].outline)
            for slot, transform, box, sure, alike in zip(
                own,
                transforms,
                boxes.tolist(),
                chance_of(verdicts.odds).tolist(),
                verdicts.likeness.tolist(),
                strict=True,
            ):
                judged[slot] = hit = replace(hits[slot], confidence=sure, match=sure >= MATCH)
                if alike > 0 and (hit.pairs is None or len(hit.pairs) <= _FEW_PAIRS):
                    judged[slot] = replace(hit, transform=transform, box=tuple(box))
        scored = zip(judged, np.exp(merit).tolist(), strict=True)
        allowed = [replace(hit, score=score) for hit, score in scored if collection.allowed[hit.picture]]
        return _distinct(matches_first(allowed), areas_of(field))

    def _chosen(self, hits: Sequence[Candidate], query: Query, field: Field) -> list[int]:
        doubtful: Counter[int] = Counter()
        slots, is_original = [], copies_in(field).is_original
        for slot, hit in enumerate(hits):
            if hit.transform is not None and query.positives[hit.example].pixels is not None:
                doubtful[hit.example] += bool(hit.confidence < _PROMISING and is_original[hit.picture])
                if hit.confidence >= _PROMISING or doubtful[hit.example] < self.top + query.instances:
                    slots.append(slot)
        return slots


def _look(
    example: Example, frame: Frame, hits: Sequence[Candidate], crops: Sequence[Crop], sizes: Array, may_witness: Array
) -> tuple[Array, Sightings]:
    """The corrected transforms, and what is seen under them."""
    coarse, pictures = Frame(example, _COARSE_SIDE), np.array([hit.picture for hit in hits])
    transforms, descriptors, agreements = np.array([hit.transform for hit in hits]), [descriptors_of(frame.edges)], []
    for run in (slice(start, start + _AT_ONCE) for start in range(0, len(hits), _AT_ONCE)):
        rough = align(coarse, crops[run], transforms[run], sizes[pictures[run]], _COARSE_REACH).transforms
        aligned = align(frame, crops[run], rough, sizes[pictures[run]], _REACH)
        transforms[run] = aligned.transforms
        visible = lie_inside(descriptor_centres(*frame.size), rough @ frame.to_example, sizes[pictures[run]])
        descriptors.append(descriptors_of(aligned.edges, visible))
        agreements.append(agreement_of(frame, aligned))
    confidence = np.array([hit.confidence for hit in hits]).clip(1e-9, 1 - 1e-9)
    is_first = np.zeros(len(hits), bool)
    is_first[np.unique(pictures, return_index=True)[1]] = True
    return transforms, Sightings(
        np.log(confidence / (1 - confidence)),
        np.concatenate(descriptors),
        Agreement(*np.concatenate(agreements, axis=1)),
        shading_of(frame.grey),
        *layout_of(example, hits),
        may_witness & originals(hits, sizes),
        is_first,
    )


def _ranks(hits: Sequence[Candidate]) -> Array:
    """Hits of equal score share one."""
    changes = np.diff([hit.score for hit in hits], prepend=np.inf) != 0
    return np.maximum.accumulate(np.arange(len(hits)) * changes)


def _elsewhere(hits: Sequence[Candidate], known: Sequence[Candidate]) -> list[Candidate]:
    boxes = defaultdict(list)
    for hit in known:
        boxes[hit.picture].append(hit.box)
    return [hit for hit in hits if not any(same_place(hit.box, box) for box in boxes[hit.picture])]


def _distinct(hits: Sequence[Candidate], areas: Array) -> list[Candidate]:
    """A picture gives its matches, or else one guess. A large one gives a guess for each ordinary one in it."""
    kept, boxes = [], defaultdict[int, list[Box]](list)
    for hit in hits:
        own = boxes[hit.picture]
        if (hit.match or len(own) < round(areas[hit.picture])) and not any(same_place(hit.box, box) for box in own):
            kept.append(hit)
            own.append(hit.box)
    return kept
