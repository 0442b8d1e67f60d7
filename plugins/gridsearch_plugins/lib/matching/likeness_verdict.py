"""When a model's likeness makes a match. docs/methods/learned.md has the reasons.

A model also finds things of a kind, and the usual surroundings of an object. So a likeness counts only beside those of
the *anchors*, the matches that keypoints and pixels have proved, and only as far as keypoints are seen to miss the
object.
"""

from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Candidate

FEWEST_ANCHORS = 3
SLOPE = 20.0  # log odds for a likeness of 1
SUREST = 0.9  # no likeness is proof
_STRICT = 0.8  # of the anchors' likeness
_FOR_MISSES, _MOST_FOR_MISSES = 2.0, 0.3
_FLOOR, _USUAL_AREA, _GROWTH = 0.3, 2000, 0.05  # a region's similarity, which rises with the room for accidents
_CLEAR_PAIRS, _REFUSED = 10, 0.02
_EXACT_PAIRS, _GUESS_PULL = 20, 0.6


@dataclass(frozen=True)
class Standard:
    """What one search asks of a place, for it to be a match."""

    region: float
    patches: float
    """The anchors' median similarities."""
    share: float
    """Of both."""
    floor: float

    @classmethod
    def of(
        cls, region: Array, patches: Array, is_anchor: Array, is_open: Array, area: float, examples: int = 1
    ) -> "Standard | None":
        """From the similarities of distinct places. `is_open` is for those that are neither matches nor refused."""
        if (anchors := int(is_anchor.sum())) < FEWEST_ANCHORS:
            return None
        floor = floor_for(area)
        usual = (max(float(np.median(each[is_anchor])), floor) for each in (region, patches))
        strict = cls(next(usual), next(usual), _STRICT, floor)
        missed = int(np.count_nonzero(is_open & (strict.margins(region, patches) > 0)))
        relief = min(_FOR_MISSES * share_missed(missed, anchors, examples), _MOST_FOR_MISSES)
        return cls(strict.region, strict.patches, _STRICT - relief, floor)

    def margins(self, region: Array, patches: Array) -> Array:
        """The region says what it is, and the patches that it is in the box."""
        likeness = np.minimum(region / self.region, patches / self.patches)
        return np.asarray(np.minimum(likeness - self.share, region - self.floor))


def floor_for(area: float) -> float:
    """No place whose region is less similar is a match by its likeness."""
    return float(_FLOOR * max(1, area / _USUAL_AREA) ** _GROWTH)


def share_missed(missed: int, anchors: int, examples: int) -> float:
    """How often one example's keypoints miss the object. One such place may be a look-alike, and counts for nothing.

    A second example about halves the misses, which must not make the verdict stricter.
    """
    return min(examples, 2) * max(0, missed - 1) / max(1, missed + anchors)


def pairs_of(hit: Candidate) -> int:
    return 0 if hit.pairs is None else len(hit.pairs)


def is_refused(hit: Candidate) -> bool:
    """Keypoints had a clear view of it, and yet it is far from a match."""
    return pairs_of(hit) >= _CLEAR_PAIRS and hit.confidence < _REFUSED


def pull_on(hit: Candidate) -> float:
    """The share of the way by which a model's box moves a hit's. A fit to few pairs has a doubtful extent."""
    if hit.transform is None:
        return 1.0
    return 0.5 / (1 + (pairs_of(hit) / _EXACT_PAIRS) ** 2) if hit.match else _GUESS_PULL
