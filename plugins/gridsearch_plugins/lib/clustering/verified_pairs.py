"""Labelled pairs without a user: features that match between two pictures and agree on one transform."""

import math
from collections.abc import Iterable

import numpy as np

from gridsearch_core.plugin import Array, Features, Pairs, kernel, starts_of

from ..geometry.consensus import Tolerances
from ..geometry.fits import fit_points
from ..simd import popcount
from .projections import cut_at_medians, product

_FEATURES = 500  # of each picture, the first
_BITS = 128
_LEAST_INLIERS = 12
_TOLERANCES = Tolerances(0.02, math.radians(25), 1.6, 20, 0.5)
_MOST_PAIRS = 5000


def verified_pairs(pictures: Iterable[Features], seed: int) -> Pairs | None:
    """The inliers between each picture and its likeliest partner, and as many random pairs that are not the same."""
    found = [picture[np.arange(min(len(picture), _FEATURES))] for picture in pictures]
    if len(found) < 2:
        return None
    random, vectors = np.random.default_rng(seed), np.concatenate([picture.vectors for picture in found])
    model = cut_at_medians(vectors, random.standard_normal((vectors.shape[1], _BITS)))
    codes = np.packbits(product(vectors, model["directions"]) > model["cuts"], axis=1).view(np.uint64)
    starts = starts_of([len(picture) for picture in found])
    partners = _votes(codes[:, 0].copy(), codes[:, 1].copy(), starts).argmax(axis=1).tolist()
    couples = sorted({(min(couple), max(couple)) for couple in enumerate(partners) if couple[0] != couple[1]})
    inliers = np.concatenate([_inliers(found[a], found[b]) + starts[[a, b]] for a, b in couples])
    if not len(inliers):
        return None
    same = random.permutation(inliers)[:_MOST_PAIRS]
    first, second = np.concatenate([same, random.integers(len(vectors), size=same.shape)]).T
    return Pairs(vectors[first], vectors[second], np.arange(len(first)) < len(same))


def _inliers(one: Features, other: Features) -> Array:
    """(n, 2): the numbers of the mutual nearest neighbours that one transform explains, if they are enough."""
    lengths = [np.square(each.vectors, dtype=np.float32).sum(axis=1) for each in (one, other)]
    distances = lengths[0][:, None] + lengths[1] - 2 * product(one.vectors, other.vectors.T)
    nearest = distances.argmin(axis=1)
    ours = np.flatnonzero(distances.argmin(axis=0)[nearest] == np.arange(len(one)))
    ours = ours[np.argsort(distances[ours, nearest[ours]], kind="stable")]
    theirs, (width, height) = other.points[nearest[ours]], (np.ptp(one.points.xy, axis=0) + 1).tolist()
    weights, runs = np.ones(len(ours), np.float32), np.array([0, len(ours)])
    fits = fit_points(one.points, (0, 0, width, height), theirs, ours, weights, runs, _TOLERANCES, 1)
    if fits.inliers[0, 0] < _LEAST_INLIERS:
        return np.zeros((0, 2), np.int64)
    places = np.column_stack([one.points.xy[ours], theirs.xy]).astype(np.float32)
    ours = ours[(places[:, None] == fits.pairs(0, 0)).all(axis=2).any(axis=1)]
    return np.column_stack([ours, nearest[ours]])


@kernel
def _votes(low: Array, high: Array, starts: Array) -> Array:
    """How many features of each picture have their nearest code, outside it, in each other picture."""
    pictures = len(starts) - 1
    votes, least = np.zeros((pictures, pictures), np.int64), np.empty(pictures, np.int64)
    for own in range(pictures):
        for feature in range(starts[own], starts[own + 1]):
            for other in range(pictures):
                lows, highs = low[starts[other] : starts[other + 1]], high[starts[other] : starts[other + 1]]
                nearest = np.int64(_BITS)
                for k in range(len(lows)):
                    differing = np.int64(popcount(low[feature] ^ lows[k]) + popcount(high[feature] ^ highs[k]))
                    nearest = np.minimum(nearest, differing)
                least[other] = nearest
            least[own] = _BITS + 1
            votes[own, least.argmin()] += 1
    return votes
