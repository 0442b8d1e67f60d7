"""Running the model again on the pixels of each undecided hit, close up."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Context, PluginError, Query, Reranker

from ..lib.clustering.whitened_codes import unit
from ..lib.geometry.confidence import MATCH
from ..lib.matching.areas import total_area
from ..lib.matching.close_ups import CloseUps, windows_around
from ..lib.matching.copies import originals
from ..lib.matching.likeness_verdict import (
    FEWEST_ANCHORS,
    SUREST,
    floor_for,
    is_refused,
    odds_of,
    pull_on,
    share_missed,
)
from ..lib.matching.model_view import Template, nearer_to, places_of
from ..lib.matching.order import in_pictures, matches_first, one_to_a_place
from ..lib.matching.patch_grids import with_patches
from ..lib.matching.region_search import Regions
from ..lib.matching.verdict import chance_of
from ..lib.vision.siglip import siglip

_MOST_ANCHORS = 12
_MOST_PULL, _FIT_PULL = 0.8, 0.5  # of the way to the close-up's box: for a guess, and for a doubtful match's fit
_SETTLED = 0.1  # a proved match whose box would move by less of the way is not looked at
# The share of the anchors' likeness that changes no confidence. It falls with the share of matches that have no fit.
_NEUTRAL, _FOR_MISSES, _MOST_FOR_MISSES = 0.85, 8.0, 0.65
_SLOPE = 12.0  # log odds for a likeness of 1
_VECTOR_SHARE = 0.6  # in a likeness. The vector knows a brand from its rival, and patches one cup from another.
# Of the anchors' similarity. Close up, a part that two logos share looks right, but the whole region does not.
_LEAST_REGION = 0.5
_LEAST_LIKENESS = 0.3  # of the anchors, as a measure for the others


class SecondLook(Reranker):
    """Looks closely at the best undecided hits, and corrects their boxes, order and verdicts."""

    is_slow = True
    field: str = "regions"
    patches: str = "grid"
    """The fields of `region_fusion`, whose model it runs."""
    top: int = pydantic.Field(80, ge=1, le=10_000)
    """Undecided hits to look at."""
    side: int = pydantic.Field(9, ge=4, le=32)
    """Of a close-up, in patches. Time grows with its square."""
    weight: float = pydantic.Field(0.5, ge=0, le=100)
    """Of a hit's likeness in the new order, against the logarithm of its rank in the old."""

    def needs(self) -> set[str]:
        return {"regions", "patch grid", "patch codes"}

    def further_fields(self) -> set[str]:
        return {self.patches}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        collection, hits = context.collection, list(candidates)
        fields = regions, patches = collection.fields[self.field], collection.fields[self.patches]
        if not isinstance(name := getattr(regions.extractor, "model", None), str):
            raise PluginError(f"The field '{self.field}' must be made by the extractor 'siglip'.")
        if getattr(patches.extractor, "model", None) != name:
            raise PluginError(f"The fields '{self.field}' and '{self.patches}' must be made by one and the same model.")
        examples = with_patches(patches, with_patches(regions, query.positives))
        slots = [slot for slot, hit in enumerate(hits) if _is_undecided(hit)][: self.top]
        if not (examples and slots):
            return hits
        # The anchors are the same whatever the filter.
        is_filtered = not np.array_equal(regions.allowed, regions.alive)
        witnesses = context.search(query, unfiltered=True) if is_filtered else hits
        matches = [hit for hit in witnesses if hit.match]
        matches = list(compress(matches, originals(matches, regions.sizes)))
        anchors = list(filter(_is_proved, matches))
        unfitted = sum(hit.transform is None for hit in matches)
        missed = share_missed(unfitted, len(matches) - unfitted, len({each.number for each in examples}))

        model, seen = siglip(name), [*anchors[:_MOST_ANCHORS], *(hits[slot] for slot in slots)]
        pictures, boxes = places_of(seen)
        crops = collection.crops(pictures.tolist(), windows_around(boxes), self.side * model.patch)
        # An anchor has no slot. A picture that came without pixels has no crop.
        slot_of = np.array(list(compress([-1] * (len(seen) - len(slots)) + slots, crops)), np.int64)
        if (is_anchor := slot_of < 0).all():
            return hits
        close = CloseUps.of(model, [crop for crop in crops if crop], self.side, fields, context.report)
        seen, own = list(compress(seen, crops)), Template.of(regions, patches, examples, ())
        boxes, likeness = _corrected(close, seen, own, is_anchor)
        margins = np.zeros(len(seen))
        if is_anchor.sum() >= FEWEST_ANCHORS:
            template = Template.of(regions, patches, examples, matches)
            stored = Regions(regions, np.unique(pictures))
            region = stored.similarities_at(*places_of(seen), template.region)
            margins = likeness.clip(max=1) - _NEUTRAL + min(_FOR_MISSES * missed, _MOST_FOR_MISSES)
            least = max(_LEAST_REGION * np.median(region[is_anchor]), floor_for(total_area(collection)))
            margins[(region < least) | (nearer_to(stored, query.negatives, examples, seen) > 0)] = 0

        # A match that is not looked at is as like as any. A guess is taken to be like the least of those that are.
        gains = np.where([hit.match for hit in hits], 1, likeness[~is_anchor].min())
        gains[slot_of[~is_anchor]] = likeness[~is_anchor]
        scores = np.exp(self.weight * gains.clip(max=1.2)) / (np.arange(len(hits)) + 3)
        for slot, box, margin in zip(*(each[~is_anchor].tolist() for each in (slot_of, boxes, margins)), strict=True):
            hits[slot] = _judged(replace(hits[slot], box=tuple(box)), margin)
        hits = matches_first([replace(hit, score=score) for hit, score in zip(hits, scores.tolist(), strict=True)])
        return one_to_a_place(in_pictures(hits, regions.sizes), min(query.min_confidence, MATCH))


def _corrected(close: CloseUps, seen: Sequence[Candidate], own: Template, is_anchor: Array) -> tuple[Array, Array]:
    """Each hit's box, and its likeness as a share of the anchors'."""
    boxes = places_of(seen)[1]
    within, around = close.inside_and_around(boxes)
    found = close.boxes(own.patch / 2 + (within - around)[is_anchor].sum(axis=0), own.aspect, boxes)
    boxes += (np.array(list(map(_pull, seen))) * ~is_anchor)[:, None] * (found - boxes)
    means = unit(close.inside_and_around(boxes)[0])
    likeness = _VECTOR_SHARE * _likeness(close.vectors, own.region, is_anchor)
    return boxes, likeness + (1 - _VECTOR_SHARE) * _likeness(means, own.patch, is_anchor)


def _is_proved(hit: Candidate) -> bool:
    """Surer than a likeness can make it."""
    return hit.match and hit.confidence > SUREST


def _is_undecided(hit: Candidate) -> bool:
    return not _is_proved(hit) or pull_on(hit) > _SETTLED


def _pull(hit: Candidate) -> float:
    if _is_proved(hit):
        return pull_on(hit)
    return min(_FIT_PULL, 2 * pull_on(hit)) if hit.match and hit.transform is not None else _MOST_PULL


def _likeness(vectors: Array, own: Array, is_anchor: Array) -> Array:
    """To the examples and the anchors together, as a share of what an anchor has to the others."""
    total = 2 * own + vectors[is_anchor].sum(axis=0)
    similarity = (unit(total - vectors * is_anchor[:, None]) * vectors).sum(axis=1)
    usual = np.median(similarity[is_anchor]) if is_anchor.any() else similarity.max()
    return np.asarray(similarity / max(usual, _LEAST_LIKENESS))


def _judged(hit: Candidate, margin: float) -> Candidate:
    """A match that has a fit stays one: the model misses what is turned or half hidden."""
    if not (hit.confidence and margin) or is_refused(hit) or (hit.match and hit.transform is not None):
        return hit
    sure = min(SUREST, float(chance_of(odds_of(np.array(hit.confidence)) + _SLOPE * margin)))
    return replace(hit, confidence=sure, match=sure >= MATCH)
