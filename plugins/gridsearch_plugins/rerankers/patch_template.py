"""An object as a small grid of mean patches, and how well stored pictures hold it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Box, Candidate, Example, Field, ranges, starts_of

from ..localizers.branch_and_bound import best_boxes
from ..quantizers.patch_codes import code_similarities, decoded, unit, whitened
from ..quantizers.projections import product

_PARTS = 25
_REACH = 0.35  # of a part's side: the standard deviation of the weights of a query's patches
_CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) / 4  # of a part's side: where a stored picture is sampled
_LEAST = 0.12  # patches less similar to the whole object are not compared with its parts
_POWER = 3  # a few parts that fit well say more than many that fit a little
_INSIDE = 0.5  # a patch adds to the box if it has this share of its picture's best similarity


@dataclass(frozen=True)
class Layout:
    """Where the parts lie, as shares of an outline."""

    centres: Array
    side: Array

    @classmethod
    def over(cls, outline: Box) -> "Layout":
        aspect = (outline[2] - outline[0]) / (outline[3] - outline[1])
        columns = min(max(2, round(math.sqrt(_PARTS * aspect))), _PARTS // 2)
        side = 1 / np.array([columns, round(_PARTS / columns)])
        return cls(np.stack(np.meshgrid(*(np.arange(each / 2, 1, each) for each in side)), -1).reshape(-1, 2), side)

    def of_example(self, field: Field, example: Example) -> Array:
        """(parts, d): each part's mean patch, with the same weight for each scale of the query."""
        features, corner = example.features[field.features], np.array(example.outline[:2])
        places = (features.points.xy - corner) / (example.outline[2:] - corner)
        squared = (((self.centres[:, None] - places) / self.side) ** 2).sum(axis=2)
        weights, scales = np.zeros_like(squared), np.unique(features.points.scale)
        for scale in scales:
            own = squared[:, features.points.scale == scale]
            near = np.exp((own.min(axis=1, keepdims=True) - own) / (2 * _REACH**2))
            weights[:, features.points.scale == scale] = near / near.sum(axis=1, keepdims=True) / len(scales)
        return product(weights, whitened(features.vectors, field.model))

    def of_hits(self, field: Field, hits: Sequence[Candidate], examples: Sequence[Example]) -> Array:
        """(hits, parts, d): the stored patches that lie under each part, by a hit's transform or else its box."""
        places = (self.centres[:, None] + _CORNERS * self.side).reshape(-1, 2)
        pictures = np.array([hit.picture for hit in hits])
        shapes, starts = grid_shapes(field, pictures), starts_of(field.row_counts[pictures])
        boxes = np.array([hit.box if hit.transform is None else examples[hit.example].outline for hit in hits])
        xy = boxes[:, None, :2] + places * (boxes[:, None, 2:] - boxes[:, None, :2])
        transforms = np.array([np.eye(3) if hit.transform is None else hit.transform for hit in hits])
        xy = np.einsum("hij,hpj->hpi", transforms[:, :2, :2], xy) + transforms[:, None, :2, 2]
        shares = xy / field.sizes[pictures, None]
        x, y = (shares.clip(0, 0.999) * shapes[:, None, ::-1]).astype(int).transpose(2, 0, 1)
        patches = decoded(field.payloads(pictures)[starts[:-1, None] + y * shapes[:, 1:] + x])
        patches *= (abs(shares - 0.5) <= 0.5).all(axis=2, keepdims=True)
        return np.asarray(patches.reshape(len(hits), len(self.centres), len(_CORNERS), -1).mean(axis=2))


def grid_shapes(field: Field, pictures: Array) -> Array:
    """(n, 2): the rows and columns of patches. The first patch's centre is half a patch from the corner."""
    columns = np.rint(field.sizes[pictures, 0] / (2 * field.points(pictures, np.zeros_like(pictures)).xy[:, 0]))
    return np.column_stack([field.row_counts[pictures] / columns, columns]).astype(np.int64)


class Shortlist:
    """The stored patches of some pictures."""

    def __init__(self, field: Field, pictures: Array) -> None:
        self._codes, self._starts = field.payloads(pictures), starts_of(field.row_counts[pictures])
        self._shapes, self._sizes = grid_shapes(field, pictures), field.sizes[pictures]

    def __len__(self) -> int:
        return len(self._shapes)

    def similarities(self, template: Array) -> tuple[Array, Array]:
        """For each picture, a mean of each part's best similarity. For each patch, its similarity to the whole."""
        parts = unit(template)
        vectors = np.concatenate([unit(parts.sum(axis=0, keepdims=True)), parts])
        cells, best = code_similarities(vectors, self._codes, self._starts, _LEAST)
        return (best**_POWER).mean(axis=1) ** (1 / _POWER), cells

    def boxes(self, cells: Array, chosen: Array) -> Array:
        """(n, 4): the best rectangle of patches in each of the chosen pictures, by the paper's search."""
        shapes, cells = self._shapes[chosen], cells[ranges(self._starts[chosen], self._starts[chosen + 1])]
        starts = starts_of(shapes.prod(axis=1))
        scores = cells - np.repeat(_INSIDE * np.maximum.reduceat(cells, starts[:-1]), np.diff(starts))
        bounds = np.add.reduceat(np.maximum(scores, 0), starts[:-1]).astype(float)
        which, _, edges = best_boxes(scores, starts, shapes, bounds, len(chosen), -np.inf, True)
        return np.asarray(edges[np.argsort(which)] * np.tile(self._sizes[chosen] / shapes[:, ::-1], 2))
