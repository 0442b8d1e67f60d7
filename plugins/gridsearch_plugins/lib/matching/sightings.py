"""All that is measured in the pixels of an example's hits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gridsearch_core.plugin import Array, Candidate, Crop, Example

from ..geometry.confidence import TAIL, odds_of
from ..geometry.fits import turns_of
from ..vision.edge_fields import descriptor_centres, descriptors_of
from .agreement import Agreement, agreement_of, layout_of, shading_of
from .alignment import Frame, align, lie_inside
from .copies import are_originals, marks_of

_COARSE_SIDE, _COARSE_REACH, _REACH = 32, 3, 2
_AT_ONCE = 256  # hits, which bounds the memory
_BY_HIT = "prior", "coverage", "parallax", "turn", "marks", "is_witness", "is_first"


@dataclass(frozen=True)
class Sightings:
    """What was seen of one example's hits, best first."""

    prior: Array
    """The log odds of the confidence that each came with, less what pairs on plain bars added to it."""
    descriptors: Array
    """(1 + hits, length): the example's, and then those of the hits."""
    agreement: Agreement
    shading: float
    coverage: Array
    parallax: Array
    turn: Array
    """In radians, either way."""
    marks: Array
    """(hits, 6): each one's box, and the size of its picture."""
    is_witness: Array
    """Whether a hit is evidence about the others. A second copy of a picture is not."""
    is_first: Array
    """In its picture."""

    def followed_by(self, more: "Sightings") -> "Sightings":
        """`more` are of the same example."""
        joined: dict[str, Any] = {name: np.concatenate([getattr(self, name), getattr(more, name)]) for name in _BY_HIT}
        return replace(
            self,
            descriptors=np.concatenate([self.descriptors, more.descriptors[1:]]),
            agreement=Agreement(*np.hstack([self.agreement, more.agreement])),
            **joined,
        )

    def in_order(self, order: Array) -> "Sightings":
        moved: dict[str, Any] = {name: getattr(self, name)[order] for name in _BY_HIT}
        agreement = Agreement(*(part[order] for part in self.agreement))
        return replace(self, descriptors=self.descriptors[np.append(0, 1 + order)], agreement=agreement, **moved)


def nothing_seen(frame: Frame) -> Sightings:
    none, agreement = np.zeros(0), Agreement(*np.zeros((len(Agreement._fields), 0)))
    return Sightings(
        none, descriptors_of(frame.edges), agreement, 0, none, none, none, np.zeros((0, 6)), none > 0, none > 0
    )


def sight(
    example: Example, frame: Frame, hits: Sequence[Candidate], crops: Sequence[Crop], sizes: Array, may_witness: Array
) -> tuple[Array, Sightings]:
    """The corrected transforms, and what is seen under them."""
    coarse, pictures = frame.coarser(_COARSE_SIDE), np.array([hit.picture for hit in hits])
    transforms, descriptors, agreements = np.array([hit.transform for hit in hits]), [descriptors_of(frame.edges)], []
    for run in (slice(start, start + _AT_ONCE) for start in range(0, len(hits), _AT_ONCE)):
        rough = align(coarse, crops[run], transforms[run], sizes[pictures[run]], _COARSE_REACH).transforms
        aligned = align(frame, crops[run], rough, sizes[pictures[run]], _REACH)
        transforms[run] = aligned.transforms
        visible = lie_inside(descriptor_centres(*frame.size), rough @ frame.to_example, sizes[pictures[run]])
        descriptors.append(descriptors_of(aligned.edges, visible))
        agreements.append(agreement_of(frame, aligned))
    confidence = np.array([hit.confidence for hit in hits]).clip(1e-9, 1 - 1e-9)
    is_first, marks = np.zeros(len(hits), bool), marks_of(hits, sizes)
    is_first[np.unique(pictures, return_index=True)[1]] = True
    return transforms, Sightings(
        odds_of(confidence) + TAIL * np.log(_off_bars(example, frame, hits)),
        np.concatenate(descriptors),
        Agreement(*np.concatenate(agreements, axis=1)),
        shading_of(frame.grey),
        *layout_of(example, hits),
        turns_of(transforms),
        marks,
        may_witness & are_originals(marks),
        is_first,
    )


def _off_bars(example: Example, frame: Frame, hits: Sequence[Candidate]) -> Array:
    """The share of each hit's pairs that do not lie on the example's bars, or along their edges."""
    shares = np.ones(len(hits))
    if example.pixels is None or frame.grey.shape == example.pixels.shape[:2]:
        return shares
    low, high = (frame.to_example @ [[0, frame.size[0]], [0, frame.size[1]], [1, 1]])[:2].T
    is_cut = np.array(frame.grey.shape[::-1]) < example.pixels.shape[1::-1]
    for slot, hit in enumerate(hits):
        if hit.pairs is not None:
            xy = hit.pairs[:, :2]
            within = ((xy >= example.outline[:2]) & (xy <= example.outline[2:])).all(axis=1)
            shares[slot] -= np.count_nonzero(within & (((xy < low) | (xy > high)) & is_cut).any(axis=1)) / (len(xy) + 1)
    return shares
