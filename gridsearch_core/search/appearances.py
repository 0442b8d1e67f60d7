"""Joining the frames of a video in which an object was found into appearances."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..base.results import Span
from ..plugin import Candidate
from ..store.entries import Entry

# Blur, or someone walking past, hides an object for a moment without ending its appearance. In seconds.
_LONGEST_GAP = 1.0


def appearances(candidates: Sequence[Candidate], entry_of: Callable[[int], Entry]) -> dict[int, Span | None]:
    """The pictures to show: each still one, and the best frame of each appearance with its start and end.

    Only matches make up an appearance. Neighbouring guesses are joined too, but apart from it.
    """
    rank: dict[int, int] = {}
    for candidate in candidates:
        rank.setdefault(candidate.picture, len(rank))
    matched = {candidate.picture for candidate in candidates if candidate.match}
    shown: dict[int, Span | None] = {}
    videos = defaultdict(list)
    for picture in rank:
        if span := (entry := entry_of(picture)).span:
            videos[entry.video].append((span, picture))
        else:
            shown[picture] = None
    for frames in videos.values():
        frames.sort()
        found = _runs([frame for frame in frames if frame[1] in matched], _LONGEST_GAP)
        ends = [span for span, _ in found]
        guesses = []
        for span, picture in reversed(frames):
            while ends and ends[-1][0] > span[0]:
                ends.pop()
            if picture not in matched and not (ends and span[0] < ends[-1][1]):
                guesses.append((span, picture))
        for span, pictures in found + _runs(guesses[::-1], 0.0):
            shown[min(pictures, key=lambda picture: rank[picture])] = span
    return shown


def _runs(frames: Sequence[tuple[Span, int]], gap: float) -> list[tuple[Span, list[int]]]:
    runs: list[tuple[Span, list[int]]] = []
    for (start, end), picture in frames:
        if runs and round(start - runs[-1][0][1], 3) <= gap:
            (start, _), pictures = runs.pop()
        else:
            pictures = []
        pictures.append(picture)
        runs.append(((start, end), pictures))
    return runs
