"""Fusing verified keypoints with a model's vectors of regions and patches, since each finds what the other misses."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Collection, Context, PluginError, Pooled, Query, Shared

from ..lib.geometry.confidence import MATCH, chance_of, odds_of
from ..lib.geometry.fits import overlap_of, same_place
from ..lib.matching.areas import Calibrated, areas_of, total_area
from ..lib.matching.copies import are_originals, marks_of, originals
from ..lib.matching.likeness_verdict import FEWEST_ANCHORS, SLOPE, SUREST, Standard, is_refused, pull_on
from ..lib.matching.model_view import Looks, Template, nearer_to
from ..lib.matching.order import in_pictures, matches_first, one_to_a_place, scores_of
from ..lib.matching.patch_grids import with_patches
from ..lib.matching.region_search import nearest_pictures
from ..lib.matching.witnesses import MOST_RANKED, ranks_elsewhere

_GUESSES_LENT = 8
_AGREES = 0.2  # intersection over union
_TRUSTED = 0.1  # a hit that is this sure keeps its place even if the model sees the object elsewhere
_PATCH_WEIGHT, _PROOF_WEIGHT, _NEGATIVE_WEIGHT = 0.5, 0.5, 2.0
_LEAST_ODDS, _MOST_ODDS = -5.0, 3.0


class RegionFusion(Calibrated):
    """Ranks by a model's likeness and the earlier confidence together, and adds what only the model finds."""

    field: str = "regions"
    """Holds the codes of regions."""
    words: str = "region_words"
    """The field that holds the words of the same regions."""
    patches: str = "grid"
    """The field that holds the codes of patches."""
    nearest: int = pydantic.Field(3000, ge=1, le=1_000_000)
    """Pictures whose regions are compared. In a larger collection, the words choose them."""
    top: int = pydantic.Field(120, ge=1, le=100_000)
    """Of those, the pictures in which the object is looked for."""
    weight: float = pydantic.Field(0.02, ge=0, le=1000)
    """Of the log odds of the earlier confidence, against a region's similarity."""

    def needs(self) -> set[str]:
        return {"regions", "patch grid", "patch codes", "payloads"}

    def further_fields(self) -> set[str]:
        return {self.words, self.patches}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        collection = context.collection
        regions, patches = collection.fields[self.field], collection.fields[self.patches]
        if collection.fields[self.words].model is not regions.model:
            raise PluginError(f"The field '{self.words}' must hold the words of the regions in '{self.field}'.")
        examples = with_patches(patches, with_patches(regions, query.positives))
        if not (examples and (len(collection) or (collection.is_shard and regions.alive.any()))):
            return list(candidates)
        # Hits vouch for one another, so the standard is set among all that there are, or a filter would change it.
        witnesses = context.search(query, unfiltered=True) if collection.is_filtered else candidates
        anchors, own = [hit for hit in witnesses if hit.match], Template.of(regions, patches, examples)
        template = own.lent_by(list(compress(anchors, originals(anchors, regions.sizes))), context, "anchors")

        looks, hits = self._found(template, witnesses, query, collection, regions.alive)
        if template.anchors < FEWEST_ANCHORS:
            # The model's best places show it the object's extent. They would vouch for themselves, but get no verdict.
            scored = (replace(hit, score=s) for hit, s in zip(hits, looks.similarities(hits)[0].tolist(), strict=True))
            best = sorted(scored, key=lambda hit: -hit.score)
            template = replace(template, patch=own.lent_by(best, context, "guesses", _GUESSES_LENT).patch)
            looks = Looks(template, looks.pictures)
            hits = _joined(witnesses, looks, query.instances > 1)
        region, patch, length = looks.similarities(hits)
        against = nearer_to(looks.regions, query.negatives, examples, hits)
        kinds = np.column_stack([[hit.match for hit in hits], _is_open(hits, against)])
        places = Shared(
            region, MOST_RANKED, {"patch": patch.astype(float), "kind": kinds, "mark": marks_of(hits, regions.sizes)}
        )
        if collection.is_filtered:
            known = _allowed(witnesses, candidates, regions.allowed, {hit.picture for hit in hits})
            looks, hits = (
                self._found(template, known, query, collection, regions.allowed) if len(collection) else (looks, [])
            )
            region, patch, length = looks.similarities(hits)
            against = nearer_to(looks.regions, query.negatives, examples, hits)
        proofs = scores_of([hit for hit in hits if hit.match])
        pooled = context.share({"places": places, "proofs": Shared(proofs, MOST_RANKED)})
        standard = _standard(pooled["places"], total_area(collection), len({example.number for example in examples}))

        confidence = np.array([hit.confidence for hit in hits], float)
        odds = odds_of(confidence).clip(_LEAST_ODDS, _MOST_ODDS) - _LEAST_ODDS
        scores = region + _PATCH_WEIGHT * patch * length + self.weight * odds - _NEGATIVE_WEIGHT * against
        # Pixels tell a better view from a worse one, and the object from its siblings, more surely than the model.
        proved = np.array([hit.match for hit in hits], bool)
        ranks = np.arange(len(proofs)) + ranks_elsewhere(proofs, pooled["proofs"])
        scores[proved] += _PROOF_WEIGHT * np.log((len(pooled["proofs"].merit) + 2) / (ranks + 3))
        if standard:
            likely = np.minimum(chance_of(SLOPE * standard.margins(region, patch)), SUREST)
            confidence = np.maximum(confidence, likely * _is_open(hits, against))
        judged = [
            replace(hit, score=score, confidence=sure, match=hit.match or (sure >= MATCH > hit.confidence))
            for hit, score, sure in zip(hits, scores.tolist(), confidence.tolist(), strict=True)
        ]
        kept = _thinned(matches_first(judged), areas_of(regions), least := min(query.min_confidence, MATCH))
        seen, last = {hit.picture for hit in kept}, kept[-1].score if kept else 0.0
        # A doubtful hit that gave way to the model's place comes back if the user's threshold takes it in.
        rest = (hit for hit in candidates if hit.picture not in seen or least <= hit.confidence < _TRUSTED)
        return one_to_a_place(in_pictures(kept + [replace(hit, score=last) for hit in rest], regions.sizes), least)

    def _found(
        self, template: Template, known: Sequence[Candidate], query: Query, collection: Collection, allowed: Array
    ) -> tuple[Looks, list[Candidate]]:
        """The model's places, joined with the hits that are known."""
        near = nearest_pictures(collection.fields[self.words], template.region, allowed, self.nearest)
        pool = np.union1d(near, np.array([hit.picture for hit in known], np.int64))
        trusted = {hit.picture for hit in known if hit.match or hit.confidence >= _TRUSTED}
        # Where there are many matches, as many more may have been missed.
        likeliest = template.likeliest(pool, max(self.top, 2 * len(trusted)))
        looks = Looks(template, np.union1d(likeliest, np.array(list(trusted), np.int64)))
        return looks, _joined(known, looks, query.instances > 1)


def _standard(places: Pooled, area: float, examples: int) -> Standard | None:
    is_anchor, is_open = places.columns["kind"].T & are_originals(places.columns["mark"])
    return Standard.of(places.merit, places.columns["patch"], is_anchor, is_open, area, examples)


def _allowed(
    witnesses: Sequence[Candidate], candidates: Sequence[Candidate], allowed: Array, seen: set[int]
) -> list[Candidate]:
    """Each allowed picture's hits as they were without the filter, unless it has a match only with it."""
    known = [hit for hit in witnesses if allowed[hit.picture]]
    gained = {hit.picture for hit in candidates if hit.match} - {hit.picture for hit in known if hit.match}
    settled = (seen | {hit.picture for hit in known}) - gained
    return [hit for hit in known if hit.picture in settled] + [hit for hit in candidates if hit.picture not in settled]


def _is_open(hits: Sequence[Candidate], against: Array) -> Array:
    return np.asarray(np.array([not (hit.match or is_refused(hit)) for hit in hits], bool) & (against == 0))


def _joined(known: Sequence[Candidate], looks: Looks, several: bool) -> list[Candidate]:
    """In the pictures looked at, a hit takes over the model's place if the two agree, or else may give way."""
    by_picture, hits, taken = defaultdict[int, list[Candidate]](list), [], set()
    for place in (places := looks.places(several)):
        by_picture[place.picture].append(place)
    # Each picture that is looked at has a place.
    for hit in (hit for hit in known if hit.picture in by_picture):
        own, stands = by_picture[hit.picture], hit.match or hit.confidence >= _TRUSTED or is_refused(hit)
        twin = max(own, key=lambda place: overlap_of(place.box, hit.box))
        if overlap_of(twin.box, hit.box) > _AGREES and (stands or hit.transform is not None):
            pull = pull_on(hit) * (looks.sharpness(twin) if hit.match else 1)
            x0, y0, x1, y1 = (edge + pull * (other - edge) for edge, other in zip(hit.box, twin.box, strict=True))
            hits.append(replace(hit, box=(x0, y0, x1, y1)))
            taken.add(id(twin))
        elif stands:
            hits.append(hit)
            taken.update(id(place) for place in own if hit.match and same_place(place.box, hit.box))
    return hits + [place for place in places if id(place) not in taken]


def _thinned(hits: Sequence[Candidate], areas: Array, least: float) -> list[Candidate]:
    """A picture gives its matches, or else one guess. A large one gives two more for each further ordinary one."""
    kept, counts = [], Counter[int]()
    for hit in one_to_a_place(hits, least):
        if hit.match or hit.confidence >= least or counts[hit.picture] < 2 * round(areas[hit.picture]) - 1:
            kept.append(hit)
            counts[hit.picture] += 1
    return kept
