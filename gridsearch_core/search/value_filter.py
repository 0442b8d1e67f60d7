"""Which pictures have a value of a metadata key that fits a condition."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.spelling import caseless
from ..base.times import UNKNOWN
from ..input.conditions import (
    AS_SPELT,
    EQUAL,
    PREFIX,
    RANGES,
    UNEQUAL,
    Condition,
    is_quantity,
    refuse_operators_in,
)
from ..input.quantities import Period, alphabetic, number_in, period_in
from ..store.view import View
from .value_tables import Table, is_padded, table_of

_DAY = 86_400_000_000

Known = Mapping[str, Mapping[str, int]]
"""The facts of the whole collection."""


class Answer(NamedTuple):
    """Two masks, of values or of pictures. A value that cannot be compared is in `possibly` alone."""

    surely: Array
    possibly: Array


def by_clock_of(period: Period, clocks: Array, zones: Array) -> Array:
    """Zones count only where both sides have one. Otherwise times are compared as they are written."""
    return clocks if period.zone == UNKNOWN else np.where(zones == UNKNOWN, clocks, clocks - zones + period.zone)


def in_period(clocks: Array, operator: str, period: Period) -> Array:
    if operator not in RANGES:
        return np.asarray((clocks >= period.start) & (clocks < period.stop))
    edge = period.start if operator in (">=", "<") else period.stop
    return np.asarray(clocks >= edge if operator.startswith(">") else clocks < edge)


class Values:
    """One metadata key in all segments. A condition is put to the distinct values, and the pictures follow."""

    def __init__(self, key: str, view: View) -> None:
        self._key, self._alive = key, view.alive
        parts = zip(view.firsts.tolist(), view.segments, strict=False)
        self.tables = [(first, table) for first, segment in parts if (table := table_of(segment, key)).texts]

    def facts(self, own: Sequence[Condition]) -> Iterator[tuple[str, dict[str, int]]]:
        """Which of the texts some picture has, as spelt and in any letter case, and how many values are quantities."""
        counted = [(table, table.counts(self._alive[first:])) for first, table in self.tables]
        if any(one.operator in RANGES and not is_quantity(one.texts[0]) for one in own):
            quantities = sum(int(counts[table.is_number | table.is_time].sum()) for table, counts in counted)
            yield f"kinds {self._key}", {"quantities": quantities, "all": sum(int(n.sum()) for _, n in counted)}
        texts = {text for one in own if one.operator not in (*RANGES, PREFIX) for text in one.texts}
        exact = {t for table, counts in counted for t in texts if t in table.numbers and counts[table.numbers[t]]}
        others = [(text, caseless(text)) for text in texts - exact]
        alike = (
            t for table, n in counted for t, folded in others if n[table.in_any_case.between(folded, folded)].any()
        )
        yield f"spelt {self._key}", dict.fromkeys(exact, 1)
        yield f"alike {self._key}", dict.fromkeys(alike, 1)

    def answers(self, own: Sequence[Condition], facts: Known) -> Iterator[Answer]:
        """One and the same tag must fit all of the conditions but `UNEQUAL`."""
        together = []
        for condition in own:
            if condition.operator == UNEQUAL:
                equal = self._pictures(self._fitting(condition, facts))
                yield Answer(~equal.possibly, ~equal.surely)
            else:
                together.append(self._fitting(condition, facts))
        if together:
            yield self._pictures([Answer(*np.logical_and.reduce(each)) for each in zip(*together, strict=True)])

    def _pictures(self, values: Sequence[Answer]) -> Answer:
        answer = Answer(np.zeros_like(self._alive), np.zeros_like(self._alive))
        for (first, table), own in zip(self.tables, values, strict=True):
            for pictures, fitting in zip(answer, own, strict=True):
                pictures[first + table.pictures[fitting[table.which]]] = True
        return answer

    def _fitting(self, condition: Condition, facts: Known) -> list[Answer]:
        """For each table."""
        operator, texts, tables = condition.operator, condition.texts, [table for _, table in self.tables]
        if operator in RANGES:
            # One brand that is called 1664 is sorted as text, whereas "yesterday" is no bound for dates.
            kinds = Counter(facts.get(f"kinds {self._key}"))
            is_text = not is_quantity(texts[0]) and 2 * kinds["quantities"] <= kinds["all"]
            return [_compared(table, operator, texts[0], is_text) for table in tables]
        if operator == PREFIX:
            masks = [table.mask(table.in_any_case.starting(caseless(text)) for text in texts) for table in tables]
            return [Answer(mask, mask) for mask in masks]
        spelt = self._spelt(texts, facts)
        if operator == AS_SPELT:
            return [Answer(mask, mask) for mask in spelt]
        return [_equal(table, texts, mask) for table, mask in zip(tables, spelt, strict=True)]

    def _spelt(self, texts: Sequence[str], facts: Known) -> list[Array]:
        """Each text as it is spelt, or if no picture has that, in any letter case."""
        exact, alike = (facts.get(f"{topic} {self._key}", {}).keys() & texts for topic in ("spelt", "alike"))
        if not (exact or alike):
            refuse_operators_in(self._key, texts)
        others, masks = [caseless(text) for text in alike - exact], []
        for _, table in self.tables:
            own = np.array([table.numbers[text] for text in exact if text in table.numbers], np.int64)
            masks.append(table.mask([own, *(table.in_any_case.between(folded, folded) for folded in others)]))
        return masks


def _compared(table: Table, operator: str, bound: str, is_text: bool) -> Answer:
    if is_text:
        return Answer(*[table.mask([table.by_alphabet.compared(operator, alphabetic(bound))])] * 2)
    surely, unread = table.mask([]), table.is_filled
    if (number := number_in(bound)) is not None:
        surely, unread = table.mask([table.by_number.compared(operator, number)]), unread & ~table.is_number
    # 2020 is a number beside numbers, and a year beside dates.
    if (period := period_in(bound)) and unread.any():
        timed, is_time = _timed(table, operator, period), unread & table.is_time
        return Answer(surely | (is_time & timed.surely), surely | (unread & (timed.possibly | ~is_time)))
    return Answer(surely, surely | unread)


def _equal(table: Table, texts: Sequence[str], spelt: Array) -> Answer:
    """Besides those that are `spelt` so: the same number, and a time within the same period."""
    numbers = [number for text in texts if (number := number_in(text)) is not None and not is_padded(text)]
    surely, unread = spelt, table.mask([])
    if numbers:
        surely = surely | (table.mask(table.by_number.between(one, one) for one in numbers) & ~table.is_padded)
        unread = table.is_local_number
    if periods := list(filter(None, map(period_in, texts))):
        unread = unread | table.is_local_date
        for period in periods if (is_time := table.is_time & ~table.is_number).any() else ():
            timed = _timed(table, EQUAL, period)
            surely, unread = surely | (is_time & timed.surely), unread | (is_time & timed.possibly)
    return Answer(surely, surely | unread)


def _timed(table: Table, operator: str, period: Period) -> Answer:
    """A day counts as its first moment. A month or a year in which the bound falls is on neither side of it."""
    starts, stops, zones = table.periods
    first = by_clock_of(period, starts, zones)
    last = first + np.where(stops - starts > _DAY, stops - starts - 1, 0)
    at_first, at_last = in_period(first, operator, period), in_period(last, operator, period)
    surrounds = (first < period.start) & (last >= period.stop)
    return Answer(at_first & at_last, at_first | at_last | surrounds)
