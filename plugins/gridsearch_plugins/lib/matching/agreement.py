"""How much of an object agrees with a hit, and in what way the rest does not."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gridsearch_core.plugin import Array, Candidate, Example, starts_of

from .alignment import Aligned, Frame
from .windows import CELL, CROSS, DARKEST, LIGHTEST, MEAN, OWN, window_sums

_CENTRED = 1.5  # a window's weight falls as exp(-this r²), with r = 1 at the box's edge, where backgrounds show
_RIM = 0.2  # of each side
_PLACES = 6  # each way, for the spread of pairs


class Agreement(NamedTuple):
    """Each is by hit. Shares are of the windows that lie in the hit's picture, weighted by their corners."""

    edges: Array
    """The mean correlation of edges' directions."""
    detail: Array
    """The same of gradients, with both directions made equally strong, so that lines and bars count for little."""
    alike: Array
    """The share with the brightness and the amount of detail that the agreeing windows lead one to expect."""
    replaced: Array
    """The share that disagrees although it has the object's own tones. Whatever hides an object seldom has."""
    visible: Array
    """The share of all windows that lie in the hit's picture."""


def agreement_of(frame: Frame, aligned: Aligned) -> Agreement:
    sums = window_sums(frame.edges[0], aligned.edges, aligned.patches, np.rint(aligned.shifts).astype(np.int64))
    energy = np.trace(frame.tensors, axis1=1, axis2=2)
    floor = 0.05 * energy + 0.01 * energy.mean() + 1e-3
    whitening = np.linalg.inv(frame.tensors + floor[:, None, None] * np.eye(2)).reshape(-1, 4).astype(np.float32)
    cross, ours, theirs = (
        np.vecdot(part, whitening) for part in (sums[..., CROSS], frame.sums[:, OWN], sums[..., OWN])
    )
    detail = abs(cross) / np.sqrt(np.maximum(ours * theirs, 0) + 1e-6)

    corners = np.sqrt(np.maximum(np.linalg.eigvalsh(frame.tensors)[:, 0], 0))
    even = np.minimum(corners / (corners.mean() + 1e-9), 1) * aligned.visible + 1e-9
    weight = even * np.exp(-_CENTRED * ((frame.centres @ frame.to_unit.T)[:, :2] ** 2).sum(axis=1))
    weight /= weight.sum(axis=1, keepdims=True)
    best = even * np.square(np.square(np.square(detail))) + 1e-30
    best /= best.sum(axis=1, keepdims=True)

    def usual(values: Array) -> Array:
        """In the windows that agree best, which tell how the light has changed."""
        return np.asarray(np.vecdot(best, values)[:, None])

    sign = np.where(usual(cross) < 0, -1, 1)
    our_edges, their_edges = np.sqrt(energy), np.sqrt(sums[..., OWN.start] + sums[..., OWN.stop - 1])
    their_usual = usual(their_edges)
    gain, contrast = their_usual / (usual(our_edges) + 1e-6), their_usual * 3 / (2 * CELL) + 1
    our_mean, their_mean = frame.sums[:, MEAN], sign * sums[..., MEAN]
    off = (their_mean - usual(their_mean) - gain * (our_mean - usual(our_mean))) / contrast
    alike = _bell(np.log((their_edges + 1) / (gain * our_edges + 1)), 0.4) * _bell(off, 0.35)

    our_low, our_high = frame.sums[:, DARKEST], frame.sums[:, LIGHTEST]
    ends = sign * sums[..., DARKEST], sign * sums[..., LIGHTEST]
    low, high = np.minimum(*ends), np.maximum(*ends)
    span = usual(high - low) + 1
    darkest, our_darkest, stretch = usual(low), usual(our_low), span / (usual(our_high - our_low) + 1)
    tones = [darkest + stretch * (own - our_darkest) for own in (our_low, our_high)]
    strays = [np.minimum(abs(tone - tones[0]), abs(tone - tones[1])) / span for tone in (low, high)]
    replaced = np.clip((0.8 * usual(detail) - detail) / 0.3, 0, 1) * _bell(
        np.sqrt(strays[0] ** 2 + strays[1] ** 2), 0.2
    )
    means = (np.vecdot(values, weight) for values in (aligned.correlation, detail, alike, replaced))
    return Agreement._make([*means, aligned.visible.mean(axis=1)])


def _bell(values: Array, width: float) -> Array:
    return np.asarray(np.exp(-((values / width) ** 2) / 2))


def shading_of(grey: Array) -> float:
    """About -1.5 for a photograph, and -3 for lettering, even if its box has some background round the rim."""
    top, left = (int(_RIM * side) for side in grey.shape)
    return min(map(_left_by_two_tones, (grey, grey[top : len(grey) - top, left : grey.shape[1] - left])))


def _left_by_two_tones(grey: Array) -> float:
    """The log of the share of variance that the best two tones leave."""
    counts, levels = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(float), np.arange(256)
    counts /= counts.sum()
    levels = levels - counts @ levels
    darker, moment = np.cumsum(counts), np.cumsum(counts * levels)
    explained = (moment**2 / np.maximum(darker * (1 - darker), 1e-9)).max() / max(counts @ levels**2, 1e-9)
    return math.log(1.001 - min(explained, 1))


def layout_of(example: Example, hits: Sequence[Candidate]) -> tuple[Array, Array]:
    """Of each hit's pairs: the share of the example's textured places that have one, and their parallax.

    The parallax is how far they are from a mere zoom and shift, as the median share of the object's size.
    """
    each = [np.zeros((1, 4)) if hit.pairs is None or not len(hit.pairs) else hit.pairs for hit in hits]
    pairs, counts = np.concatenate(each).astype(float), np.array([len(own) for own in each])
    owner, starts, corner = np.repeat(np.arange(len(hits)), counts), starts_of(counts)[:-1], example.outline[:2]
    extent, narrow = np.subtract(example.outline[2:], corner), owner.astype(np.min_scalar_type(len(hits)))

    def places(xy: Array) -> Array:
        return np.asarray(((xy - corner) / extent * _PLACES).clip(0, _PLACES - 1).astype(int) @ [1, _PLACES])

    def medians(values: Array) -> Array:
        order = np.argsort(values)
        return np.asarray(values[order[np.argsort(narrow[order], kind="stable")[starts + counts // 2]]])

    paired = np.zeros((len(hits), _PLACES**2), bool)
    paired[owner, places(pairs[:, :2])] = True
    textured = np.bincount(places(np.concatenate([found.points.xy for found in example.features.values()])))
    here, there = pairs[:, 0] + 1j * pairs[:, 1], pairs[:, 2] + 1j * pairs[:, 3]
    # Each pair is measured against the one half way round its hit's list.
    other = starts[owner] + (np.arange(len(owner)) - starts[owner] + counts[owner] // 2) % counts[owner]
    zoom = medians(abs(there - there[other]) / (abs(here - here[other]) + 1e-6)) + 1e-6
    shift = there / zoom[owner] - here
    parallax = medians(abs(shift - (medians(shift.real) + 1j * medians(shift.imag))[owner]))
    return paired.sum(axis=1) / max(1, np.count_nonzero(textured)), parallax / math.sqrt(extent.prod())
