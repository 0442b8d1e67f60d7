"""Which pictures have which metadata."""

from collections import Counter, defaultdict
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array
from ..input.metadata import Where, conditions, key_text, value_text
from ..store.segment_reader import SegmentReader
from ..store.view import View

_Table = dict[str, dict[str, Array]]

# Each segment's pictures by key and value, for as long as the segment is open.
_tables: WeakKeyDictionary[SegmentReader, _Table] = WeakKeyDictionary()


def allowed_by(where: Where | None, snapshot: View[SegmentReader]) -> Array:
    allowed = snapshot.alive
    for key, values in () if where is None else conditions(where):
        having = np.zeros_like(allowed)
        for first, table in zip(snapshot.firsts, map(_table, snapshot.segments), strict=False):
            for value in values & table.get(key, {}).keys():
                having[first + table[key][value]] = True
        allowed = allowed & having
    return allowed


def value_counts(key: str, snapshot: View[SegmentReader]) -> dict[str, int]:
    """How many pictures have each value. The most frequent first."""
    counts: Counter[str] = Counter()
    for first, table in zip(snapshot.firsts, map(_table, snapshot.segments), strict=False):
        counts += Counter({v: int(snapshot.alive[first + n].sum()) for v, n in table.get(key_text(key), {}).items()})
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _table(segment: SegmentReader) -> _Table:
    if (table := _tables.get(segment)) is None:
        numbers: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, entry in enumerate(segment.entries):
            for key, value in entry.metadata.items():
                numbers[key_text(key)][value_text(value)].append(number)
        table = _tables[segment] = {key: {v: np.array(n) for v, n in own.items()} for key, own in numbers.items()}
    return table
