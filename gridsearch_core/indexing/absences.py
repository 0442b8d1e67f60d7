"""Labels wait for a file that is pruned or seems to have moved, because it may only be away."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ..base.results import Metadata
from ..input.locations import has_vanished
from ..store.absent import Absent, AbsentFiles
from ..store.entries import Entry, Stamp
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

    def of(self, entry: Entry) -> Entry:
        added = self.added.get((entry.digest, entry.place), self.added.get((entry.digest, ""), datetime.now(UTC)))
        return replace(entry, metadata=self.get(entry.place, self[""]), added=added)


def set_aside(writer: Writer, files: Iterable[Sequence[Entry]], passed_on: Collection[str] = ()) -> None:
    """Each of `files` is the entries of one that leaves the index with the next commit."""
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
            if any(own.values()):
                absent[name, digest] = Absent(tuple(stamp), own, name in passed_on)
    writer.set_absent(absent)


def returning(
    writer: Writer, arrived: Mapping[str, tuple[str, Stamp]], origin: Mapping[str, Sequence[Entry]]
) -> dict[str, Absent]:
    """What was set aside for the files that have `arrived`, with these digests and stamps.

    `origin` has the entries of the files that some of them seem to have moved from.
    """
    absent = dict(writer.absent)
    strangers = {name: digest for name, (digest, _) in arrived.items() if (name, digest) not in absent}
    wanted = {digest for name, digest in strangers.items() if name not in origin}
    # A drive can come back at another mount point. One path can have had several contents, so each has its own turn.
    left: dict[str, dict[str, str]] = {}
    for (name, digest), row in absent.items():
        if digest in wanted and not row.is_passed_on and has_vanished(name):
            left.setdefault(digest, {})[name] = digest
    heirs: dict[str, dict[str, str]] = {}
    for name, digest in strangers.items():
        if digest in left and name not in origin:
            heirs.setdefault(digest, {})[name] = digest
    for digest, names in heirs.items():
        for name, old in origins(left[digest], names).items():
            absent[name, digest] = absent[old, digest]
            absent[old, digest] = absent[old, digest]._replace(is_passed_on=True)
    writer.set_absent(absent)

    def has_moved_back(name: str, row: Absent, stamp: Stamp) -> bool:
        """Its labels are then newer where it comes from. An original has its old stamp, and a copy had another."""
        return row.is_passed_on and name in origin and not row.stamp == stamp != tuple(origin[name][0].stamp or ())

    rows = ((name, absent.get((name, digest)), stamp) for name, (digest, stamp) in arrived.items())
    return {name: row for name, row, stamp in rows if row and not has_moved_back(name, row, stamp)}


def drop_returned(writer: Writer, names: Collection[str]) -> None:
    """Commit that these files wait no longer, if they are whole in the index."""
    held = held_by(writer.snapshot, (name for name, _ in writer.absent if name in names))
    if back := {(name, entries[0].digest) for name, entries in held.items() if is_whole(entries)}:
        writer.set_absent({key: row for key, row in writer.absent.items() if key not in back})
        writer.publish(writer.snapshot.manifest)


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
