"""Where in videos an object appears, and for how long."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from .results import Hit, Sighting, Span

Found = TypeVar("Found", bound=Hit)


def span(hit: Hit) -> tuple[float, float]:
    """An appearance's start and end."""
    return hit.start or 0.0, hit.end or 0.0


def finds(hits: Iterable[Hit]) -> list[Hit]:
    """The matches that count: all but the query's own picture."""
    return [hit for hit in hits if hit.match and not hit.is_query]


def by_video(hits: Iterable[Hit]) -> dict[str, list[Hit]]:
    """The finds in each video, in order of time."""
    videos: dict[str, list[Hit]] = {}
    for hit in sorted(finds(hits), key=span):
        if hit.video:
            videos.setdefault(hit.video, []).append(hit)
    return dict(sorted(videos.items()))


def seconds_shown(hits: Iterable[Hit]) -> float:
    """For how long at least one match is on screen, so overlaps count once."""
    return round(sum((covered(map(span, own)) for own in by_video(hits).values()), 0.0), 3)


def covered(stretches: Iterable[Span]) -> float:
    """The length of their union. None starts below 0."""
    total = reached = 0.0
    for start, end in sorted(stretches):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def appearance_count(hits: Iterable[Hit]) -> int:
    """Several instances in a best frame are one appearance."""
    return len({hit.id for hit in finds(hits) if hit.video})


def pictures_matched(hits: Iterable[Hit]) -> int:
    """Frames are not counted."""
    return len({hit.id for hit in finds(hits) if not hit.video})


def sighting(hit: Hit) -> Sighting:
    return Sighting(hit.id, hit.time or 0.0, hit.size, hit.box, hit.confidence)


def with_tracks(hits: Sequence[Found], passed: Iterable[Hit]) -> list[Found]:
    """Each appearance keeps those of `passed` that lie within it. They are the matches in frames that are no hits."""
    stretches = sorted({(hit.video, *span(hit)) for hit in hits if hit.video and hit.match})
    tracks = defaultdict[object, list[Sighting]](list)
    for one in passed:
        seen = sighting(one)
        at = bisect_right(stretches, (one.video or "", seen.time), key=lambda stretch: stretch[:2]) - 1
        if at >= 0 and one.video == stretches[at][0] and seen.time < stretches[at][2]:
            tracks[stretches[at]].append(seen)
    return [
        replace(hit, _track=track) if hit.match and (track := tracks.get((hit.video, *span(hit)))) else hit
        for hit in hits
    ]


def in_every_shown_frame(results: Mapping[str, Sequence[Hit]]) -> dict[str, list[Hit]]:
    """With each object's matches in the best frames of the other objects, where a trainer would learn to miss it."""
    frames = {hit.id for hits in results.values() for hit in hits if hit.video and hit.match}
    return {
        name: [replace(hit, _track=()) if hit._track else hit for hit in hits]
        + [
            replace(hit, **seen._asdict(), _track=())
            for hit in {hit.id: hit for hit in hits if hit.match}.values()
            for seen in hit._track
            if seen.id in frames
        ]
        for name, hits in results.items()
    }


def in_reading_order(matches: Iterable[Hit]) -> list[Hit]:
    """Each video from start to end, and then the pictures as they are given."""
    return sorted(matches, key=lambda hit: (not hit.video, hit.video or "", span(hit)))
