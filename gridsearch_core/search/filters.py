"""Which pictures have which metadata."""

from collections import Counter
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array
from ..input.metadata import Where, conditions, key_text, meant_by, value_text
from ..store.segment_reader import SegmentReader
from ..store.view import View

_Table = dict[str, Array]
# By segment and key, the pictures that have each value. It is kept for as long as the segment is open.
_tables: WeakKeyDictionary[SegmentReader, dict[str, _Table]] = WeakKeyDictionary()


def allowed_by(where: Where | None, snapshot: View[SegmentReader]) -> Array:
    allowed = snapshot.alive
    for key, values in () if where is None else conditions(where):
        having = np.zeros_like(allowed)
        tables = [(first, _table(part, key)) for first, part in zip(snapshot.firsts, snapshot.segments, strict=False)]
        # Only a value that no picture has as it is spelt takes a pass over all the values.
        if not all(any(snapshot.alive[first + own[v]].any() for first, own in tables if v in own) for v in values):
            values = meant_by(values, value_counts(key, snapshot))
        for first, table in tables:
            for value in values & table.keys():
                having[first + table[value]] = True
        allowed = allowed & having
    return allowed


def value_counts(key: str, snapshot: View[SegmentReader]) -> dict[str, int]:
    """How many pictures have each value. The most frequent first."""
    counts: Counter[str] = Counter()
    for first, segment in zip(snapshot.firsts, snapshot.segments, strict=False):
        counts += Counter({v: int(snapshot.alive[first + n].sum()) for v, n in _table(segment, key_text(key)).items()})
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def metadata_keys(snapshot: View[SegmentReader]) -> list[str]:
    keys = set()
    for first, entries in zip(snapshot.firsts, (segment.entries for segment in snapshot.segments), strict=False):
        keys |= {key for n, key in enumerate(entries.keys) if snapshot.alive[first + entries.cells(n)[0]].any()}
    return sorted(set(map(key_text, keys)))


def _table(segment: SegmentReader, key: str) -> _Table:
    if key not in (tables := _tables.setdefault(segment, {})):
        table: _Table = {}
        for number in (number for number, spelt in enumerate(segment.entries.keys) if key_text(spelt) == key):
            pictures, which = segment.entries.cells(number)
            runs = np.split(pictures[np.argsort(which)], np.cumsum(np.bincount(which))[:-1])
            for text, own in zip(map(value_text, segment.entries.values(number)), runs, strict=True):
                table[text] = np.union1d(table[text], own) if text in table else own
        if not table:  # any key can be asked for, so those that are absent must not add up
            return table
        tables[key] = table
    return tables[key]
