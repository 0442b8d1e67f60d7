"""An object as a small grid of mean patches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Box, Candidate, Example, Field, starts_of

from ..clustering.projections import product
from ..clustering.whitened_codes import decoded
from .patch_grids import grid_shapes, white_patches

_PARTS = 25
_REACH = 0.35  # of a part's side: the standard deviation of the weights of a query's patches
_CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) / 4  # of a part's side: where a stored picture is sampled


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
        return product(weights, white_patches(field, example))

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
