"""One picture laid exactly over another, and where the two then differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import cv2
import numpy as np
from PIL import Image

from ..base.arrays import Array
from ..base.boxes import transformed
from ..base.results import Box, Transform
from ..input.pictures import Picture

_TRACKS = 1500
_FEWEST_TRACKS = 12
_SAMPLES = 30_000
_TONE_KNOTS = np.linspace(0, 1, 9, dtype=np.float32)[:-1]
_BLURS = (0.6, 0.9, 1.3, 1.8, 2.6)
# A difference counts once it exceeds the sum of a few grey levels, some multiples of the usual difference, and what a
# misplacement by a share of a pixel would make of the edge there.
_FLOOR, _NOISES, _SLIP = 5.0, 4.0, 0.6
# Compression keeps colour far more coarsely than brightness.
_COLOUR_BLUR = 2.5
_LEAST_CHANGE = 8
_HEAT = np.array([255, 40, 90], np.float32)


@dataclass(frozen=True, eq=False)
class Overlay:
    """Three pictures of one size, which show the same part of `b`. Coordinates are `b`'s full-size pixels."""

    base: Image.Image = field(repr=False)
    warped: Image.Image = field(repr=False)
    """The object in `a`, in the shape and the tones that it has in `b`. It is transparent where `a` does not reach."""
    differences: Image.Image = field(repr=False)
    """`b` in dim grey, and red where the two differ."""
    box: Box
    """The part of `b` that they show."""
    transform: Transform
    """From `a` to `b`, refined on the pixels."""
    changes: list[Box]
    """The places that differ, the most striking first."""


def overlay_of(a: Picture, b: Picture, transform: Transform, pairs: Array) -> Overlay:
    """`transform` and `pairs` lead from `a` to `b`, in full-size pixels."""
    from_a, from_b = _to_indices(a), _to_indices(b)
    matrix = from_b @ np.array(transform) @ np.linalg.inv(from_a)
    # A warp that shrinks would alias, so the finer picture is averaged down first.
    zoom = _zoom(matrix, a)
    shrunk = _shrunk(np.dstack([a.pixels, _object_mask(a)]), zoom)
    from_a = _scaling(np.divide(shrunk.shape[1::-1], a.pixels.shape[1::-1])) @ from_a
    starts = [from_b @ np.array(transform) @ np.linalg.inv(from_a)]
    if (fitted := _fitted(transformed(pairs[:, :2], from_a), transformed(pairs[:, 2:], from_b), 3)) is not None:
        starts.append(fitted)

    # They are compared at the resolution of the coarser one, where the other has no detail to add.
    target = _shrunk(b.pixels, 1 / zoom)
    coarsen = _scaling(np.divide(target.shape[1::-1], b.pixels.shape[1::-1]))
    coarse = _aligned(shrunk, target, [coarsen @ start for start in starts])
    excess = _excess(*_warped(shrunk, coarse, target), target)

    matrix = np.linalg.inv(coarsen) @ coarse
    warped, covered = _warped(shrunk, matrix, b.pixels)
    toned = _toned(warped, b.pixels, covered).round().astype(np.uint8)
    heat = np.clip(cv2.resize(excess, b.pixels.shape[1::-1]) - 0.7, 0, 1)[..., None]
    grey = _grey(b.pixels)[..., None] * np.where(covered, 0.5, 0.15)[..., None].astype(np.float32)
    refined = np.linalg.inv(from_b) @ matrix @ from_a
    to_full = np.linalg.inv(coarsen @ from_b)
    height, width = target.shape[:2]
    return Overlay(
        Image.fromarray(b.pixels),
        Image.fromarray(np.dstack([toned, covered.astype(np.uint8) * 255])),
        Image.fromarray((grey + heat * (_HEAT - grey)).astype(np.uint8)),
        _box(to_full, (0, 0, width, height), b.size),
        tuple(map(tuple, (refined / refined[2, 2]).tolist())),
        [_box(to_full, place, b.size) for place in _changes(excess)],
    )


def _scaling(factors: Array) -> Array:
    """For OpenCV's coordinates, in which a pixel's centre is at its indices."""
    x, y = factors
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _to_indices(picture: Picture) -> Array:
    (x, y), scale = picture.origin, picture.scale
    return np.array([[scale, 0, -x * scale - 0.5], [0, scale, -y * scale - 0.5], [0, 0, 1]])


def _box(matrix: Array, place: Sequence[int], size: tuple[int, int]) -> Box:
    x, y, width, height = place
    corners = transformed(np.array([(x, y), (x + width, y + height)]) - 0.5, matrix)
    x0, y0, x1, y1 = np.clip(corners, 0, size).ravel().round(1).tolist()
    return x0, y0, x1, y1


def _zoom(matrix: Array, picture: Picture) -> float:
    """At the object's centre."""
    steps = transformed(np.reshape(picture.box, (2, 2)).mean(0) + np.array([(0, 0), (1, 0), (0, 1)]), matrix)
    return max(math.sqrt(abs(np.linalg.det(steps[1:] - steps[0]))), 1e-3)


def _shrunk(pixels: Array, factor: float) -> Array:
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    return pixels if factor > 0.9 else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _object_mask(picture: Picture) -> Array:
    x0, y0, x1, y1 = map(round, picture.box)
    mask = np.zeros(picture.pixels.shape[:2], np.uint8)
    mask[y0:y1, x0:x1] = 255
    return mask if picture.mask is None else mask * picture.mask


def _warped(rgba: Array, matrix: Array, onto: Array) -> tuple[Array, Array]:
    """The colours, and where they are the object's."""
    size = onto.shape[1::-1]
    colours = cv2.warpPerspective(rgba[..., :3], matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return colours, cv2.warpPerspective(rgba[..., 3], matrix, size) > 250


def _blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values.astype(np.float32, copy=False), (0, 0), sigma)


def _grey(pixels: Array) -> Array:
    return cv2.cvtColor(pixels.astype(np.float32, copy=False), cv2.COLOR_RGB2GRAY)


def _texture(pixels: Array) -> Array:
    """Detail over local contrast, which exposure does not change."""
    grey = _blurred(_grey(pixels), 0.8)
    detail = grey - _blurred(grey, 5)
    return np.asarray(np.clip(128 + 48 * detail / np.sqrt(_blurred(detail**2, 5) + 9), 0, 255), np.uint8)


def _fitted(starts: Array, ends: Array, tolerance: float) -> Array | None:
    return cv2.findHomography(starts, ends, cv2.RANSAC, tolerance)[0] if len(starts) >= _FEWEST_TRACKS else None


def _aligned(rgba: Array, target: Array, starts: list[Array]) -> Array:
    """Tracks corners from the warp to the target, and fits their shifts. A step is kept if the two agree better."""
    wanted = _texture(target)

    def tried(matrix: Array) -> tuple[float, Array, Array, Array]:
        warped, covered = _warped(rgba, matrix, target)
        texture = _texture(warped)
        # The share of the detail that coincides. Its size is taken, because a logo may be light on dark in one only.
        one, other = (each[covered].astype(np.float32) - 128 for each in (texture, wanted))
        agreement = float(one @ other) / math.sqrt(float(one @ one) * float(other @ other) + 1)
        return abs(agreement), matrix, texture if agreement >= 0 else 255 - texture, covered

    best = max(map(tried, starts), key=lambda trial: trial[0])
    for levels, tolerance in ((3, 2.0), (1, 1.0), (0, 0.5)):
        _, matrix, texture, covered = best
        inner = cv2.erode(covered.astype(np.uint8), np.ones((7, 7), np.uint8))
        corners = cv2.goodFeaturesToTrack(
            texture, _TRACKS, 0.05, max(3, math.sqrt(inner.sum() / _TRACKS) / 2), mask=inner
        )
        if corners is None:
            break
        ends, found, _ = cv2.calcOpticalFlowPyrLK(texture, wanted, corners, corners.copy(), maxLevel=levels)
        if (step := _fitted(corners[found > 0], ends[found > 0], tolerance)) is not None:
            best = max(best, tried(step @ matrix), key=lambda trial: trial[0])
    return best[1]


def _toned(source: Array, target: Array, covered: Array) -> Array:
    """`source` in the tones of `target`: a mix of the channels, a curve for each, and light that varies slowly.

    The fit starts stiff and discounts what it does not explain, so that it cannot bend to a retouch.
    """
    if not (places := np.flatnonzero(covered)).size:
        return source.astype(np.float32)
    height, width = covered.shape

    def terms(colours: Array, at: Array) -> Array:
        rgb = colours.reshape(-1, 3)[at].astype(np.float32) / 255
        y, x = (at // width / height - 0.5).astype(np.float32), (at % width / width - 0.5).astype(np.float32)
        ramps = np.maximum(rgb[:, None] - _TONE_KNOTS[:, None], 0).reshape(len(at), -1)
        light = np.column_stack([x, y, x * x, x * y, y * y]) * rgb.mean(1, keepdims=True)
        return np.column_stack([np.ones_like(x), ramps, light])

    sample = np.random.default_rng(0).choice(places, min(len(places), _SAMPLES), replace=False)
    known = terms(_blurred(source, 1.5), sample).astype(float)
    wanted, weights = _blurred(target, 1.5).reshape(-1, 3)[sample], np.ones(len(sample))
    # The first four terms are the mix. The rest are held towards zero.
    for stiffness in (1, 1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-5):
        ridge = np.diag(np.where(np.arange(known.shape[1]) < 4, 1e-6, stiffness)) * weights.sum()
        weighted = known.T * weights
        factors = np.linalg.solve(weighted @ known + ridge, weighted @ wanted)
        errors = np.abs(np.clip(known @ factors, 0, 255) - wanted).max(1)
        weights = 1 / (1 + (errors / (3 * np.median(errors) + 2)) ** 2)
    bands = np.array_split(np.arange(covered.size), covered.size // 100_000 + 1)
    toned = np.vstack([terms(source, band) @ factors.astype(np.float32) for band in bands])
    return np.asarray(np.clip(toned, 0, 255).reshape(source.shape))


def _excess(warped: Array, covered: Array, target: Array) -> Array:
    """For each pixel, the difference over the most that copying explains. Above 1, it is a change."""
    inner = cv2.erode(covered.astype(np.uint8), np.ones((7, 7), np.uint8), borderValue=0) > 0
    if not inner.any():
        return np.zeros(covered.shape, np.float32)

    def misfit(one: Array, other: Array) -> float:
        return float(cv2.mean(cv2.absdiff(one, other), inner.view(np.uint8))[0])

    def unexplained(pair: tuple[Array, Array]) -> float:
        return float(np.abs(pair[0] - pair[1])[inner].mean() / (pair[1][inner].std() + 1))

    # Colour or highlights that one picture has lost cannot be put back, but they can be taken from the other.
    ways = ((warped, target), (target, warped))
    one, other = min(((_toned(start, end, inner), end.astype(np.float32)) for start, end in ways), key=unexplained)
    # Likewise sharpness.
    greys = _grey(one), _grey(other)
    blurs = [(1.0, 1.0), *(pair for blur in _BLURS for pair in permutations((math.hypot(1, blur), 1.0)))]
    sigmas = min(blurs, key=lambda pair: misfit(*map(_blurred, greys, pair)))

    excess = np.zeros(covered.shape, np.float32)
    for first, second, more in ((*greys, 0), (one - greys[0][..., None], other - greys[1][..., None], _COLOUR_BLUR)):
        first, second = (
            np.atleast_3d(_blurred(each, math.hypot(sigma, more)))
            for each, sigma in zip((first, second), sigmas, strict=True)
        )
        difference = np.linalg.norm(first - second, axis=2)
        # Only an edge that both pictures have excuses a difference.
        edge = np.minimum(_steepness(first), _steepness(second))
        allowed = _FLOOR + _NOISES * np.median(difference[inner]) + (_SLIP + more) * edge
        excess = np.maximum(excess, difference / allowed)
    return np.asarray(excess * inner, np.float32)


def _steepness(values: Array) -> Array:
    """The most grey levels a pixel, at or beside each pixel."""
    slopes = np.dstack([cv2.Sobel(values, -1, x, 1 - x, scale=1 / 8) for x in (0, 1)])
    return cv2.dilate(np.linalg.norm(slopes, axis=2), np.ones((3, 3), np.uint8))


def _changes(excess: Array) -> list[list[int]]:
    """Each as left, top, width and height. Specks that lie close together are one change."""
    reach = max(5, max(excess.shape) // 100) | 1
    joined = cv2.dilate((excess > 1).astype(np.uint8), np.ones((reach, reach), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    strength = np.bincount(labels.ravel(), np.maximum(excess - 1, 0).ravel(), count)
    order = np.argsort(-strength)
    return list(stats[order[strength[order] >= _LEAST_CHANGE], :4].tolist())
