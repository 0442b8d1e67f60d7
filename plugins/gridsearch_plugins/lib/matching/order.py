"""The order in which a reranker returns its hits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gridsearch_core.plugin import Array, Box, Candidate

from ..geometry.fits import same_place


def matches_first(hits: Sequence[Candidate]) -> list[Candidate]:
    """Scores must not rise down the list, so those of guesses are brought below 1, and those of matches above."""
    lifted = (replace(hit, score=hit.score / (1 + abs(hit.score)) + 2 * hit.match) for hit in hits)
    return _fits_first(sorted(lifted, key=lambda hit: (not hit.match, -hit.score)))


def _fits_first(hits: list[Candidate]) -> list[Candidate]:
    """A search may show only a picture's first match, so those that have a fit take its best ranks and scores."""
    slots, ordered = defaultdict[int, list[int]](list), list(hits)
    for slot, hit in enumerate(hits):
        if hit.match:
            slots[hit.picture].append(slot)
    for own in slots.values():
        for slot, source in zip(own, sorted(own, key=lambda slot: hits[slot].transform is None), strict=True):
            if slot != source:
                ordered[slot] = replace(hits[source], score=hits[slot].score)
    return ordered


def in_pictures(hits: Sequence[Candidate], sizes: Array) -> list[Candidate]:
    """With each box cut to its picture, as the user sees it. In a very thin one, a patch is less than a pixel wide."""
    boxes = np.array([hit.box for hit in hits], float).reshape(-1, 4)
    own = sizes[[hit.picture for hit in hits]]
    starts = boxes[:, :2].clip(0, own - 1)
    cut = np.hstack([starts, boxes[:, 2:].clip(starts + 1, own)])
    cut[:, :2] = np.where(cut[:, 2:] - starts < 2, np.floor(starts), starts)
    return [
        hit if box == hit.box else replace(hit, box=box)
        for hit, box in zip(hits, map(tuple, cut.tolist()), strict=True)
    ]


def one_to_a_place(hits: Sequence[Candidate], least: float) -> list[Candidate]:
    """Of the hits at one place, the surest stays if its confidence reaches `least`, and otherwise the first."""
    boxes, kept = defaultdict[int, list[Box]](list), []
    for slot in sorted(range(len(hits)), key=lambda slot: -hits[slot].confidence * (hits[slot].confidence >= least)):
        own, box = boxes[hits[slot].picture], hits[slot].box
        if not any(same_place(box, other) for other in own):
            own.append(box)
            kept.append(slot)
    return [hits[slot] for slot in sorted(kept)]


def scores_of(hits: Sequence[Candidate]) -> Array:
    return np.array([hit.score for hit in hits], float)
