"""From keypoints and pixels to the log odds of a match. docs/reference/confidence.md has the method and the fit.

A hit must pass three tests, and is as sure as the least sure of them: there is enough evidence, no part has been
replaced by something else, and what agrees is more than an overlay.
"""

from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array

from ..geometry.confidence import chance_of
from ..vision.edge_fields import as_units
from .sightings import Sightings

_ROUNDS = 2
_COMMON = 0.8  # more beyond ten sure hits: a few may be look-alikes, but so many seldom are
_OFFSET = 1.5  # sets the precision of `match`
_SAME_DETAIL, _SAME_VIEW = 0.85, 0.005
MOST_LENDERS = 100
_FEWEST_LENDERS, _LEAST_CREDIT = 4, 0.03  # what a hit with less credit could lend is lost in the noise
_SURE = 0.4  # log odds. Hits lend their looks only well above this, or look-alikes would vouch for one another.
_SHARED = 0.8  # of what the unlikely hits have in common is taken off every descriptor
_USUAL_LIKENESS, _USUAL_HITS = 0.2, 4  # of accidents, and how many of them that is worth


@dataclass(frozen=True)
class Verdicts:
    odds: Array
    likeness: Array
    """Above that of the accidents."""


def judge(examples: list[Sightings]) -> list[Verdicts]:
    """Hits that are likely lend their looks to the others, and the unlikely ones show what accidents look like."""
    odds = []
    for seen in examples:
        direct = seen.descriptors[1:] @ seen.descriptors[0]
        odds.append(
            np.minimum(0.5 * seen.prior.clip(-6.5, 8) + 5 * direct - 1.5, _wholeness(seen, direct, direct, 0 * direct))
        )
    verdicts: list[Verdicts] = []
    for _ in range(_ROUNDS):
        trusts = [chance_of(own + 1) * seen.is_witness for seen, own in zip(examples, odds, strict=True)]
        support = max((float(trust.sum()) for trust in trusts), default=0.0)  # examples share their hits
        verdicts = [_round(*each, support) for each in zip(examples, odds, trusts, strict=True)]
        odds = [verdict.odds for verdict in verdicts]
    return verdicts


def _others(seen: Sightings, trust: Array, support: float) -> Array:
    """For each hit, the log of the number of other sure ones.

    The example's own picture does not show that any other has the object, so it counts only beside a further one.
    """
    itself = trust.max(where=(seen.agreement.detail > _SAME_DETAIL) & (seen.parallax < _SAME_VIEW), initial=0)
    further = np.maximum(support - trust - itself, 0)
    return np.asarray(np.log1p(further + itself * np.minimum(further, 1)))


def _round(seen: Sightings, odds: Array, trust: Array, support: float) -> Verdicts:
    doubt = (chance_of(-odds - 2) * (seen.is_witness & seen.is_first)).astype(np.float32)
    shared = np.float32(_SHARED) * (doubt @ seen.descriptors[1:]) / (doubt.sum() + np.float32(6))
    vectors = as_units(seen.descriptors - shared)
    credit = chance_of(odds - _SURE) * seen.is_witness
    lenders = np.argsort(-credit, kind="stable")[:MOST_LENDERS]
    lenders = lenders[: _FEWEST_LENDERS + np.count_nonzero(credit > _LEAST_CREDIT)]
    direct, lent = vectors[1:] @ vectors[0], vectors[1:] @ vectors[1 + lenders].T * credit[lenders]
    lent[lenders, np.arange(len(lenders))] = 0
    likeness = np.sort(np.column_stack([lent, direct, direct]), axis=1)[:, -2:].mean(axis=1)
    usual = (doubt @ likeness - doubt * likeness + _USUAL_HITS * _USUAL_LIKENESS) / (doubt.sum() - doubt + _USUAL_HITS)
    keypoints = 0.45 * seen.prior.clip(-6.5, 8) + 0.7 * seen.prior.clip(0, 8)
    others = _others(seen, trust, support)
    company = 1.25 * others + _COMMON * np.maximum(others - 2.4, 0) - np.log(np.cumsum(seen.is_witness) + 2)
    # Where the sure hits agree closely, one that agrees far less is of something else.
    agreement = seen.agreement.edges + seen.agreement.detail
    company -= 8 * np.maximum(credit @ agreement / (credit.sum() + 0.5) - agreement - 0.4, 0)
    # Another thing of the same make has the object's tones, but not its detail. Only many sure hits excuse that.
    _, detail, alike, replaced, _ = seen.agreement
    company -= 12 * np.maximum(alike + replaced - 2 * detail - 0.1, 0) * np.maximum(1 - others / 3, 0)
    evidence = keypoints + 7 * likeness - 8.8 * usual + company - 0.5 * seen.turn - _OFFSET
    return Verdicts(np.minimum(evidence, _wholeness(seen, direct, likeness, others)), likeness - usual)


def _wholeness(seen: Sightings, direct: Array, likeness: Array, others: Array) -> Array:
    """`direct` is the likeness to the example alone, and `others` the log of the number of sure hits."""
    edges, detail, alike, replaced, visible = seen.agreement
    # Lettering, and anything else in two tones, has no shading that could excuse a difference.
    excuse = 8.3 * np.clip(seen.shading, -3, -1.2) - 24 * alike + 33.3
    # A variant of the object differs from the example, but is very like other variants that are sure.
    vouched = 32 * np.maximum(likeness - 0.5, 0) * np.minimum((likeness - direct) / 0.1, 1)
    vouched += 5 * np.maximum(likeness - 0.55, 0) * others
    unchanged = 14 * detail + 4 * edges + 2 * seen.coverage - 16 * replaced + excuse + vouched

    # From 0 where the view is the same to 1 where it is another. Only then may much of the object look different.
    moved = ((np.log(seen.parallax + 0.002) + 5.1) / 0.9).clip(0, 1)
    overall = (direct + moved * (likeness - direct)).clip(0) / np.sqrt(visible.clip(0.4))
    # In the same view, pairs all over an object that otherwise differs are those of something laid over it.
    allowance = moved * (8 + 20 * (1 - visible)) - (1 - moved) * 12 * seen.coverage
    no_overlay = 14 * overall + 12 * (edges + detail) + allowance - 17
    return np.asarray(np.minimum(unchanged, no_overlay))
