"""What a model's stored vectors say of one query: which pictures resemble it, where, and how much."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gridsearch_core.plugin import Array, Candidate, Context, Example, Field, Shared

from ..clustering.whitened_codes import unit
from .areas import areas_of
from .copies import are_originals, marks_of
from .order import scores_of
from .patch_grids import white_patches, with_patches
from .patch_places import Grids
from .region_search import Regions

_MOST_LENDERS = 40
_COARSE = 2.5  # patches
_OWN_WEIGHT = 2.0  # of an example's region, against an anchor's


def region_of(field: Field, example: Example) -> Array:
    return unit(white_patches(field, example).sum(axis=0))


def patch_of(field: Field, example: Example) -> Array:
    """Its mean patch, with the same weight for each of its scales."""
    white, scales = white_patches(field, example), example.features[field.features].points.scale
    return unit(np.sum([white[scales == scale].mean(axis=0) for scale in np.unique(scales)], axis=0))


def places_of(hits: Sequence[Candidate]) -> tuple[Array, Array]:
    return np.array([hit.picture for hit in hits], np.int64), np.array([hit.box for hit in hits], float).reshape(-1, 4)


@dataclass(frozen=True)
class Template:
    """The object as a model sees it, in the examples and in the anchors. Vectors are whitened, and of length 1."""

    regions: Field
    patches: Field
    region: Array
    patch: Array
    aspect: float
    sums: tuple[Array, Array]
    """Of the examples' regions and patches, as they weigh against an anchor's."""
    anchors: int = 0
    """How many have lent their looks."""

    @classmethod
    def of(cls, regions: Field, patches: Field, examples: Sequence[Example]) -> "Template":
        region = np.sum([region_of(regions, each) for each in examples], axis=0)
        patch = np.sum([patch_of(patches, each) for each in examples], axis=0)
        aspects = [(x1 - x0) / (y1 - y0) for x0, y0, x1, y1 in (each.outline for each in examples)]
        aspect = float(np.exp(np.median(np.log(aspects))))
        return cls(regions, patches, unit(region), unit(patch), aspect, sums=(_OWN_WEIGHT * region, patch))

    def lent_by(
        self, anchors: Sequence[Candidate], context: Context, name: str, most: int = _MOST_LENDERS
    ) -> "Template":
        """With the looks of the best anchors of all shards, by their scores. `name` is that of their table."""
        anchors, (region, patch) = anchors[:most], self.sums
        regions, patches = np.zeros((0, len(region))), np.zeros((0, len(patch)))
        if anchors:
            pictures, boxes = places_of(anchors)
            stored = Regions(self.regions, np.unique(pictures))
            regions = stored.vectors(stored.best_at(pictures, boxes, stored.similarities(self.region)))
            patches = Grids(self.patches, stored.pictures).contrasts(pictures, boxes)
        columns = {"region": regions, "patch": patches, "mark": marks_of(anchors, self.regions.sizes)}
        columns = {key: column.astype(np.float32) for key, column in columns.items()}
        lent = context.share({name: Shared(scores_of(anchors), most, columns)})[name].columns
        distinct = are_originals(lent["mark"])
        region, patch = region + lent["region"][distinct].sum(axis=0), patch + lent["patch"][distinct].sum(axis=0)
        return replace(self, region=unit(region), patch=unit(patch), anchors=int(distinct.sum()))

    def likeliest(self, pictures: Array, count: int) -> Array:
        """Of `pictures`, which ascend, those that have the most similar regions."""
        if len(pictures) <= count:
            return pictures
        stored = Regions(self.regions, pictures)
        return np.asarray(pictures[np.argsort(-stored.best_of_pictures(stored.similarities(self.region)))[:count]])


class Looks:
    """At some pictures, which ascend."""

    def __init__(self, template: Template, pictures: Array) -> None:
        self._template, self.pictures = template, pictures
        self.regions, self._grids = Regions(template.regions, pictures), Grids(template.patches, pictures)

    def places(self, several: bool) -> list[Candidate]:
        """One in an ordinary picture. A large one has more, and twice as many if `several` are wanted.

        A picture in which no patch resembles the object, such as a smooth one, is one place as a whole.
        """
        areas = np.rint(areas_of(self._template.patches)[self.pictures]).astype(np.int64)
        pictures, boxes = self._grids.places(self._template.patch, self._template.aspect, areas + several * (areas - 1))
        rest = np.setdiff1d(self.pictures, pictures)
        wholes = np.pad(self._template.patches.sizes[rest], ((0, 0), (2, 0)))
        found = np.append(pictures, rest).tolist(), np.vstack([boxes, wholes]).tolist()
        return [Candidate(picture, 0.0, tuple(box)) for picture, box in zip(*found, strict=True)]

    def sharpness(self, place: Candidate) -> float:
        """From 0 for a box that is too few patches across to be exact, to 1."""
        return min(1.0, max(0.0, (self._grids.patches_across(place.picture, place.box) - _COARSE) / _COARSE))

    def similarities(self, hits: Sequence[Candidate]) -> tuple[Array, Array, Array]:
        """To the template: of the best region around each hit, of its mean patch, and that mean's length."""
        pictures, boxes = places_of(hits)
        means, stored = self._grids.means(pictures, boxes), self.regions.similarities(self._template.region)
        patch, length = unit(means) @ self._template.patch, np.linalg.norm(means, axis=1)
        # What a region resembles is at one place in it. A match needs no patches to say so.
        is_match = np.array([hit.match for hit in hits], bool)
        return self.regions.shares_at(pictures, boxes, stored, patch, is_match), patch, length


def nearer_to(
    stored: Regions, negatives: Sequence[Example], positives: Sequence[Example], hits: Sequence[Candidate]
) -> Array:
    """By how much each hit's region is more like a negative example than any positive one, or 0."""
    if not (negatives := with_patches(stored.field, negatives)):
        return np.zeros(len(hits))
    places = places_of(hits)
    against, towards = (
        np.max([stored.similarities_at(*places, region_of(stored.field, example)) for example in side], axis=0)
        for side in (negatives, positives)
    )
    return np.asarray((against - towards).clip(0))
