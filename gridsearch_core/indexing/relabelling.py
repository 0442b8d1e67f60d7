"""Giving stored features other ids, stamps or metadata, in one commit and with no extraction."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..store.records import Entry, Record
from .learning import Committer

# More records than this might not fit in memory at once, whereas a rewrite of the whole index streams.
MOST_IN_MEMORY = 1000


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
