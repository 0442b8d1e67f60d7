"""Which pictures a condition on metadata allows."""

from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Array
from ..input.metadata import Where, conditions, key_text, value_text
from ..store.part import Part
from ..store.view import View

_Table = dict[tuple[str, str], Array]


class Filter:
    """Remembers each segment's pictures by key and value, for as long as the segment is open."""

    def __init__(self) -> None:
        self._tables: WeakKeyDictionary[Part, _Table] = WeakKeyDictionary()

    def allowed(self, snapshot: View[Part], where: Where | None) -> Array:
        allowed = snapshot.alive
        for key, values in () if where is None else conditions(where):
            having = np.zeros_like(allowed)
            for first, segment in zip(snapshot.firsts, snapshot.segments, strict=False):
                table = self._table(segment)
                for value in values:
                    if (key, value) in table:
                        having[first + table[key, value]] = True
            allowed = allowed & having
        return allowed

    def _table(self, segment: Part) -> _Table:
        if (table := self._tables.get(segment)) is None:
            numbers = defaultdict(list)
            for number, entry in enumerate(segment.entries):
                for key, value in entry.metadata.items():
                    numbers[key_text(key), value_text(value)].append(number)
            table = self._tables[segment] = {pair: np.array(own) for pair, own in numbers.items()}
        return table
