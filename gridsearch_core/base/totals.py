"""How much an object is seen: how often, for how long, how large and how near the middle."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from .results import Box, Hit, Sighting
from .screen_time import covered, finds, seconds_shown, sighting, span

# So that an appearance of no length still has an area. In seconds.
_SHORTEST = 0.001


@dataclass(frozen=True)
class Totals:
    """Of an object's matches. In a video, area and centrality are measured in every frame that matched."""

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
    views = [view for own in shown for view in _views(own)]
    weights = [weight for weight, _ in views]
    areas = [area_of([seen.box for seen in own]) / math.prod(own[0].size) for _, own in views]
    centralities = [fmean(map(_centrality, own)) for _, own in views]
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


def _views(instances: Sequence[Hit]) -> Iterator[tuple[float, list[Sighting]]]:
    """The weight and the boxes of a picture, or of each frame of an appearance, which stands until the next one."""
    if not (first := instances[0]).video:
        yield 1.0, list(map(sighting, instances))
        return
    frames = defaultdict[float, list[Sighting]](list)
    for seen in (*map(sighting, instances), *first._track):
        frames[seen.time].append(seen)
    times, (start, end) = sorted(frames), span(first)
    for time, (since, until) in zip(times, pairwise([start, *times[1:], end]), strict=True):
        yield max(until - since, _SHORTEST), frames[time]


def _centrality(seen: Sighting) -> float:
    """With the picture stretched to a square from -1 to 1, in which a corner is sqrt(2) from the centre."""
    (x0, y0, x1, y1), (width, height) = seen.box, seen.size
    return 1 - math.hypot((x0 + x1) / width - 1, (y0 + y1) / height - 1) / math.sqrt(2)
