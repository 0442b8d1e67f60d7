"""Where in videos an object appears, and for how long."""

from collections.abc import Iterable

from .results import Hit, Span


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


def in_reading_order(matches: Iterable[Hit]) -> list[Hit]:
    """Each video from start to end, and then the pictures as they are given."""
    return sorted(matches, key=lambda hit: (not hit.video, hit.video or "", span(hit)))
