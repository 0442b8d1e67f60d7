"""Which pictures pass a filter.

What a filter means can depend on the whole collection: on whether any picture has a key, or a value in that spelling.
So those facts are gathered first, from every shard.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arguments import resolved
from ..base.arrays import Array
from ..base.errors import InputError, some_of
from ..base.spelling import caseless
from ..base.times import UNKNOWN, clock_and_zone
from ..input.conditions import (
    ADDED,
    AS_SPELT,
    BUILT_IN_KEYS,
    EQUAL,
    FOLDER,
    PREFIX,
    RANGES,
    UNEQUAL,
    Condition,
    Where,
    conditions,
    is_quantity,
    refuse_operators_in,
)
from ..input.locations import is_url
from ..input.metadata import key_text
from ..input.quantities import Period, alphabetic, number_in, period_in
from ..store.view import View
from .folder_filter import in_folder, meanings_of
from .value_tables import Table, is_padded, owners, table_of

_DAY = 86_400_000_000
_KEYS_SHOWN = 30
# From 1971 to 2999, the years for which every system knows the local zone.
_FIRST_SECOND, _LAST_SECOND = 365 * 86_400, 1029 * 365 * 86_400

Facts = dict[str, dict[str, int]]
"""Counts, by topic. Those of shards add up."""

_keys: WeakKeyDictionary[View, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Filter:
    """With all that depends on the user's own machine worked out. It is false if it has no condition."""

    conditions: list[tuple[str, list[Condition]]]
    paths: dict[str, str]
    """Of the names that are given as folders."""
    in_utc: dict[str, tuple[int, int]]
    """The starts and stops of the periods that are given for `ADDED` without a zone."""

    def __bool__(self) -> bool:
        return bool(self.conditions)


class _Answer(NamedTuple):
    """Two masks, of values or of pictures. A value that cannot be compared is in `possibly` alone."""

    surely: Array
    possibly: Array


def filter_of(where: Where | None) -> Filter:
    parsed = conditions({} if where is None else where)
    folders, times = ([t for k, own in parsed if k == key for one in own for t in one.texts] for key in (FOLDER, ADDED))
    local = {text: period for text in times if (period := period_in(text)) and period.zone == UNKNOWN}
    return Filter(
        parsed,
        {name: name if is_url(name) or "\0" in name else str(resolved(name)) for name in folders},
        {text: (_in_utc(period.start), _in_utc(period.stop)) for text, period in local.items()},
    )


def facts_of(wanted: Filter, view: View) -> Facts:
    if not wanted:
        return {}
    facts = {"keys": dict.fromkeys(keys := metadata_keys(view), 1), "size": {"pictures": len(view)}}
    for key, own in wanted.conditions:
        if key in keys:
            for topic, counts in _Values(key, view).facts(own):
                facts.setdefault(topic, {}).update(counts)
        elif key == FOLDER:
            for name, path in wanted.paths.items():
                facts[f"folder {name}"] = dict.fromkeys(meanings_of(name, path, view), 1)
    return facts


def summed(shards: Iterable[Facts], missing: Sequence[str]) -> Facts:
    total = {"missing": Counter(missing)}
    for topic, counts in (pair for facts in shards for pair in facts.items()):
        total.setdefault(topic, Counter()).update(counts)
    return {topic: dict(counts) for topic, counts in total.items() if counts}


def allowed_by(where: Where | None, view: View) -> Array:
    """In a view that is the whole collection."""
    return passing(wanted := filter_of(where), view, summed([facts_of(wanted, view)], view.missing))


def passing(wanted: Filter, view: View, facts: Facts) -> Array:
    """A value that cannot be compared is an error, unless the filter decides on its picture without it."""
    answers = [(key, answer) for key, own in wanted.conditions for answer in _answers(key, own, wanted, view, facts)]
    surely = possibly = view.alive
    for _, answer in answers:
        surely, possibly = surely & answer.surely, possibly & answer.possibly
    if answers and len(open_cases := np.flatnonzero(possibly & ~surely)):
        raise _cannot_compare(next(key for key, one in answers if not one.surely[open_cases[0]]), open_cases, view)
    return surely


def value_counts(key: str, view: View) -> dict[str, int]:
    """How many pictures have each value, or each tag."""
    counts: Counter[str] = Counter()
    for first, table in _Values(key_text(key), view).tables:
        counts += Counter(dict(zip(table.texts, table.counts(view.alive[first:]).tolist(), strict=True)))
    return dict(counts)


def metadata_keys(view: View) -> list[str]:
    if view not in _keys:
        keys = {key_text(key) for segment in view.segments for key in segment.entries.keys}
        _keys[view] = sorted(key for key in keys if _is_in_use(key, view))
    return list(_keys[view])


def _is_in_use(key: str, view: View) -> bool:
    parts = zip(view.firsts, view.segments, strict=False)
    return any(view.alive[first + owners(segment, key)].any() for first, segment in parts)


def _cannot_compare(key: str, pictures: Array, view: View) -> InputError:
    entry = view.entry(int(pictures[0]))
    value = next(value for spelt, value in entry.metadata.items() if key_text(spelt) == key)
    others = f" and {len(pictures) - 1:,} more" if len(pictures) > 1 else ""
    return InputError(
        f"The filter cannot decide on {entry.id}{others}: its '{key}' is {value!r}, which cannot be compared with what "
        f"is asked for. Write numbers as 1234.5 and dates as 2026-05-01, or leave a value out with '{UNEQUAL}'."
    )


def _answers(key: str, own: Sequence[Condition], wanted: Filter, view: View, facts: Facts) -> Iterator[_Answer]:
    # An empty index has no keys yet, and a shard that did not answer may have any.
    is_whole, keys = any(facts.get("size", {}).values()) and "missing" not in facts, facts.get("keys", {})
    if key in keys:
        yield from _Values(key, view).answers(own, facts)
    elif key in BUILT_IN_KEYS:
        for condition in own:
            if key == FOLDER:
                fits = _in_folders(condition, wanted, view, facts, is_whole)
            else:
                fits = _at_times(key, condition, wanted, view)
            yield _Answer(*[~fits if condition.operator == UNEQUAL else fits] * 2)
    elif key in ("id", "ids"):
        raise InputError(f"No picture has the metadata key '{key}'. To search some pictures only, give them as ids=.")
    elif is_whole:
        known, built_in = some_of(sorted(keys), _KEYS_SHOWN) or "none", ", ".join(BUILT_IN_KEYS)
        raise InputError(f"No picture has the metadata key '{key}'; the keys are {known}, and the built-in {built_in}.")
    else:
        yield from _Values(key, view).answers(own, facts)


def _in_folders(condition: Condition, wanted: Filter, view: View, facts: Facts, is_whole: bool) -> Array:
    if condition.operator not in (AS_SPELT, EQUAL, UNEQUAL):
        raise InputError(
            f"'{FOLDER}' takes {EQUAL} or {UNEQUAL}, which include the folders below, not '{condition.operator}'."
        )
    inside = np.zeros_like(view.alive)
    for name in condition.texts:
        inside |= in_folder(name, wanted.paths[name], facts.get(f"folder {name}", {}), view, is_whole)
    return inside


def _at_times(key: str, condition: Condition, wanted: Filter, view: View) -> Array:
    refuse_operators_in(key, condition.texts)
    columns = [segment.entries.times(cast(Literal["taken", "added"], key)) for segment in view.segments]
    fits = np.zeros_like(view.alive)
    for text in condition.texts:
        if (period := period_in(text)) is None:
            raise InputError(
                f"'{key}' takes a date or a time, such as 2026, 2026-05-01 or 2026-05-01T08:00, not {text!r}."
            )
        if key == ADDED and period.zone == UNKNOWN:
            period = Period(*wanted.in_utc[text], 0)
        for first, (clocks, zones) in zip(view.firsts.tolist(), columns, strict=False):
            own = _in_period(_by_clock_of(period, clocks, zones), condition.operator, period)
            fits[first : first + len(own)] |= own & (clocks != UNKNOWN)
    return fits


def _in_utc(clock: int) -> int:
    """Of a time by this machine's clock."""
    second = min(max(clock // 1_000_000, _FIRST_SECOND), _LAST_SECOND)
    return clock - clock_and_zone(np.datetime64(second, "s").item().astimezone())[1]


def _by_clock_of(period: Period, clocks: Array, zones: Array) -> Array:
    """Zones count only where both sides have one. Otherwise times are compared as they are written."""
    return clocks if period.zone == UNKNOWN else np.where(zones == UNKNOWN, clocks, clocks - zones + period.zone)


def _in_period(clocks: Array, operator: str, period: Period) -> Array:
    if operator not in RANGES:
        return np.asarray((clocks >= period.start) & (clocks < period.stop))
    edge = period.start if operator in (">=", "<") else period.stop
    return np.asarray(clocks >= edge if operator.startswith(">") else clocks < edge)


class _Values:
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

    def answers(self, own: Sequence[Condition], facts: Facts) -> Iterator[_Answer]:
        """One and the same tag must fit all of the conditions but `UNEQUAL`."""
        together = []
        for condition in own:
            if condition.operator == UNEQUAL:
                equal = self._pictures(self._fitting(condition, facts))
                yield _Answer(~equal.possibly, ~equal.surely)
            else:
                together.append(self._fitting(condition, facts))
        if together:
            yield self._pictures([_Answer(*np.logical_and.reduce(each)) for each in zip(*together, strict=True)])

    def _pictures(self, values: Sequence[_Answer]) -> _Answer:
        answer = _Answer(np.zeros_like(self._alive), np.zeros_like(self._alive))
        for (first, table), own in zip(self.tables, values, strict=True):
            for pictures, fitting in zip(answer, own, strict=True):
                pictures[first + table.pictures[fitting[table.which]]] = True
        return answer

    def _fitting(self, condition: Condition, facts: Facts) -> list[_Answer]:
        """For each table."""
        operator, texts, tables = condition.operator, condition.texts, [table for _, table in self.tables]
        if operator in RANGES:
            # One brand that is called 1664 is sorted as text, whereas "yesterday" is no bound for dates.
            kinds = Counter(facts.get(f"kinds {self._key}"))
            is_text = not is_quantity(texts[0]) and 2 * kinds["quantities"] <= kinds["all"]
            return [_compared(table, operator, texts[0], is_text) for table in tables]
        if operator == PREFIX:
            masks = [table.mask(table.in_any_case.starting(caseless(text)) for text in texts) for table in tables]
            return [_Answer(mask, mask) for mask in masks]
        spelt = self._spelt(texts, facts)
        if operator == AS_SPELT:
            return [_Answer(mask, mask) for mask in spelt]
        return [_equal(table, texts, mask) for table, mask in zip(tables, spelt, strict=True)]

    def _spelt(self, texts: Sequence[str], facts: Facts) -> list[Array]:
        """Each text as it is spelt, or if no picture has that, in any letter case."""
        exact, alike = (facts.get(f"{topic} {self._key}", {}).keys() & texts for topic in ("spelt", "alike"))
        if not (exact or alike):
            refuse_operators_in(self._key, texts)
        others, masks = [caseless(text) for text in alike - exact], []
        for _, table in self.tables:
            own = np.array([table.numbers[text] for text in exact if text in table.numbers], np.int64)
            masks.append(table.mask([own, *(table.in_any_case.between(folded, folded) for folded in others)]))
        return masks


def _compared(table: Table, operator: str, bound: str, is_text: bool) -> _Answer:
    if is_text:
        return _Answer(*[table.mask([table.by_alphabet.compared(operator, alphabetic(bound))])] * 2)
    surely, unread = table.mask([]), table.is_filled
    if (number := number_in(bound)) is not None:
        surely, unread = table.mask([table.by_number.compared(operator, number)]), unread & ~table.is_number
    # 2020 is a number beside numbers, and a year beside dates.
    if (period := period_in(bound)) and unread.any():
        timed, is_time = _timed(table, operator, period), unread & table.is_time
        return _Answer(surely | (is_time & timed.surely), surely | (unread & (timed.possibly | ~is_time)))
    return _Answer(surely, surely | unread)


def _equal(table: Table, texts: Sequence[str], spelt: Array) -> _Answer:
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
    return _Answer(surely, surely | unread)


def _timed(table: Table, operator: str, period: Period) -> _Answer:
    """A day counts as its first moment. A month or a year in which the bound falls is on neither side of it."""
    starts, stops, zones = table.periods
    first = _by_clock_of(period, starts, zones)
    last = first + np.where(stops - starts > _DAY, stops - starts - 1, 0)
    at_first, at_last = _in_period(first, operator, period), _in_period(last, operator, period)
    surrounds = (first < period.start) & (last >= period.stop)
    return _Answer(at_first & at_last, at_first | at_last | surrounds)
