"""From keypoints and pixels to the log odds of a match. docs/reference/confidence.md has the method and the fit.

A hit must pass three tests, and is as sure as the least sure of them: there is enough evidence, no part has been
replaced by something else, and what agrees is more than an overlay.
"""

from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array

from ..geometry.confidence import chance_of
from .likenesses import Cosines, Likenesses, best_two
from .sightings import Sightings

_ROUNDS = 3
_OFFSET = 1.5  # sets the precision of `match`
_SAME_DETAIL, _SAME_VIEW = 0.85, 0.005
_COMMON = 1.7, 2.6  # company counts for more from 5 to 12 sure hits: a few may be look-alikes, but so many seldom are
_LENDING = -1.0  # the log odds at which a hit's looks count half
_SHARED = 0.8  # of what the unlikely hits have in common is taken off every descriptor
_USUAL_LIKENESS, _USUAL_HITS = 0.2, 4  # of accidents, and how many of them that is worth
_DISAGREEING = 0.7  # edges and detail together


@dataclass(frozen=True)
class Verdicts:
    odds: Array
    likeness: Array
    """Above that of the accidents."""


def judge(examples: list[Sightings]) -> list[Verdicts]:
    """Hits that are likely lend their looks to the others, and the unlikely ones show what accidents look like."""
    likenesses, odds = list(map(Likenesses, examples)), []
    for seen, direct in zip(examples, (own.plain for own in likenesses), strict=True):
        odds.append(
            np.minimum(0.5 * seen.prior.clip(-6.5, 8) + 5 * direct - 1.5, _wholeness(seen, direct, direct, 0 * direct))
        )
    kinds = [_kind(seen, own.plain) for seen, own in zip(examples, likenesses, strict=True)]
    verdicts: list[Verdicts] = []
    for _ in range(_ROUNDS):
        trusts = [chance_of(own + 1) * seen.is_witness for seen, own in zip(examples, odds, strict=True)]
        support = max((float(trust.sum()) for trust in trusts), default=0.0)  # examples share their hits
        others = (_others(seen, trust, support) for seen, trust in zip(examples, trusts, strict=True))
        verdicts = [_round(*each) for each in zip(examples, likenesses, kinds, odds, others, strict=True)]
        odds = [verdict.odds for verdict in verdicts]
    return verdicts


def _is_itself(seen: Sightings) -> Array:
    """Whether a hit is the very place that the example was taken from."""
    return np.asarray((seen.agreement.detail > _SAME_DETAIL) & (seen.parallax < _SAME_VIEW))


def _others(seen: Sightings, trust: Array, support: float) -> Array:
    """For each hit, the log of the number of other sure ones.

    The example's own picture does not show that any other has the object, so it counts only beside a further one.
    """
    itself = trust.max(where=_is_itself(seen), initial=0)
    further = np.maximum(support - trust - itself, 0)
    return np.asarray(np.log1p(further + itself * np.minimum(further, 1)))


def _round(seen: Sightings, likenesses: Likenesses, kind: float, odds: Array, others: Array) -> Verdicts:
    doubt = chance_of(-odds - 2) * (seen.is_witness & seen.is_first)
    credit = chance_of(odds - _LENDING) * seen.is_witness
    cosines = likenesses.without(_SHARED * doubt / (doubt.sum() + 6))
    likeness = best_two(cosines.mutual * credit[likenesses.witnesses], cosines.direct)
    usual = (doubt @ likeness - doubt * likeness + _USUAL_HITS * _USUAL_LIKENESS) / (doubt.sum() - doubt + _USUAL_HITS)
    keypoints = 0.45 * seen.prior.clip(-6.5, 8) + 0.7 * seen.prior.clip(0, 8)
    evidence = keypoints + 7 * likeness - 8.8 * usual + _company(seen, odds, credit, others) - 0.5 * seen.turn - _OFFSET
    evidence -= 2.3 * _clique(seen, likenesses, cosines, odds) + 25 * kind
    return Verdicts(np.minimum(evidence, _wholeness(seen, cosines.direct, likeness, others)), likeness - usual)


def _company(seen: Sightings, odds: Array, credit: Array, others: Array) -> Array:
    """What the number of sure hits, and how well they agree with the example, add to each hit's evidence."""
    edges, detail, alike, replaced, _ = seen.agreement
    company = 1.25 * others + others.clip(*_COMMON) - _COMMON[0] - np.log(np.cumsum(seen.is_witness) + 2)
    # Company is worth more to a hit that agrees well itself, and less if the sure hits hardly agree.
    agreement, sure = edges + detail, chance_of(odds) * (seen.is_witness & ~_is_itself(seen))
    company += np.minimum(others / 2, 1) * (2.5 * (edges - 0.28) - 9 * max(0.75 - _mean(agreement, sure, 1.2, 1), 0))
    # Where the sure hits agree closely, one that agrees far less is of something else.
    company -= 8 * np.maximum(_mean(agreement, credit, 0, 0.5) - agreement - 0.4, 0)
    # Another thing of the same make has the object's tones, but not its detail. Only many sure hits excuse that.
    company -= 12 * np.maximum(alike + replaced - 2 * detail - 0.1, 0) * np.maximum(1 - others / 3, 0)
    return np.asarray(company)


def _clique(seen: Sightings, likenesses: Likenesses, cosines: Cosines, odds: Array) -> Array:
    """The log of how much nearer each hit is to other unproved hits than to the example and the proved ones.

    The pictures of a look-alike are much more like one another than like the object, and would vouch for one another.
    The frames of one shot are as alike whatever they show, so they are not compared.
    """
    is_proved = (np.minimum(odds, seen.prior) > 0)[likenesses.witnesses]
    is_peer = likenesses.is_other_shot & (~is_proved & seen.is_first[likenesses.witnesses])
    to_object = best_two(cosines.mutual[:, is_proved], cosines.direct)
    to_peers = best_two(cosines.mutual * is_peer, np.zeros_like(to_object))
    return np.asarray(np.maximum(np.log((1.02 - to_object.clip(max=1)) / (1.02 - to_peers.clip(max=1))) - 0.2, 0))


def _kind(seen: Sightings, likeness: Array) -> float:
    """How far likeness alone carries the hits that plainly disagree in their windows.

    It is high among things of one layout, such as signs with an emblem over a word. Verdicts cannot show that, because
    there all would be sure and none an accident.
    """
    disagrees = chance_of(10 * (_DISAGREEING - seen.agreement.edges - seen.agreement.detail))
    return max(_mean(likeness, disagrees * (seen.is_witness & seen.is_first), _USUAL_LIKENESS, _USUAL_HITS) - 0.3, 0)


def _mean(values: Array, weights: Array, usual: float, its_weight: float) -> float:
    return float((weights @ values + its_weight * usual) / (weights.sum() + its_weight))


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
