"""How much an object is seen: how often, for how long, how large and how near the middle."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from .results import Box, Hit
from .screen_time import covered, finds, seconds_shown, span

# So that an appearance of no length still has an area. In seconds.
_SHORTEST = 0.001


@dataclass(frozen=True)
class Totals:
    """Of an object's matches. An appearance in a video is measured in its best frame."""

    pictures: int
    """Still pictures and pages with at least one match."""
    instances: int
    """Boxes, in those pictures and in the best frame of each appearance."""
    appearances: int
    seconds: float
    """On screen in all videos together. Overlaps count once."""
    area: float | None
    """The share of a picture that its boxes cover, as a mean in which a picture counts as much as a second of video."""
    centrality: float | None
    """1 for a box whose centre is the picture's, and 0 for one centred on a corner. The same kind of mean."""


def totals_of(hits: Iterable[Hit]) -> Totals:
    found = finds(hits)
    by_id = defaultdict(list)
    for hit in found:
        by_id[hit.id].append(hit)
    shown = list(by_id.values())
    weights = [_weight(own[0]) for own in shown]
    areas = [area_of([hit.box for hit in own]) / math.prod(own[0].size) for own in shown]
    centralities = [fmean(map(_centrality, own)) for own in shown]
    area, centrality = (round(fmean(values, weights), 6) if found else None for values in (areas, centralities))
    appearances = sum(bool(own[0].video) for own in shown)
    return Totals(len(shown) - appearances, len(found), appearances, seconds_shown(found), area, centrality)


def area_of(boxes: Sequence[Box]) -> float:
    """Of their union. Between two neighbouring vertical edges, the same boxes cover every column."""
    edges = sorted({x for x0, _, x1, _ in boxes for x in (x0, x1)})
    return sum(
        (right - left) * covered((y0, y1) for x0, y0, x1, y1 in boxes if x0 <= left and right <= x1)
        for left, right in pairwise(edges)
    )


def _weight(hit: Hit) -> float:
    start, end = span(hit)
    return max(end - start, _SHORTEST) if hit.video else 1.0


def _centrality(hit: Hit) -> float:
    """With the picture stretched to a square from -1 to 1, in which a corner is sqrt(2) from the centre."""
    (x0, y0, x1, y1), (width, height) = hit.box, hit.size
    return 1 - math.hypot((x0 + x1) / width - 1, (y0 + y1) / height - 1) / math.sqrt(2)
