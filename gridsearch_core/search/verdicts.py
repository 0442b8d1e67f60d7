"""The last word on candidates, whatever the pipeline: what the user's examples say of them, and matches first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from ..base.arrays import Array
from ..base.boxes import area, intersection
from ..base.frozen import quickly_made
from ..base.verdict import at_threshold
from ..plugin import Box, Candidate
from ..store.view import View
from .queries import Extracted

# A new search moves a hit's box a little, so it is enough that an example's box covers this share of it.
_SAME_PLACE = 0.3


@dataclass(frozen=True)
class Mark:
    """A place in an indexed picture that was given as an example. Boxes are in working pixels."""

    box: Box
    frame: Box
    """The whole picture."""
    example: int
    is_positive: bool
    is_own: bool
    """The example named this very picture, and not a copy of it."""

    def covers(self, box: Box) -> bool:
        return (
            area(intersection(box, self.box)) > _SAME_PLACE * area(intersection(box, self.frame))
            or self.box == self.frame
        )

    def likeness(self, box: Box) -> float:
        """Intersection over union."""
        shared = area(intersection(box, self.box))
        return shared / (area(intersection(box, self.frame)) + area(self.box) - shared)


class Standing(IntEnum):
    """The parts of a result, in their order."""

    OVERRULED = 0
    """What only the user knew to be a match has no rank among the others, and goes where `top` will not cut it off."""
    MATCH = 1
    GUESS = 2
    RULED_OUT = 3
    """By a negative example."""
    UNSEEN = 4
    """One of the given `ids` in which nothing was found."""


@quickly_made
@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    standing: Standing
    is_confirmed: bool = False
    """By a positive example."""
    is_query: bool = False


Marks = dict[int, list[Mark]]
"""By picture."""


def marks_of(
    positives: Sequence[Extracted],
    negatives: Sequence[Extracted],
    snapshot: View,
    sizes: Array,
    allowed: Array,
) -> Marks:
    """`sizes` are the pictures' working sizes."""
    marks: Marks = defaultdict(list)
    for is_positive, examples in ((True, positives), (False, negatives)):
        for number, origin in ((n, origin) for n, example in enumerate(examples) for origin in example.origins):
            for picture, is_own in origin.pictures(snapshot):
                width, height = snapshot.entry(picture).size
                zoom = int(sizes[picture].max()) / max(width, height)
                frame = (0.0, 0.0, width * zoom, height * zoom)
                x0, y0, x1, y1 = frame if origin.box is None else (float(edge) * zoom for edge in origin.box)
                if allowed[picture] and area(box := intersection((x0, y0, x1, y1), frame)):
                    marks[picture].append(Mark(box, frame, number, is_positive, is_own))
    return dict(marks)


def judged(candidates: Sequence[Candidate], marks: Marks, least: float | None = None) -> list[Judged]:
    """Matches, then guesses, then what the user has ruled out. Within each the pipeline's order holds.

    `least` is the user's threshold for a match.
    """
    settled = (at_threshold(candidate, least) for candidate in candidates)
    listed = [Judged(one, Standing.MATCH if one.match else Standing.GUESS) for one in settled]
    slots: dict[int, list[int]] = defaultdict(list)
    for slot, candidate in enumerate(candidates):
        slots[candidate.picture].append(slot)
    denied: set[int] = set()
    for picture, own in marks.items():
        denied.update(slot for slot in slots[picture] if _is_denied(candidates[slot].box, own))
        for mark in (mark for mark in own if mark.is_positive and not _is_denied(mark.box, own)):
            there = [slot for slot in slots[picture] if slot not in denied and mark.covers(listed[slot].candidate.box)]
            if not there:
                slots[picture] += (there := [len(listed)])
                listed.append(Judged(Candidate(picture, 0.0, mark.box, example=mark.example), Standing.OVERRULED))
            slot = max(there, key=lambda slot: mark.likeness(listed[slot].candidate.box))
            standing = Standing.MATCH if listed[slot].standing == Standing.MATCH else Standing.OVERRULED
            confirmed = replace(listed[slot].candidate, confidence=1.0, match=True)
            if standing == Standing.OVERRULED:
                confirmed = replace(confirmed, score=max((one.score for one in candidates), default=0.0))
            listed[slot] = Judged(confirmed, standing, True, listed[slot].is_query or mark.is_own)
    for slot in denied:
        listed[slot] = Judged(replace(listed[slot].candidate, confidence=0.0, match=False), Standing.RULED_OUT)
    return sorted(listed, key=lambda one: one.standing)


def _is_denied(box: Box, marks: Sequence[Mark]) -> bool:
    """Where examples disagree, the one whose box fits better decides, and in a tie the negative one."""
    fits = [(mark.likeness(box), not mark.is_positive) for mark in marks if mark.covers(box)]
    return bool(fits) and max(fits)[1]
