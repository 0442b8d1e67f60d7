"""Whether a hit says what the example says. No letter is read: each line is compared with the pixels in its place.

A word is a small part of a sign, so a sign that differs only in its word agrees well as a whole.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gridsearch_core.plugin import Array, Collection, Crop, Example

from ..geometry.fits import boxes_under
from ..vision.lettering import COLUMN, GROUND, LETTERS, Line, lines_of
from .alignment import lie_inside
from .elastic import ASIDE, SPAN, UP, follow
from .warping import warped


class _Guess(NamedTuple):
    """At how a hit differs from the line as a whole. Blurs and the drop are in pixels of the strip."""

    our_blur: float = 0.6
    their_blur: float = 0.6
    zoom: float = 1.0
    drop: float = 0.0
    cost: float = 0.0
    """The correlation that it must gain to be believed."""


class _Fit(NamedTuple):
    merit: Array
    """By hit."""
    correlation: Array
    """By hit and window."""
    ours: Array
    theirs: Array
    places: Array


_GUESSES = [_Guess(), _Guess(our_blur=1.4, cost=0.016), _Guess(our_blur=2.4, cost=0.036)]
_GUESSES += [_Guess(their_blur=1.4, cost=0.016), _Guess(zoom=0.8, cost=0.03), _Guess(zoom=1.22, cost=0.03)]
_GUESSES += [_Guess(drop=7, cost=0.06), _Guess(drop=-7, cost=0.06)]
_ALONG = 0.7  # the weight of edges along the line, which any two words share
_AGREEING, _EXACT = 0.6, 0.83  # a window disagrees below the first, or the second if the line's best has no flaw
_FOR_FLAWS, _SOFTNESS = 5, 0.15
_TOLERATED, _STEEPNESS = 0.17, 40  # the share of other letters that gives even odds, and their slope
_NEGLIGIBLE = _TOLERATED / 2  # such a share costs a hit nothing, and needs no further guess
_WORD = 14  # windows, or about five letters: another letter counts no less in a longer line
_MINOR = 0.55  # a line with more of the edges is the object itself, which has been judged with its variants in mind
_BATCH = 128  # hits, which bounds the memory


def odds_of_wording(
    example: Example, collection: Collection, pictures: Array, transforms: Array, sizes: Array
) -> Array:
    """For each hit, the log odds that no line of the example has other letters there. `sizes` are by hit."""
    assert example.pixels is not None
    shares, (x0, y0, x1, y1) = np.zeros(len(pictures)), example.outline
    height, width = example.pixels.shape[:2]
    to_example = np.array([[(x1 - x0) / width, 0, x0], [0, (y1 - y0) / height, y0], [0, 0, 1]])
    lines = lines_of(cv2.cvtColor(example.pixels, cv2.COLOR_RGB2GRAY))
    for line in (line for line in lines if line.share < _MINOR):
        rows, length = line.strip.shape
        for own in (slice(first, first + _BATCH) for first in range(0, len(pictures), _BATCH)):
            to_picture = transforms[own] @ to_example @ line.to_pixels
            boxes = boxes_under(to_picture, (-ASIDE, -2 * UP, length + ASIDE, rows + 2 * UP))
            crops = collection.crops(pictures[own].tolist(), boxes, length + 2 * ASIDE, grey=True)
            share = _share_reworded(line, [crop for crop in crops if crop], to_picture, sizes[own])
            shares[own] = np.maximum(shares[own], share)
    return np.where(shares > _NEGLIGIBLE, _STEEPNESS * (_TOLERATED - shares), np.inf)


def _share_reworded(line: Line, crops: Sequence[Crop], to_picture: Array, sizes: Array) -> Array:
    """For each hit, the share of the line in whose place it has other letters, of the same ink on the same ground."""
    rows, shares = len(line.strip), np.zeros(len(crops))
    energy = np.square(_edges(_blurred(line.strip[None], _Guess().our_blur))).sum(axis=(0, 1, 2))
    energy = sliding_window_view(energy, SPAN * COLUMN)[::COLUMN].sum(axis=1)
    weights = np.minimum(energy / energy.mean(), 1)
    centres = np.column_stack([(np.arange(len(weights)) + SPAN / 2) * COLUMN, np.full(len(weights), rows / 2)])
    seen = weights * lie_inside(centres, to_picture, sizes)
    left, best = np.arange(len(crops)), np.full(len(crops), -np.inf)
    for guess in _GUESSES:
        fit = _fit(line, weights, [crops[n] for n in left.tolist()], to_picture[left], guess)
        other = seen[left] * _disagreement(fit.correlation, weights) / min(weights.sum(), _WORD)
        is_better = fit.merit > best[left]
        best[left[is_better]], shares[left[is_better]] = fit.merit[is_better], 0
        if len(unsure := np.flatnonzero(is_better & (other.sum(axis=1) > _NEGLIGIBLE))):
            ours = _looks(fit.ours, np.zeros_like(fit.places[:1]), rows)
            theirs = _looks(fit.theirs[unsure], fit.places[unsure], rows)
            is_written = _is_written(ours, theirs, seen[left[unsure]] * np.maximum(fit.correlation[unsure], 0.05) ** 4)
            shares[left[unsure]] = np.vecdot(other[unsure], is_written)
        if not len(left := left[shares[left] > _NEGLIGIBLE]):
            break
    return shares


def _disagreement(correlation: Array, weights: Array) -> Array:
    """Where some letters agree exactly, the typeface and the view are the same, and excuse no difference in others."""
    flaw = 1 - correlation[:, weights > 0.5].max(axis=1, keepdims=True)
    level = np.maximum(_EXACT - _FOR_FLAWS * flaw, _AGREEING)
    return np.asarray(np.clip((level - correlation) / _SOFTNESS + 0.5, 0, 1))


def _is_written(ours: Array, theirs: Array, trust: Array) -> Array:
    """From 0 to 1: whether a window looks like the line's lettering, and not like something that hides it.

    The windows that are trusted show how the line looks in the hit's light.
    """
    trust = (trust + 1e-12) / (trust + 1e-12).sum(axis=1, keepdims=True)
    (_, our_contrast, our_edges, our_litter), (ground, contrast, edges, litter) = ours, theirs

    def usual(values: Array) -> Array:
        return np.asarray(np.vecdot(trust, values)[:, None])

    gain = usual(contrast) / usual(our_contrast)
    strays = (
        (ground - usual(ground)) / usual(contrast) / 0.5,
        np.log(contrast / gain / our_contrast) / 0.35,
        np.minimum(np.log(edges / gain / our_edges), 0) / 0.6,
        np.maximum(litter / gain - our_litter, 0) / usual(our_edges) / 0.28,
    )
    return np.asarray(np.exp(-np.square(strays).sum(axis=0) / 2))


def _fit(line: Line, weights: Array, crops: Sequence[Crop], to_picture: Array, guess: _Guess) -> _Fit:
    rows, length = line.strip.shape
    size, zoom = (length + 2 * ASIDE, rows + 2 * UP), guess.zoom
    to_strip = [
        [zoom, 0, (length - zoom * size[0]) / 2],
        [0, zoom, (rows - zoom * size[1]) / 2 + guess.drop],
        [0, 0, 1],
    ]
    ours = _blurred(line.strip[None], guess.our_blur)
    theirs = _blurred(warped(crops, to_picture[:, :2] @ to_strip, size), guess.their_blur)
    reach = min(6 + length // 10, ASIDE - 1)
    merit, correlation, places = follow(_edges(ours)[0], _edges(theirs), weights / weights.mean(), reach)
    return _Fit(merit / len(weights) - guess.cost, correlation, ours, theirs, places)


def _blurred(patches: Array, sigma: float) -> Array:
    """All in one call, with rows between them that keep them apart."""
    reach = math.ceil(2.5 * sigma)
    apart = patches[:, np.arange(-reach, patches.shape[1] + reach).clip(0, patches.shape[1] - 1)].astype(np.float32)
    blurred = cv2.GaussianBlur(np.concatenate(apart), (2 * reach + 1,) * 2, sigma, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(blurred.reshape(apart.shape)[:, reach:-reach])


def _edges(patches: Array) -> Array:
    """(patches, 2, height, width): across the line and along it, without the outer rows."""
    edges = np.zeros((len(patches), 2, patches.shape[1] - 4, patches.shape[2]), np.float32)
    np.subtract(patches[:, 2:-2, 2:], patches[:, 2:-2, :-2], out=edges[:, 0, :, 1:-1])
    np.multiply(patches[:, 3:-1] - patches[:, 1:-3], _ALONG, out=edges[:, 1])
    return edges


def _looks(patches: Array, places: Array, rows: int) -> Array:
    """(4, hits, windows): the tone of the ground, the contrast, and the edges among the letters and on the ground."""
    every = sliding_window_view(patches, (rows, SPAN * COLUMN), axis=(1, 2))
    starts = COLUMN * np.arange(places.shape[1]) + places[..., 0]
    windows = every[np.arange(len(patches))[:, None], places[..., 1], starts]
    across = abs(np.diff(windows)).mean(axis=3)
    ground, contrast = windows[:, :, GROUND].mean(axis=(2, 3)), windows[:, :, LETTERS].std(axis=(2, 3))
    return np.array([ground, contrast + 1, across[..., LETTERS].mean(axis=2) + 0.2, across[..., GROUND].mean(axis=2)])
