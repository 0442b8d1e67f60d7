"""What one index has found, as plain data, and the user's result from the finds of one index or of several shards."""

import heapq
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat

from ..base.arrays import Array
from ..base.errors import ShardError
from ..base.frozen import quickly_made
from ..base.results import Hit, ScoreMap, SearchResult, Span, note_provenance
from ..base.screen_time import with_tracks
from ..plugin import Candidate
from ..store.entries import Entry
from .names import absent_names
from .queries import Extracted, to_hit
from .verdicts import Standing


@quickly_made
@dataclass(frozen=True)
class Found:
    candidate: Candidate
    standing: Standing
    is_query: bool
    entry: Entry
    side: int
    """The picture's longer one, in working pixels."""
    content: str
    span: Span | None
    changed: bool
    score_map: tuple[Array, float] | None
    """The fields of a `ScoreMap`."""


@dataclass(frozen=True)
class Part:
    found: list[Found] = field(default_factory=list)
    """Best first, and no more than were asked for."""
    passed: list[Found] = field(default_factory=list)
    """The matches in the other frames of appearances."""
    is_cut: bool = False
    """Whether there may be more matches."""
    timings: dict[str, float] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    """Those of the given `ids` that it does not have."""


def result_of(
    parts: Mapping[str, Part], examples: Sequence[Extracted], top: int, index: str, missing: Sequence[str]
) -> SearchResult:
    """`parts` are by shard, and `missing` names the shards that have given none."""
    unavailable = absent_names([part.unknown for part in parts.values()], index, missing)
    found = list(islice(_merged(parts), min(top + 1, sys.maxsize)))
    is_cut = any(part.is_cut for part in parts.values()) or any(one.candidate.match for one in found[top:])
    hits = list(map(_hit, found[:top], _falling_scores(found), repeat(examples)))
    if passed := [one for part in parts.values() for one in part.passed]:
        hits = with_tracks(hits, (_hit(one, one.candidate.score, examples) for one in passed))
    for hit, one in zip(hits, found, strict=False):
        note_provenance(hit, index, one.content)
    timings: dict[str, float] = {}
    for stage, seconds in (pair for part in parts.values() for pair in part.timings.items()):
        timings[stage] = max(seconds, timings.get(stage, 0))
    return SearchResult(hits, timings, missing, not is_cut, unavailable)


def is_copy(entry: Entry, shard: str, seen: dict[str, tuple[Entry, str]]) -> bool:
    """Whether another shard has already given this picture, as it may while a file moves from one to the other."""
    first, holder = seen.setdefault(entry.id, (entry, shard))
    if holder != shard and (entry.digest is None or entry.digest != first.digest):
        raise ShardError(shard, f"and the shard {holder} both have a picture '{entry.id}': remove it from one")
    return holder != shard


def _merged(parts: Mapping[str, Part]) -> Iterator[Found]:
    """Each shard's own order holds."""
    runs, seen = (zip(part.found, repeat(shard)) for shard, part in parts.items()), dict[str, tuple[Entry, str]]()
    ranked = heapq.merge(*runs, key=lambda pair: (pair[0].standing, -pair[0].candidate.score))
    return (one for one, shard in ranked if not is_copy(one.entry, shard, seen))


def _falling_scores(found: Sequence[Found]) -> Iterator[float]:
    """Scores must not rise from one standing to the next, for users sort by them."""
    standing, most, last = None, float("inf"), float("inf")
    for one in found:
        if one.standing != standing:
            standing, most = one.standing, last
        is_overruled = one.standing == Standing.OVERRULED
        last = min(most, max(each.candidate.score for each in found) if is_overruled else one.candidate.score)
        yield last


def _hit(one: Found, score: float, examples: Sequence[Extracted]) -> Hit:
    (start, end), grid = one.span or (None, None), ScoreMap(*one.score_map) if one.score_map else None
    more = {"start": start, "end": end, "is_query": one.is_query, "changed": one.changed, "score_map": grid}
    return to_hit(one.candidate, one.entry, one.side, examples[one.candidate.example], score=score, **more)
