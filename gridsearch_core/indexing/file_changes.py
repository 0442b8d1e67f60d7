"""What has become of stored files, which may have moved or vanished, and recording that with no extraction."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..base.results import Skipped
from ..store.records import Entry, Record, frame_id
from .commit import Committer

# More records than this might not fit in memory at once, whereas a rewrite of the whole index streams.
MOST_IN_MEMORY = 1000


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


def has_vanished(name: str) -> bool:
    """Not if the file system merely will not say. A file that a link now leads to has another id."""
    try:
        return os.path.realpath(name, strict=True) != name
    except (FileNotFoundError, NotADirectoryError):
        return not os.path.lexists(name)
    except OSError:
        return False


def origins(left: Mapping[str, str], arrived: Mapping[str, str]) -> dict[str, str]:
    """The old path of each new one that has one. Both arguments give digests by path.

    Of identical files, those whose paths end most alike are paired first, so that each keeps its own metadata.
    """
    old, new = ({name: name.split(os.sep) for name in sorted(side)} for side in (left, arrived))  # noqa: PTH206
    paired = {}
    for depth in range(max(map(len, old.values()), default=0), -1, -1):
        waiting = defaultdict(list)
        for name, parts in reversed(old.items()):
            waiting[left[name], *parts[::-1][:depth]].append(name)
        for name, parts in list(new.items()):
            if alike := waiting.get((arrived[name], *parts[::-1][:depth])):
                paired[name] = alike.pop()
                del new[name], old[paired[name]]
    return paired


def prunable(stored: Iterable[str], read: Collection[str], folders: Iterable[Path]) -> tuple[list[str], list[Skipped]]:
    """The stored files that have vanished from `folders`, and the folders that are spared.

    A drive that is not mounted looks like an empty folder, so nothing is pruned below one where no picture was `read`.
    """
    occupied = {folder for name in read for folder in Path(name).parents}
    named, is_there = set(folders), cache(os.path.lexists)
    pruned = []
    spared: Counter[Path] = Counter()
    for name in stored:
        if name not in read and not named.isdisjoint(above := Path(name).parents) and has_vanished(name):
            if (nearest := next(filter(is_there, above))) in occupied:
                pruned.append(name)
            else:
                spared[nearest] += 1
    reason = "it holds no pictures and may not be mounted, so its {} in the index are not pruned"
    return pruned, [Skipped(str(folder), reason.format(count)) for folder, count in spared.items()]


def renamed(entries: Iterable[Entry], name: str, **changes: Any) -> list[tuple[str, Entry]]:
    """For `relabel`: each id, with its entry as one of the picture or video `name`."""
    return [(e.id, replace(e, id=frame_id(name, e.span[0]) if e.span else name, **changes)) for e in entries]


def relabel(committer: Committer, changes: Sequence[tuple[str, Entry]], removed: Collection[str] = ()) -> None:
    """Each entry gets the features of the stored id that it is paired with, and replaces the picture of its own id."""
    snapshot = committer.writer.snapshot
    heirs = defaultdict(list)
    for source, entry in changes:
        heirs[source].append(entry)

    def inherited(record: Record) -> list[Record]:
        return [replace(record, entry=entry) for entry in heirs.get(record.entry.id, ())]

    def all_records() -> Iterator[Record]:
        gone = {*removed, *(entry.id for _, entry in changes)}
        for record in committer.reported("rewriting", snapshot.records()):
            if record.entry.id not in gone:
                yield record
            yield from inherited(record)

    if len(changes) > MOST_IN_MEMORY:
        committer.writer.rewrite(all_records())
    elif changes:
        sources = (snapshot.record(picture) for name in heirs if (picture := snapshot.find(name)) is not None)
        committer.writer.commit([heir for record in sources for heir in inherited(record)], removed)
