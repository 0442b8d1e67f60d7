"""The entries of an index by what was added: a picture has one, and a video one for each frame."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..store.records import Entry, frame_id


def holdings(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """By a picture's id or a video's path."""
    held: dict[str, list[Entry]] = {}
    for entry in entries:
        held.setdefault(entry.file or entry.id, []).append(entry)
    return held


def is_whole(entries: Sequence[Entry]) -> bool:
    """Whether they are all of one state of one file. A video's opening frame is the last to be committed."""
    spans = sorted(entry.span for entry in entries if entry.span)
    tiles = not spans or (spans[0][0] == 0 and all(one[1] == other[0] for one, other in pairwise(spans)))
    return tiles and len({(entry.digest, entry.stamp) for entry in entries}) == 1


def renamed(entries: Iterable[Entry], name: str, **changes: Any) -> list[tuple[str, Entry]]:
    """For `relabel`: each id, with its entry as one of the picture or video `name`."""
    return [(e.id, replace(e, id=frame_id(name, e.span[0]) if e.span else name, **changes)) for e in entries]
