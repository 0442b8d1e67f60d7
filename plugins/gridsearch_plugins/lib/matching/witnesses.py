"""The hits of other shards, which vouch for a shard's own and show it what accidents look like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gridsearch_core.plugin import Array, Pooled, Shared

from ..vision.edge_fields import as_units
from .agreement import Agreement
from .copies import are_originals
from .sightings import Sightings
from .verdict import Verdicts, judge

_STEP = 0.335  # of the spread: the best of sixteen even steps for a normal distribution
_MEASURES = 5 + len(Agreement._fields)
_MOST_SURE = 100
MOST_RANKED = 5000  # hits of all shards together. Beyond that, a rank makes little difference.
KINDS = "sure", "doubtful"


@dataclass(frozen=True)
class Company:
    """Of one example's hits."""

    seen: Sightings
    order: Array
    """The best first, of these followed by the shard's own."""
    is_witness: Array
    """For the same, before they are put in order."""


def offered(seen: Sightings, scores: Array, is_sure: Array, most_doubtful: int) -> list[Shared]:
    """The witnesses of each of the `KINDS`."""
    by_hit = [seen.prior, seen.coverage, seen.parallax, seen.turn, seen.is_first, *seen.agreement]
    measures = np.column_stack([*by_hit, seen.marks]).astype(np.float32)
    levels = (
        np.floor(seen.descriptors[1:] * (seen.descriptors.shape[1] ** 0.5 / _STEP) + 8).clip(0, 15).astype(np.uint8)
    )
    packed = levels[:, ::2] << 4 | levels[:, 1::2]
    return [
        Shared(scores[own], most, {"measures": measures[own], "descriptor": packed[own]})
        for own, most in zip(_by_kind(seen, is_sure), (_MOST_SURE, most_doubtful), strict=True)
    ]


def among_the_best(seen: Sightings, is_sure: Array, pooled: Sequence[Pooled]) -> Array:
    """The hits that one index would have looked at: all but the doubtful witnesses that others have outranked."""
    return np.delete(np.arange(len(is_sure)), np.delete(_by_kind(seen, is_sure)[1], pooled[1].own))


def company_of(seen: Sightings, scores: Array, pooled: Sequence[Pooled]) -> Company:
    """`pooled` is what `offered` has become. `scores` put the shard's own hits among the others."""
    theirs: Mapping[str, Array] = {
        name: np.concatenate([each.columns[name][len(each.own) :] for each in pooled]) for name in pooled[0].columns
    }
    measures, packed = theirs["measures"].astype(float), theirs["descriptor"]
    levels = np.stack([packed >> 4, packed & 15], axis=2).reshape(len(packed), 2 * packed.shape[1])
    descriptors = np.concatenate([seen.descriptors[:1], as_units(levels - np.float32(7.5))])
    prior, coverage, parallax, turn, is_first, *agreement = measures[:, :_MEASURES].T
    measured = prior, descriptors, Agreement(*agreement), seen.shading, coverage, parallax, turn
    others = Sightings(*measured, measures[:, _MEASURES:], np.ones(len(prior), bool), is_first > 0)
    order = np.argsort(-np.concatenate([*(each.merit[len(each.own) :] for each in pooled), scores]), kind="stable")
    # A copy in another shard is no new evidence.
    is_witness = np.append(others.is_witness, seen.is_witness)
    is_witness[order] &= are_originals(np.concatenate([others.marks, seen.marks])[order])
    return Company(others, order, is_witness)


def judge_among(examples: Sequence[Sightings], companies: Sequence[Company | None]) -> list[Verdicts]:
    """Hits that have joined since a company was found are no witnesses."""
    joined, places = list(examples), [np.arange(len(seen.prior)) for seen in examples]
    for number, (seen, company) in enumerate(zip(examples, companies, strict=True)):
        if company:
            both = company.seen.followed_by(seen)
            order = np.append(company.order, np.arange(len(company.order), len(both.prior)))
            is_witness = np.pad(company.is_witness, (0, len(order) - len(company.order)))
            joined[number] = replace(both, is_witness=is_witness).in_order(order)
            places[number] = np.argsort(order)[len(company.seen.prior) :]
    return [Verdicts(each.odds[own], each.likeness[own]) for each, own in zip(judge(joined), places, strict=True)]


def ranks_elsewhere(scores: Array, pooled: Pooled) -> Array:
    """For each of these scores, how many of the other shards' are higher."""
    return np.asarray(np.sort(-pooled.merit[len(pooled.own) :]).searchsorted(-scores))


def _by_kind(seen: Sightings, is_sure: Array) -> list[Array]:
    return [np.flatnonzero(seen.is_witness & kind) for kind in (is_sure, ~is_sure)]
