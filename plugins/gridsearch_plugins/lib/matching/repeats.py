"""A second look in one picture, in which each of its features picks the nearest one of the object.

A search keeps each query feature's few nearest rows in the whole collection. Those seldom include a picture's smaller
and dimmer instances, and on a wall of copies each gets only a few. Here no instance crowds out another.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gridsearch_core.plugin import Array, Box, Candidate, Example, Features, Field, Points

from ..geometry.confidence import confidence_of, evidence_of
from ..geometry.consensus import Tolerances
from ..geometry.fits import boxes_under, fit_points, same_place
from ..geometry.pair_poses import Lacks, pair_support, size_of
from .areas import areas_of
from .pose_support import pose_support

_SOURCES, _PER_SOURCE = 3, 150
_MARGIN = 0.05  # of the object's size
_LARGEST_FEATURE = 0.25  # likewise: larger ones describe mostly its surroundings
# A pair weighs _GAIN times what the cosine of its descriptors has above _UNRELATED, which is about a search's scale.
_GAIN, _UNRELATED = 6.0, 0.35
_TOLERANCES = Tolerances(0.08, math.radians(25), 1.6, 12, 0.5, chance=5.0)
_LEAST_PROOF = 4.0  # hardly any weaker guess survives a look at its pixels
_AT_ONCE = 4096  # features of the picture, which bounds the memory


def repeats_of(hits: Sequence[Candidate], example: Example, field: Field, most: int, area: float) -> list[Candidate]:
    """Up to `most` guesses in the picture of `hits`, which are of one example and best first.

    Its matches lend their features, for instances in one picture share their light, blur and variant. If it has none,
    the example's are used, and a guess must stand out among the accidents of the collection's whole `area`.
    """
    picture, outline, matched = hits[0].picture, example.outline, [hit for hit in hits if hit.match]
    stored, sought, surest = _features(field, picture), example.features[field.features], 1.0
    if matched:
        sought = _lent(matched[:_SOURCES], stored, outline, "scale" not in field.lacks)
        stored = stored[~np.any([stored.points.inside(hit.box) for hit in matched], axis=0)]
        area, surest = float(areas_of(field)[picture]), matched[0].confidence
    if not len(sought) or not len(stored):
        return []
    points, feature, weight = _pairs(sought, stored, outline, Lacks.of(field.lacks))
    starts = np.array([0, len(points)])
    fits = fit_points(sought.points, outline, points, feature, weight, starts, _TOLERANCES, most, field.lacks)
    evidence, proof = evidence_of(fits, outline, field.lacks)
    confidence, guesses = np.minimum(confidence_of(proof[0], area), surest), []
    for n in np.flatnonzero(proof[0] > _LEAST_PROOF).tolist():
        box = tuple(boxes_under(fits.transform[0, n], outline).tolist())
        if not any(same_place(box, hit.box) for hit in matched):
            fit = fits.transform[0, n], hits[0].example, fits.pairs(0, n), bool(fits.swapped[0, n])
            guesses.append(Candidate(picture, float(evidence[0, n]), box, float(confidence[n]), False, *fit))
    return guesses


def _features(field: Field, picture: int) -> Features:
    """All of a picture's, strongest first."""
    assert field.quantizer
    rows = np.arange(field.row_counts[picture])
    rows = np.unique(field.feature_numbers(np.full_like(rows, picture), rows), return_index=True)[1]
    pictures = np.full_like(rows, picture)
    return Features(field.points(pictures, rows), field.quantizer.decode(field.codes(pictures, rows), field.model))


def _lent(sources: Sequence[Candidate], stored: Features, outline: Box, has_scale: bool) -> Features:
    """Those of each source, in the example's frame."""
    size, parts, numbers = size_of(outline), [], []
    around = tuple(np.add(outline, np.array([-1, -1, 1, 1]) * _MARGIN * size).tolist())
    for source in sources:
        assert source.transform is not None
        moved = stored.points.transformed(np.linalg.inv(source.transform).astype(np.float32))
        is_small = moved.scale < (_LARGEST_FEATURE * size if has_scale else np.inf)
        numbers.append(np.flatnonzero(moved.inside(around) & is_small)[:_PER_SOURCE])
        own = moved[numbers[-1]]
        parts.append(replace(own, polarity=own.polarities() ^ source.swapped))
    return Features(Points.concatenate(parts), stored.vectors[np.concatenate(numbers)])


def _pairs(sought: Features, stored: Features, outline: Box, lacks: Lacks | None) -> tuple[Points, Array, Array]:
    """The stored points that are like a sought one, its number and the pair's weight, the most promising first."""
    vectors = np.concatenate([sought.vectors, stored.vectors])
    vectors = (np.unpackbits(vectors, axis=1) if vectors.dtype == np.uint8 else vectors).astype(np.float32)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-9)
    ours, theirs = np.split(vectors, [len(sought)])
    runs = np.split(theirs, range(_AT_ONCE, len(theirs), _AT_ONCE))
    feature = np.concatenate([(run @ ours.T).argmax(axis=1) for run in runs], dtype=np.int32)
    weight = np.float32(_GAIN) * (np.einsum("ij,ij->i", theirs, ours[feature]) - np.float32(_UNRELATED))
    points, feature, weight = stored.points[weight > 0], feature[weight > 0], weight[weight > 0]
    pairs = sought.points, outline, points, feature, np.zeros_like(feature), weight
    support = pair_support(*pairs, lacks) if lacks else pose_support(*pairs)
    order = np.argsort(-weight * np.sqrt(support + 0.1), kind="stable")
    return points[order], feature[order], weight[order]
