"""Labels wait for a file that is pruned or seems to have moved, because it may only be away."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath

from ..base.results import Metadata
from ..input.locations import has_vanished
from ..input.metadata import updated
from ..store.absent import Absent, AbsentFiles
from ..store.entries import AT_COMMIT, Entry, Stamp
from ..store.writer import Writer
from .file_changes import held_by, is_whole, origins


class Labelling(dict[str, Metadata]):
    """The metadata of one file's pictures by their place, and under "" of all the others."""

    added: Mapping[tuple[str | None, str], datetime | None] = {}
    """When the index got them, by the file's digest and the place. A changed file has another digest, and is new."""

    @classmethod
    def held_in(cls, entries: Sequence[Entry]) -> "Labelling":
        """A new page or member gets what all the old ones had in common."""
        first = entries[0].metadata.items() if entries else ()
        common = dict(item for item in first if all(item in entry.metadata.items() for entry in entries))
        return cls({"": common} | {entry.place: entry.metadata for entry in entries})

    def dated_as(self, entries: Sequence[Entry]) -> "Labelling":
        """Other frames of a video that was whole are as old as it is. The rest of an interrupted file is new."""
        self.added = {(e.digest, place): e.added for e in entries for place in (e.place, "" if e.parts else e.place)}
        return self

    def given(self, labels: Mapping[str, Metadata]) -> "Labelling":
        """With new labels by place. Those under "" are for every picture that has none of its own among them."""
        given = (dict.fromkeys(self, labels[""]) if "" in labels else {}) | dict(labels)
        return Labelling(self | {place: updated(self.get(place, self[""]), new) for place, new in given.items()})

    def of(self, entry: Entry) -> Entry:
        added = self.added.get((entry.digest, entry.place), self.added.get((entry.digest, ""), AT_COMMIT))
        return replace(entry, metadata=self.get(entry.place, self[""]), added=added)


def set_aside(
    writer: Writer, files: Iterable[Sequence[Entry]], passed_on: Collection[str] = (), named: Container[str] = ()
) -> None:
    """Each of `files` is the entries of one that leaves the index with the next commit.

    One without labels is noted only if this run's metadata has `named` it, as the next run's is likely to.
    """
    if not (files := list(files)):
        return
    absent = dict(writer.absent)
    for entries in files:
        name, labelling = entries[0].holder, Labelling.held_in(entries)
        labels = {place: own for place, own in labelling.items() if not place or own != labelling[""]}
        for digest, stamp in {e.digest: e.stamp for e in entries if e.digest and e.stamp}.items():
            # A file that has come back only in part still has the labels of its other pictures here.
            earlier = absent.pop((name, digest), None)
            waiting = {} if earlier is None or is_whole(entries) else earlier.labels
            own = {place: one for place, one in waiting.items() if place not in labelling} | labels
            if any(own.values()) or name in named:
                absent[name, digest] = Absent(tuple(stamp), own, name in passed_on)
    writer.set_absent(absent)


def returning(
    writer: Writer,
    arrived: Mapping[str, tuple[str, Stamp]],
    origin: Mapping[str, Sequence[Entry]],
    held: Container[str],
) -> dict[str, Absent]:
    """What was set aside for the files that have `arrived`, with these digests and stamps.

    `origin` has the entries of the files that some of them seem to have moved from. The index already `held` some.
    """
    absent = dict(writer.absent)
    strangers = {name: digest for name, (digest, _) in arrived.items() if (name, digest) not in absent}
    wanted = {digest for name, digest in strangers.items() if name not in origin}
    # A drive can come back at another mount point. One path can have had several contents, so each has its own turn.
    left: dict[str, dict[str, str]] = {}
    for (name, digest), row in absent.items():
        if digest in wanted and not row.is_passed_on and (name in strangers or has_vanished(name)):
            left.setdefault(digest, {})[name] = digest
    heirs: dict[str, dict[str, str]] = {}
    for name, digest in strangers.items():
        if digest in left and name not in origin:
            heirs.setdefault(digest, {})[name] = digest
    for digest, names in heirs.items():
        for name, old in origins(left[digest], names).items():
            absent[name, digest] = absent[old, digest]
            absent[old, digest] = absent[old, digest]._replace(is_passed_on=True)
    for name, digest in _edited(absent, {n: d for n, (d, _) in arrived.items() if n not in origin and n not in held}):
        absent[name, arrived[name][0]] = absent.pop((name, digest))
    writer.set_absent(absent)

    def has_moved_back(name: str, row: Absent, stamp: Stamp) -> bool:
        """Its labels are then newer where it comes from. An original has its old stamp, and a copy had another."""
        return row.is_passed_on and name in origin and not row.stamp == stamp != tuple(origin[name][0].stamp or ())

    rows = ((name, absent.get((name, digest)), stamp) for name, (digest, stamp) in arrived.items())
    return {name: row for name, row, stamp in rows if row and not has_moved_back(name, row, stamp)}


def _edited(absent: AbsentFiles, arrived: Mapping[str, str]) -> list[tuple[str, str]]:
    """Those that are back with other bytes. Their neighbours' return shows that this is not another drive."""
    waiting = [key for key, row in absent.items() if not row.is_passed_on]
    back = {PurePath(name).parent for name, digest in waiting if arrived.get(name) == digest}
    contents = Counter(name for name, _ in waiting)
    changed = (key for key in waiting if key[0] in arrived and (key[0], arrived[key[0]]) not in absent)
    return [(name, digest) for name, digest in changed if contents[name] == 1 and PurePath(name).parent in back]


def drop_returned(writer: Writer, names: Collection[str]) -> None:
    """Commit that these files wait no longer, if they are whole in the index."""
    held = held_by(writer.snapshot, (name for name, _ in writer.absent if name in names))
    if back := {(name, entries[0].digest) for name, entries in held.items() if is_whole(entries)}:
        writer.set_absent({key: row for key, row in writer.absent.items() if key not in back})
        writer.publish(writer.snapshot.manifest)


def relabel_away(writer: Writer, labels: Mapping[str, Mapping[str, Metadata]]) -> set[str]:
    """Commit these labels, by file and place, for the files that are away. Returns those that seem to have moved."""
    here = held_by(writer.snapshot, (name for name, _ in writer.absent if name in labels))
    rows = {key: row for key, row in writer.absent.items() if key[0] in labels and key[0] not in here}
    changed = {key: row._replace(labels=Labelling(row.labels).given(labels[key[0]])) for key, row in rows.items()}
    writer.set_absent({**writer.absent, **changed})
    writer.publish(writer.snapshot.manifest)
    return {name for (name, _), row in rows.items() if row.is_passed_on}


def without(absent: AbsentFiles, removed: Iterable[Entry], staying: Collection[str]) -> AbsentFiles:
    """After a removal. The files that are `staying` lose only some of their pictures."""
    places: dict[str, set[str]] = {}
    for entry in removed:
        places.setdefault(entry.holder, set()).add(entry.place)
    return {
        (name, digest): row._replace(labels={p: own for p, own in row.labels.items() if p not in places.get(name, ())})
        for (name, digest), row in absent.items()
        if name not in places or (name in staying and "" not in places[name])
    }
