"""Fusing verified keypoints with learned patches, each of which finds what the other misses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Context, Example, Field, Query, Reranker

from ..quantizers.patch_codes import unit
from ..scorers.patch_similarity import similar_patches
from .confidence import MATCH, chance_evidence, confidence_of, evidence_behind
from .patch_template import Layout, Shortlist

# Strengths are in units of the evidence that one picture a search reaches by accident.
_SOURCE = 1.2  # hits this strong lend their patches to the query
_MOST_SOURCES = 40
# A similarity is evidence as far as it is above all three of: a floor, the shortlist's middle with a margin, and what
# the verified matches reach less a margin. The last keeps out look-alikes. docs/confidence.md has the method.
_FLOOR, _ABOVE_MIDDLE, _BELOW_MATCHES = 0.33, 0.1, 0.2
_STRENGTH_PER_SIMILARITY = 7.5
_CALIBRATED_PICTURES = 1766


class PatchFusion(Reranker):
    """Ranks by verified keypoints and the likeness of patches together, and adds what only patches find."""

    field: str = "patches"
    """Holds the codes."""
    words: str = "patch_words"
    """The field that holds the words of the same patches."""
    top: int = pydantic.Field(600, ge=1, le=100_000)
    """Pictures whose codes are read."""
    share: float = pydantic.Field(0.02, gt=0, le=1)
    """Of the vocabulary, that is read to choose them."""
    weight: float = pydantic.Field(6.0, ge=0, le=1e6)
    """Of the patches' similarity, against the logarithm of the keypoints' evidence."""

    def needs(self) -> set[str]:
        return {"patch grid", "patch codes", "payloads"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        field, count = context.collection.fields[self.field], len(context.collection.allowed)
        positives, negatives = (
            [example for example in side if example.features.get(field.features)]
            for side in (query.positives, query.negatives)
        )
        if not positives or not len(context.collection):
            return list(candidates)
        best = {candidate.picture: candidate for candidate in reversed(candidates)}
        known, strength, rank = list(best), np.zeros(count), np.zeros(count)
        strength[known] = evidence_behind(np.array([c.confidence for c in best.values()]))
        # The score also knows of agreement between searches, and the confidence of what makes a fit doubtful.
        scores = np.array([max(0, c.score) for c in best.values()]) / chance_evidence(count)
        rank[known] = (np.log1p(strength[known] ** 2) + np.log1p(scores**2)) / 2

        layout = Layout.over(positives[0].outline)
        template = sure = np.sum([layout.of_example(field, example) for example in positives], axis=0)
        sources = [c for c in candidates if strength[c.picture] >= _SOURCE and best[c.picture] is c][:_MOST_SOURCES]
        if sources:
            lent = layout.of_hits(field, sources, query.positives)
            template, sure = template + lent.sum(axis=0), sure + lent[[c.match for c in sources]].sum(axis=0)

        pictures = self._shortlist(context.collection.fields[self.words], template, rank, known)
        shortlist = Shortlist(field, pictures)
        similarity, cells = shortlist.similarities(template)
        against = self._against(shortlist, field, negatives)
        fused = rank[pictures] + self.weight * np.minimum(similarity, 2 * similarity - against)
        kept = np.argsort(-fused, kind="stable")
        kept = kept[(np.arange(len(kept)) < max(len(best), self.top // 4)) | (strength[pictures[kept]] >= 1)]
        pictures, own = pictures[kept], [best.get(picture) for picture in pictures[kept].tolist()]
        boxes, agree = _fused_boxes(shortlist.boxes(cells, kept), own, strength[pictures], field.sizes[pictures])

        # A guess that lent its patches would vouch for itself, so the verdict rests on the query and the matches.
        seen = Shortlist(field, pictures).similarities(sure)[0]
        matched = seen[[bool(c and c.match) for c in own]]
        middle = np.sort(similarity)[len(similarity) // 2]
        base = max(_FLOOR, middle + _ABOVE_MIDDLE, np.median(matched) - _BELOW_MATCHES if len(matched) else 0)
        gain = _STRENGTH_PER_SIMILARITY * np.maximum(seen - np.maximum(base, against[kept]), 0)
        gain *= min(1, chance_evidence(_CALIBRATED_PICTURES) / chance_evidence(count))
        total = np.where(agree, strength[pictures] + gain, np.maximum(strength[pictures], gain))
        confidence = confidence_of(total * chance_evidence(count), count, 1)

        hits = []
        columns = pictures.tolist(), fused[kept].tolist(), map(tuple, boxes.tolist()), confidence.tolist(), agree
        for earlier, picture, score, box, sureness, agrees in zip(own, *columns, strict=True):
            if earlier and (agrees or strength[picture] >= _TRUSTED):
                sureness = max(sureness, earlier.confidence) if agrees else earlier.confidence
                match = earlier.match or sureness >= MATCH
                hits.append(replace(earlier, score=score, box=box, confidence=sureness, match=match))
            else:
                hits.append(Candidate(picture, score, box, sureness, sureness >= MATCH))
        first = {hit.picture: hit.score for hit in hits}
        further = (c for c in candidates if c is not best[c.picture] and c.picture in first)
        hits += [replace(c, score=first[c.picture]) for c in further]
        # Matches go first, and scores must not rise down the list.
        lift = max((hit.score for hit in hits if not hit.match), default=0.0)
        hits = [replace(hit, score=hit.score + lift) if hit.match else hit for hit in hits]
        return sorted(hits, key=lambda hit: (not hit.match, -hit.score))

    def _shortlist(self, words: Field, template: Array, rank: Array, known: list[int]) -> Array:
        picture, _, similarity = similar_patches(words, unit(unit(template).sum(axis=0)), self.share)
        promise = np.bincount(picture, similarity**4, len(rank)) ** 0.25
        promise[known] = np.inf
        readable = np.flatnonzero(words.allowed)
        return np.asarray(readable[np.argsort(-promise[readable], kind="stable")[: max(self.top, 2 * len(known))]])

    def _against(self, shortlist: Shortlist, field: Field, negatives: Sequence[Example]) -> Array:
        """How much each picture resembles the nearest negative example."""
        templates = (Layout.over(example.outline).of_example(field, example) for example in negatives)
        return np.asarray(np.max([np.zeros(len(shortlist)), *(shortlist.similarities(t)[0] for t in templates)], 0))


_TRUSTED = 1.5  # a fit this strong keeps its box, whatever the patches say
_SAME_PLACE, _SAME_BOX = 0.05, 0.25  # intersection over union
_PULL, _EXACT = 0.4, 10.0  # the patches' share in a box, and the strength at which it has fallen to half


def _fused_boxes(
    boxes: Array, earlier: Sequence[Candidate | None], strength: Array, sizes: Array
) -> tuple[Array, Array]:
    """A fit to few keypoints has the right place and a doubtful extent, and patches are coarse: so take a mean.

    Also returns where the two agree.
    """
    fitted = np.array([c.box if c and c.transform is not None else (0, 0, 0, 0) for c in earlier], float)
    fitted = fitted.clip(0, np.tile(sizes, 2))
    shared = (np.minimum(boxes[:, 2:], fitted[:, 2:]) - np.maximum(boxes[:, :2], fitted[:, :2])).clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (fitted[:, 2:] - fitted[:, :2]).prod(axis=1)
    overlap = shared / (areas - shared)
    agree = (overlap > _SAME_PLACE) & (strength > 0.3)
    pull = np.where(overlap > _SAME_BOX, _PULL / (1 + (strength / _EXACT) ** 2), 0)
    pull = np.where(agree | ((strength >= _TRUSTED) & fitted.any(axis=1)), pull, 1)
    return fitted + pull[:, None] * (boxes - fitted), agree
