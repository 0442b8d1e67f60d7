"""The values that the pictures of one segment have for one key. Each distinct value is read once, when first needed."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array, ranges, starts_of
from ..base.cache import once
from ..base.spelling import caseless
from ..base.times import UNKNOWN
from ..input.metadata import key_text, value_text
from ..input.quantities import alphabetic, is_local_date, is_local_number, number_in, period_in
from ..store.segment import ArraySegment

_LAST_CHARACTER = chr(0x10FFFF)


class Order:
    """The numbers of values, sorted by their `keys`. A value whose key is None is left out."""

    def __init__(self, keys: Sequence[Any]) -> None:
        numbers = sorted((number for number, key in enumerate(keys) if key is not None), key=keys.__getitem__)
        self._keys, self.numbers = [keys[number] for number in numbers], np.array(numbers, np.int64)

    def between(self, first: Any, last: Any) -> Array:
        return self.numbers[bisect_left(self._keys, first) : bisect_right(self._keys, last)]

    def starting(self, prefix: str) -> Array:
        return self.between(prefix, prefix + _LAST_CHARACTER)

    def compared(self, operator: str, bound: Any) -> Array:
        at = (bisect_left if operator in (">=", "<") else bisect_right)(self._keys, bound)
        return self.numbers[at:] if operator.startswith(">") else self.numbers[:at]


class Table:
    """The picture `pictures[i]` has the value `texts[which[i]]`. One with tags is there once for each."""

    def __init__(self, numbers: dict[str, int], pictures: Array, which: Array) -> None:
        self.numbers, self.texts, self.pictures, self.which = numbers, list(numbers), pictures, which

    def mask(self, numbers: Iterable[Array]) -> Array:
        mask = np.zeros(len(self.texts), bool)
        for some in numbers:
            mask[some] = True
        return mask

    def counts(self, alive: Array) -> Array:
        return np.bincount(self.which[alive[self.pictures]], minlength=len(self.texts))

    def _where(self, test: Callable[[str], object]) -> Array:
        return np.array([bool(test(text)) for text in self.texts], bool)

    @once
    def as_spelt(self) -> Order:
        return Order(self.texts)

    @once
    def in_any_case(self) -> Order:
        return Order(list(map(caseless, self.texts)))

    @once
    def by_alphabet(self) -> Order:
        return Order([alphabetic(text) or None for text in self.texts])

    @once
    def by_number(self) -> Order:
        return Order(list(map(number_in, self.texts)))

    @once
    def periods(self) -> Array:
        """The rows are the starts, the stops and the zones."""
        periods = [period_in(text) or (UNKNOWN,) * 3 for text in self.texts]
        return np.array(periods, np.int64).reshape(-1, 3).T.copy()

    @once
    def is_number(self) -> Array:
        return self.mask([self.by_number.numbers])

    @once
    def is_time(self) -> Array:
        return np.asarray(self.periods[0] != UNKNOWN)

    @once
    def is_filled(self) -> Array:
        return self._where(bool)

    @once
    def is_padded(self) -> Array:
        return self._where(is_padded)

    @once
    def is_local_date(self) -> Array:
        return self._where(is_local_date)

    @once
    def is_local_number(self) -> Array:
        return self._where(is_local_number)


def is_padded(text: str) -> bool:
    """A code such as 007 is not the same as 7."""
    return text.startswith("0") and text[1:2].isdigit()


# By segment and key. They are kept for as long as the segment is open.
_tables: WeakKeyDictionary[ArraySegment, dict[str, Table]] = WeakKeyDictionary()
_owners: WeakKeyDictionary[ArraySegment, dict[str, Array]] = WeakKeyDictionary()
_NONE = np.zeros(0, np.int64)


def _spellings(segment: ArraySegment, key: str) -> list[int]:
    return [number for number, spelt in enumerate(segment.entries.keys) if key_text(spelt) == key]


def owners(segment: ArraySegment, key: str) -> Array:
    """The pictures that have the key, be it with an empty list of tags."""
    if key not in (known := _owners.setdefault(segment, {})):
        if not (spellings := _spellings(segment, key)):
            return _NONE  # any key can be asked for, so those that are absent must not add up
        known[key] = np.concatenate([segment.entries.cells(number)[0] for number in spellings])
    return known[key]


def table_of(segment: ArraySegment, key: str) -> Table:
    if key not in (tables := _tables.setdefault(segment, {})):
        if not (spellings := _spellings(segment, key)):
            return Table({}, _NONE, _NONE)
        numbers: dict[str, int] = {}
        pairs = []
        for spelling in spellings:
            pictures, which = segment.entries.cells(spelling)
            tags = [value if isinstance(value, list) else [value] for value in segment.entries.values(spelling)]
            flat = np.array(
                [numbers.setdefault(value_text(tag), len(numbers)) for own in tags for tag in own], np.int64
            )
            starts = starts_of(list(map(len, tags)))
            begins, ends = starts[which], starts[which + 1]
            pairs.append(np.repeat(pictures, ends - begins) << 32 | flat[ranges(begins, ends)])
        distinct = np.unique(np.concatenate(pairs))
        tables[key] = Table(numbers, distinct >> 32, distinct & 0xFFFFFFFF)
    return tables[key]
