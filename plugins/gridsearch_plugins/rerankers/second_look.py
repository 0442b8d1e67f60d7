"""Running the model again on the pixels of each undecided hit, close up."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Context, PluginError, Pooled, Query, Shared

from ..lib.clustering.whitened_codes import unit
from ..lib.geometry.confidence import MATCH, chance_of, odds_of
from ..lib.matching.areas import Calibrated, total_area
from ..lib.matching.close_ups import CloseUps, windows_around
from ..lib.matching.copies import originals
from ..lib.matching.likeness_verdict import FEWEST_ANCHORS, SUREST, floor_for, is_refused, pull_on, share_missed
from ..lib.matching.model_view import Template, nearer_to, places_of
from ..lib.matching.order import in_pictures, matches_first, one_to_a_place, scores_of
from ..lib.matching.patch_grids import with_patches
from ..lib.matching.region_search import Regions
from ..lib.matching.witnesses import MOST_RANKED, ranks_elsewhere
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


class SecondLook(Calibrated):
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
        undecided = [slot for slot, hit in enumerate(hits) if _is_undecided(hit)][: self.top]
        if not (examples and (undecided or (collection.is_shard and regions.alive.any()))):
            return hits
        # The anchors are the same whatever the filter.
        witnesses = context.search(query, unfiltered=True) if collection.is_filtered else hits
        matches = [hit for hit in witnesses if hit.match]
        matches = list(compress(matches, originals(matches, regions.sizes)))
        proved = list(filter(_is_proved, matches))[:_MOST_ANCHORS]
        pooled = context.share(
            {
                "hits": Shared(scores_of(hits), MOST_RANKED),
                "undecided": Shared(scores_of([hits[slot] for slot in undecided]), self.top),
                "anchors": Shared(scores_of(proved), _MOST_ANCHORS),
                "matches": Shared(scores_of(matches), MOST_RANKED, {"fitted": _are_fitted(matches)}),
            }
        )
        slots, anchors = [undecided[n] for n in pooled["undecided"].own], [proved[n] for n in pooled["anchors"].own]
        fitted, own = pooled["matches"].columns["fitted"], Template.of(regions, patches, examples)
        missed = share_missed(int((~fitted).sum()), int(fitted.sum()), len({each.number for each in examples}))
        template = own.lent_by(matches, context, "lenders")

        model, seen = siglip(name), [*anchors, *(hits[slot] for slot in slots)]
        pictures, boxes = places_of(seen)
        crops = collection.crops(pictures.tolist(), windows_around(boxes), self.side * model.patch)
        # An anchor has no slot. A picture that came without pixels has no crop.
        slot_of = np.array(list(compress([-1] * len(anchors) + slots, crops)), np.int64)
        if (is_anchor := slot_of < 0).all() and not collection.is_shard:
            return hits
        seen, likeness, least_likeness = list(compress(seen, crops)), np.zeros(0), 0.0
        if not seen:
            _share_looks(context, np.zeros(0), np.zeros((0, len(own.region))), *np.zeros((2, 0, len(own.patch))))
            boxes, margins = np.zeros((0, 4)), np.zeros(0)
        else:
            close = CloseUps.of(model, [crop for crop in crops if crop], self.side, fields, context.report)
            stored = Regions(regions, np.unique(pictures))
            within, around = close.inside_and_around(boxes := places_of(seen)[1])
            usual = stored.similarities_at(*places_of(seen), template.region)
            looks = _share_looks(context, *(each[is_anchor] for each in (usual, close.vectors, within, around)))
            boxes, likeness = _corrected(close, seen, own, is_anchor, looks)
            margins, least_likeness = np.zeros(len(seen)), min(likeness[~is_anchor].tolist(), default=0.0)
            if len(looks.merit) >= FEWEST_ANCHORS:
                margins = likeness.clip(max=1) - _NEUTRAL + min(_FOR_MISSES * missed, _MOST_FOR_MISSES)
                least = max(_LEAST_REGION * np.median(looks.merit), floor_for(total_area(collection)))
                margins[(usual < least) | (nearer_to(stored, query.negatives, examples, seen) > 0)] = 0

        # A match that is not looked at is as like as any. A guess is taken to be like the least of those that are.
        gains = np.where([hit.match for hit in hits], 1, least_likeness)
        gains[slot_of[~is_anchor]] = likeness[~is_anchor]
        ranks = np.arange(len(hits)) + ranks_elsewhere(scores_of(hits), pooled["hits"])
        scores = np.exp(self.weight * gains.clip(max=1.2)) / (ranks + 3)
        for slot, box, margin in zip(*(each[~is_anchor].tolist() for each in (slot_of, boxes, margins)), strict=True):
            hits[slot] = _judged(replace(hits[slot], box=tuple(box)), margin)
        hits = matches_first([replace(hit, score=score) for hit, score in zip(hits, scores.tolist(), strict=True)])
        return one_to_a_place(in_pictures(hits, regions.sizes), min(query.min_confidence, MATCH))


def _are_fitted(hits: Sequence[Candidate]) -> Array:
    return np.array([hit.transform is not None for hit in hits], bool)


def _share_looks(context: Context, region: Array, vectors: Array, within: Array, around: Array) -> Pooled:
    """Of the anchors of all shards. Their merit is the similarity of their stored regions."""
    columns = {"vector": vectors, "within": within, "around": around}
    columns = {name: column.astype(np.float32) for name, column in columns.items()}
    return context.share({"looks": Shared(region, MOST_RANKED, columns)})["looks"]


def _corrected(
    close: CloseUps, seen: Sequence[Candidate], own: Template, is_anchor: Array, anchors: Pooled
) -> tuple[Array, Array]:
    """Each hit's box, and its likeness as a share of the anchors'."""
    boxes, (vectors, within, around) = places_of(seen)[1], (anchors.columns[n] for n in ("vector", "within", "around"))
    found = close.boxes(own.patch / 2 + (within - around).sum(axis=0), own.aspect, boxes)
    boxes += (np.array(list(map(_pull, seen))) * ~is_anchor)[:, None] * (found - boxes)
    means = unit(close.inside_and_around(boxes)[0])
    likeness = _VECTOR_SHARE * _likeness(close.vectors, own.region, vectors)
    return boxes, likeness + (1 - _VECTOR_SHARE) * _likeness(means, own.patch, unit(within))


def _is_proved(hit: Candidate) -> bool:
    """Surer than a likeness can make it."""
    return hit.match and hit.confidence > SUREST


def _is_undecided(hit: Candidate) -> bool:
    return not _is_proved(hit) or pull_on(hit) > _SETTLED


def _pull(hit: Candidate) -> float:
    if _is_proved(hit):
        return pull_on(hit)
    return min(_FIT_PULL, 2 * pull_on(hit)) if hit.match and hit.transform is not None else _MOST_PULL


def _likeness(vectors: Array, own: Array, anchors: Array) -> Array:
    """To the examples and the anchors together, as a share of what an anchor has to the others."""
    total = 2 * own + anchors.sum(axis=0)
    similarity = (unit(total) * vectors).sum(axis=1)
    usual = np.median((unit(total - anchors) * anchors).sum(axis=1)) if len(anchors) else similarity.max()
    return np.asarray(similarity / max(usual, _LEAST_LIKENESS))


def _judged(hit: Candidate, margin: float) -> Candidate:
    """A match that has a fit stays one: the model misses what is turned or half hidden."""
    if not (hit.confidence and margin) or is_refused(hit) or (hit.match and hit.transform is not None):
        return hit
    sure = min(SUREST, float(chance_of(odds_of(np.array(hit.confidence)) + _SLOPE * margin)))
    return replace(hit, confidence=sure, match=sure >= MATCH)
