"""Fitting an affine transform to the tentative matches of each picture.

One match of two oriented regions fixes a transform, so hypotheses need no random sampling: each strong match proposes
one, and the best are refitted to their inliers (Philbin et al., 2007; Chum et al., 2003).
Where points lack a scale or an angle, a strong match proposes with a partner.
"""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Box, Example, Matches, Points, starts_of

from .consensus import Tolerances, fit_all
from .match_table import PX, PY, QX, QY, strongest, table_of
from .pair_poses import Lacks, size_of

# A frame that is not measured weeds out no accident, so the position has to. And fewer matches propose well.
_TIGHTER, _MORE_HYPOTHESES = 0.5, 4


@dataclass(frozen=True)
class Fits:
    """Each array is by picture and then by instance, best first. An instance that was not found has no inliers."""

    transform: Array
    score: Array
    """The weight of the inliers."""
    inliers: Array
    swapped: Array
    """Whether the inliers pair points of opposite polarity."""
    all_pairs: Array
    """(n, 4): the inliers of one fit after another."""
    pair_starts: Array
    tried: Array
    """By picture alone: the number of matches that its fits were chosen from."""

    def pairs(self, picture: int, instance: int) -> Array:
        fit = picture * self.score.shape[1] + instance
        return self.all_pairs[self.pair_starts[fit] : self.pair_starts[fit + 1]]


def fit_pictures(
    matches: Matches, example: Example, pictures: Array, tolerances: Tolerances, instances: int, most: int
) -> Fits:
    """From at most `most` matches in each picture."""
    numbers, starts = matches.in_pictures(pictures)
    priority = (matches.weight if matches.priority is None else matches.priority).take(numbers)
    order, starts = strongest(priority.astype(np.float32, copy=False), starts, most)
    chosen = numbers.take(order)
    stored = matches.field.points(matches.picture.take(chosen), matches.row.take(chosen))
    query, feature = example.features[matches.field.features].points, matches.feature.take(chosen)
    weight, lacks = matches.weight.take(chosen), matches.field.lacks
    return fit_points(query, example.outline, stored, feature, weight, starts, tolerances, instances, lacks)


def fit_points(
    query: Points,
    outline: Box,
    stored: Points,
    feature: Array,
    weight: Array,
    starts: Array,
    tolerances: Tolerances,
    instances: int,
    lacks: Set[str] = frozenset(),
) -> Fits:
    """Match i is of `query[feature[i]]` and `stored[i]`. Each picture's run of them has the most promising first."""
    if lacks:
        tolerances = tolerances._replace(
            position=_TIGHTER * tolerances.position, hypotheses=_MORE_HYPOTHESES * tolerances.hypotheses
        )
    table, size = table_of(query, stored, feature, weight), size_of(outline)
    found, *columns, fit_of = fit_all(table, starts, size, tolerances, instances, Lacks.of(lacks))
    is_found = np.arange(found.max(initial=1)) < found[:, None]
    inlier = np.flatnonzero(fit_of >= 0)
    inlier = inlier[np.argsort(fit_of[inlier], kind="stable")]
    columns.append(np.bincount(fit_of[inlier], minlength=found.sum()))
    transform, score, swapped, counts = padded = [np.zeros(is_found.shape + c.shape[1:], c.dtype) for c in columns]
    for array, column in zip(padded, columns, strict=True):
        array[is_found] = column
    pairs = np.stack([table[row].take(inlier) for row in (QX, QY, PX, PY)], axis=1)
    return Fits(transform, score, counts, swapped, pairs, starts_of(counts.ravel()), np.diff(starts))


def boxes_under(transforms: Array, outline: Box) -> Array:
    """The upright box around the outline under each transform."""
    x0, y0, x1, y1 = outline
    corners = transforms[..., :2, :] @ np.array([[x0, x1, x0, x1], [y0, y0, y1, y1], [1, 1, 1, 1]])
    return np.concatenate([corners.min(axis=-1), corners.max(axis=-1)], axis=-1)


def boxes_of_ovals(transforms: Array, outline: Box) -> Array:
    """The same around the ellipse that fills the outline. An object seldom reaches into the corners of its box."""
    x0, y0, x1, y1 = outline
    centres = transforms[..., :2, :] @ np.array([(x0 + x1) / 2, (y0 + y1) / 2, 1])
    reach = np.linalg.norm(transforms[..., :2, :2] * [(x1 - x0) / 2, (y1 - y0) / 2], axis=-1)
    return np.concatenate([centres - reach, centres + reach], axis=-1)


def turns_of(transforms: Array) -> Array:
    """In radians, either way."""
    t = transforms
    return np.asarray(abs(np.arctan2(t[..., 1, 0] - t[..., 0, 1], t[..., 0, 0] + t[..., 1, 1])))


def same_place(a: Box, b: Box) -> bool:
    """Whether the boxes share more than half of the smaller one."""
    if a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]:
        return False
    shared = (min(a[2], b[2]) - max(a[0], b[0])) * (min(a[3], b[3]) - max(a[1], b[1]))
    return 2 * shared > min((a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1]))


def overlap_of(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared and shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def grown(boxes: Array, share: float) -> Array:
    """By a share of their sides, on each side."""
    return np.asarray(boxes + np.tile(boxes[:, 2:] - boxes[:, :2], 2) * share * np.array([-1, -1, 1, 1]))
