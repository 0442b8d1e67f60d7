"""Where in videos an object appears, and for how long."""

from collections.abc import Iterable

from .results import Hit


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
    total = 0.0
    for appearances in by_video(hits).values():
        reached = 0.0
        for start, end in map(span, appearances):
            total += max(0.0, end - max(start, reached))
            reached = max(reached, end)
    return round(total, 3)


def pictures_matched(hits: Iterable[Hit]) -> int:
    """Frames are not counted."""
    return len({hit.id for hit in finds(hits) if not hit.video})


def in_reading_order(matches: Iterable[Hit]) -> list[Hit]:
    """Each video from start to end, and then the pictures as they are given."""
    return sorted(matches, key=lambda hit: (not hit.video, hit.video or "", span(hit)))
