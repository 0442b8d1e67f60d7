"""Fusing verified keypoints with learned patches, each of which finds what the other misses."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Context, Field, PluginError, Query, Shared, starts_of

from ..lib.geometry.confidence import MATCH, chance_evidence, confidence_of, evidence_behind
from ..lib.geometry.peak_boxes import peak_boxes
from ..lib.matching.areas import Calibrated, total_pictures
from ..lib.matching.order import matches_first, scores_of
from ..lib.matching.patch_grids import grid_shapes, similar_patches, similarities, whole_of, with_patches
from ..lib.matching.patch_template import Layout
from ..lib.matching.patch_verdict import FLOOR, patch_strength, reconciled

_LENDER = 0.02  # hits this sure lend their patches to the query
_MOST_LENDERS = 40
_KEPT = 0.25  # of the shortlist, unless more candidates came in
_RIM = 0.25  # of a patch is added around a box: those on an object's edge are partly ground, and resemble it less


class PatchFusion(Calibrated):
    """Ranks by verified keypoints and the likeness of patches together, and adds what only patches find."""

    field: str = "patches"
    """Holds the codes."""
    words: str = "patch_words"
    """The field that holds the words of the same patches."""
    top: int = pydantic.Field(500, ge=1, le=100_000)
    """Pictures whose codes are read."""
    share: float = pydantic.Field(0.02, gt=0, le=1)
    """Of the vocabulary, that is read to choose them."""
    weight: float = pydantic.Field(6.0, ge=0, le=1e6)
    """Of the patches' similarity, against the logarithm of the keypoints' evidence."""

    def needs(self) -> set[str]:
        return {"patch grid", "patch codes", "payloads"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        field, count = context.collection.fields[self.field], total_pictures(context.collection)
        if not (len(context.collection) and with_patches(field, query.positives)):
            return list(candidates)
        best: dict[int, Candidate] = {}
        for candidate in candidates:
            best.setdefault(candidate.picture, candidate)
        strength, rank = _keypoint_evidence(list(best.values()), len(field.allowed), count)
        template, sure_template = _templates(field, query, list(best.values()), context)

        pictures = self._shortlist(context, template, list(best))
        similarity, cells = similarities(field, pictures, template)
        against = np.zeros(len(pictures))
        for negative in with_patches(field, query.negatives):
            unwanted = Layout.over(negative.outline).of_example(field, negative)
            against = np.maximum(against, similarities(field, pictures, unwanted)[0])
        score = rank[pictures] + self.weight * (similarity - np.maximum(against - similarity, 0))
        kept = np.argsort(-score, kind="stable")
        kept = kept[(np.arange(len(kept)) < max(len(best), _KEPT * self.top)) | (strength[pictures[kept]] >= 1)]
        x0, y0, x1, y1 = with_patches(field, query.positives)[0].outline
        boxes, pictures = _boxes(field, pictures, cells, kept, (x1 - x0) / (y1 - y0)), pictures[kept]
        fits = [best.get(picture) for picture in pictures.tolist()]

        # A guess that lent its patches would vouch for itself, so the verdict rests on the query and the matches.
        seen, promising = np.zeros(len(kept)), similarity[kept] > FLOOR
        seen[promising] = similarities(field, pictures[promising], sure_template)[0]
        matched, middle = np.array([bool(fit and fit.match) for fit in fits]), np.sort(similarity)[len(similarity) // 2]
        gain = patch_strength(seen, matched, middle, against[kept], count)
        boxes, total, stays = reconciled(fits, strength[pictures], boxes, gain, field.sizes[pictures])
        confidence = confidence_of(total * chance_evidence(count), count)

        hits = {}
        columns = (column.tolist() for column in (stays, pictures, score[kept], boxes, confidence))
        for fit, with_fit, picture, own, box, sure in zip(fits, *columns, strict=True):
            hit = fit if fit and with_fit else Candidate(picture, 0, box)
            sure = max(sure, hit.confidence)
            hits[picture] = replace(hit, score=own, box=tuple(box), confidence=sure, match=hit.match or sure >= MATCH)
        further = [c for c in candidates if c is not best[c.picture] and c.picture in hits]
        return matches_first([*hits.values(), *(replace(c, score=hits[c.picture].score) for c in further)])

    def _shortlist(self, context: Context, template: Array, known: list[int]) -> Array:
        """The candidates, and the pictures whose words are most like the template, in stored order."""
        if (
            not (words := context.collection.fields.get(self.words))
            or words.model is not context.collection.fields[self.field].model
        ):
            raise PluginError(f"The field '{self.words}' must hold the words of the patches in '{self.field}'.")
        picture, _, similarity = similar_patches(words, whole_of(template), self.share)
        promise = np.bincount(picture, similarity**4, len(words.allowed)).astype(float)
        promise[known] = np.inf
        allowed = np.flatnonzero(words.allowed)
        return np.sort(allowed[np.argsort(-promise[allowed], kind="stable")[: max(self.top, 2 * len(known))]])


def _boxes(field: Field, pictures: Array, cells: Array, chosen: Array, aspect: float) -> Array:
    """(n, 4): the object in each of `pictures[chosen]`, or the whole picture if no patch resembles it."""
    starts = starts_of(field.row_counts[pictures])
    shapes, sizes = grid_shapes(field, pictures[chosen]), field.sizes[pictures[chosen]]
    # One patch's similarity is noisy, and a negative one says no more than 0 does.
    maps = (cells[starts[n] : starts[n + 1]].clip(0).reshape(shape) for n, shape in zip(chosen, shapes, strict=True))
    smooth = np.concatenate([cv2.GaussianBlur(each, (3, 3), 0).ravel() for each in maps])
    found, edges = peak_boxes(smooth, shapes, sizes, aspect, np.ones_like(chosen))
    shares, rim = np.tile([0.0, 0.0, 1.0, 1.0], (len(chosen), 1)), _RIM / shapes[found, ::-1]
    shares[found] = (edges + np.hstack([-rim, rim])).clip(0, 1)
    return np.asarray(shares * np.tile(sizes, 2))


def _keypoint_evidence(hits: Sequence[Candidate], pictures: int, whole: int) -> tuple[Array, Array]:
    """By picture: its strength, and its share of the fused score. `whole` also counts the pictures of other shards."""
    strength, score, known = np.zeros(pictures), np.zeros(pictures), [hit.picture for hit in hits]
    strength[known] = evidence_behind(np.array([hit.confidence for hit in hits]))
    score[known] = [hit.score / chance_evidence(whole) * (hit.transform is not None) for hit in hits]
    # The score also knows of agreement between searches, and the confidence of what makes a fit doubtful.
    return strength, (np.log1p(strength**2) + np.log1p(score**2)) / 2


def _templates(field: Field, query: Query, hits: Sequence[Candidate], context: Context) -> tuple[Array, Array]:
    """The query expanded by the patches of its likely hits, and by those of its matches alone."""
    examples = with_patches(field, query.positives)
    layout = Layout.over(examples[0].outline)
    own = np.sum([layout.of_example(field, example) for example in examples], axis=0)
    lenders = [hit for hit in hits if hit.confidence >= _LENDER][:_MOST_LENDERS]
    patches = layout.of_hits(field, lenders, query.positives) if lenders else np.zeros((0, *own.shape))
    columns = {"patches": patches.astype(np.float32), "match": np.array([hit.match for hit in lenders], bool)}
    offer = Shared(scores_of(lenders), _MOST_LENDERS, columns)
    lent = context.share({"lenders": offer})["lenders"].columns
    return own + lent["patches"].sum(axis=0), own + lent["patches"][lent["match"]].sum(axis=0)
