"""A segment as a shard shows it. A removed picture stays in its file until that is rewritten, and is withheld."""

import numpy as np

from ..base.arrays import Array, starts_of
from ..base.cache import once
from ..store.entries import Entry, entry_columns
from ..store.postings import ROW_BITS
from ..store.records import PIXELS
from ..store.segment import Segment
from ..store.segment_reader import Lookup
from ..store.snapshot import Snapshot


class ServedSegment:
    """`latest` is the last commit, which may no longer have the segment."""

    def __init__(self, segment: Segment, latest: Snapshot) -> None:
        self.segment, self.latest = segment, latest

    @once
    def _is_deleted(self) -> Array | None:
        """None if the segment has been replaced."""
        for first, segment in zip(self.latest.firsts.tolist(), self.latest.segments, strict=False):
            if segment.file.stored == self.segment.file.stored:
                return ~self.latest.alive[first : first + len(segment)]
        return None

    @once
    def withheld(self) -> Array:
        """A mask. A picture that has only been stored anew is not in it, for a running search may still want it."""
        segment, latest = self.segment, self.latest
        withheld = np.ones(len(segment), bool) if self._is_deleted is None else self._is_deleted.copy()
        entries = segment.entries.read(numbers := np.flatnonzero(withheld).tolist())
        found = latest.find_all(entry.id for entry in entries)
        staying = {_content(entry, *latest.locate(picture)) for picture, entry in found.items()}
        withheld[numbers] = [_content(e, segment, n) not in staying for e, n in zip(entries, numbers, strict=True)]
        return withheld

    def table(self) -> dict[str, Array]:
        """The pictures that are `blank` have an empty entry."""
        blank = self.withheld if self._is_deleted is None else self._is_deleted
        columns = self.segment.entries.columns
        if blank.any():
            entries = self.segment.entries.read(np.arange(len(blank)))
            columns = entry_columns([Entry("", (1, 1)) if gone else e for e, gone in zip(entries, blank, strict=True)])
        return {
            "sizes": self.segment.working_sizes,
            "blank": np.flatnonzero(blank),
            **{f"starts/{column}": starts for column, starts in self.segment.starts.items()},
            **{f"entry/{name}": column for name, column in columns.items()},
        }

    def shown(self, lists: Lookup) -> Lookup:
        """Of lists that lie end to end, or repeat one another."""
        if not self.withheld.any():
            return lists
        starts, stops, postings, *beside = lists
        is_shown = ~self.withheld[postings >> ROW_BITS]
        before = starts_of(is_shown)
        payload, distances = (None if array is None else array[is_shown] for array in beside)
        return Lookup(before[starts], before[stops], postings[is_shown], payload, distances)

    def blanked(self, values: Array, numbers: Array) -> Array:
        """`numbers` has the picture of each row of `values`, which is changed."""
        values[self.withheld[numbers]] = 0
        return values


def _content(entry: Entry, segment: Segment, number: int) -> tuple[object, ...]:
    return entry.id, entry.digest or segment.blob_checksums(number).get(PIXELS)
