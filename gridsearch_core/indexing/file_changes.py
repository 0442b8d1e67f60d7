"""What has become of stored files, which may have moved or vanished, and recording that with no extraction."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ..base.cache import once
from ..base.results import Metadata, Skipped
from ..base.system import path_of_any_system
from ..input.files import Found
from ..input.locations import has_vanished, is_url
from ..input.metadata import updated
from ..store.entries import UNCOUNTED, Entry
from ..store.records import Record
from ..store.snapshot import Snapshot
from ..store.view import View
from .commit import Committer

# More records than this might not fit in memory at once, whereas a rewrite of the whole index streams.
MOST_IN_MEMORY = 1000
# Reading this many entries takes about as long as looking for one name in one segment.
_ENTRIES_PER_LOOK_UP = 8


def holdings(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """By what was added: a file, or a picture from memory."""
    held: dict[str, list[Entry]] = {}
    for entry in entries:
        held.setdefault(entry.holder, []).append(entry)
    return held


def held_by(snapshot: Snapshot, names: Iterable[str]) -> dict[str, list[Entry]]:
    return holdings(snapshot.find_all(names, "holder").values())


def is_whole(entries: Sequence[Entry]) -> bool:
    """Whether they are all the pictures of one state of one file."""
    is_one_state = len({(entry.digest, entry.stamp) for entry in entries}) == 1
    return is_one_state and entries[0].digest is not None and sum(e.parts for e in entries) in (len(entries), UNCOUNTED)


class Names(Collection[str]):
    """What metadata can name: some files that were found, and all files and pictures of an index."""

    def __init__(self, snapshot: View, found: Iterable[str] = ()) -> None:
        self._snapshot, self._found, self._look_ups = snapshot, set(found), 0

    @once
    def _stored(self) -> set[str]:
        return {name for entry in self._snapshot.entries() for name in (entry.id, entry.holder)}

    def __contains__(self, name: Any) -> bool:
        if name in self._found or any(name[: mark.start()] in self._found for mark in re.finditer(r"#\w+=", name)):
            return True
        self._look_ups += 1
        # A table of many rows would spend longer on look-ups than it takes to read every entry.
        if self._look_ups * len(self._snapshot.segments) * _ENTRIES_PER_LOOK_UP > len(self._snapshot.alive):
            return name in self._stored
        return bool(self._snapshot.find_all([name], "holder") or self._snapshot.find_all([name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._found | self._stored)

    def __len__(self) -> int:
        return len(self._found | self._stored)


def labelled(snapshot: Snapshot, labels: Mapping[str, Metadata]) -> list[tuple[str, Entry]]:
    """For `relabel`: the pictures whose metadata these labels change. A picture's own come before its file's."""
    named = (snapshot.find_all(labels, "holder") | snapshot.find_all(labels)).values()
    wanted = ((e, updated(e.metadata, labels[e.id if e.id in labels else e.holder])) for e in named)
    return [(entry.id, replace(entry, metadata=metadata)) for entry, metadata in wanted if metadata != entry.metadata]


def origins(left: Mapping[str, str], arrived: Mapping[str, str]) -> dict[str, str]:
    """The old path of each new one that has one. Both arguments give digests by path.

    Of identical files, those whose paths end most alike are paired first, so that each keeps its own metadata.
    """
    old, new = ({name: path_of_any_system(name).parts for name in sorted(side)} for side in (left, arrived))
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


def prunable(stored: Iterable[str], read: Collection[str], found: Found) -> tuple[list[str], list[Skipped]]:
    """The stored files that have vanished from the named folders, and the folders that are spared.

    A drive that is not mounted looks like an empty folder, so nothing is pruned below one where no picture was `read`.
    """
    occupied = {folder for name in read for folder in Path(name).parents}
    named, is_there = set(found.folders), cache(os.path.lexists)
    pruned = []
    spared: Counter[Path] = Counter()
    listed = set(found.names)
    for name in stored:
        if is_url(name):
            pruned += [name] * (name not in listed and name.startswith(tuple(found.prefixes)) and has_vanished(name))
        elif name not in read and not named.isdisjoint(above := Path(name).parents) and has_vanished(name):
            if (nearest := next(filter(is_there, above))) in occupied:
                pruned.append(name)
            else:
                spared[nearest] += 1
    reason = "it holds no pictures and may not be mounted, so its {} in the index are not pruned"
    return pruned, [Skipped(str(folder), reason.format(count)) for folder, count in spared.items()]


def renamed(entries: Iterable[Entry], name: str, **changes: Any) -> list[tuple[str, Entry]]:
    """For `relabel`: each id, with its entry as one of the file `name`."""
    return [(e.id, replace(e, id=name + e.place, **changes)) for e in entries]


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
        sources = map(snapshot.record, snapshot.find_all(heirs))
        committer.writer.commit([heir for record in sources for heir in inherited(record)], removed)
