"""Which pictures pass a filter.

What a filter means can depend on the whole collection: on whether any picture has a key, or a value in that spelling.
So those facts are gathered first, from every shard.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, cast
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arguments import resolved
from ..base.arrays import Array
from ..base.errors import InputError, some_of
from ..base.times import UNKNOWN, clock_and_zone
from ..input.conditions import (
    ADDED,
    AS_SPELT,
    BUILT_IN_KEYS,
    EQUAL,
    FOLDER,
    UNEQUAL,
    Condition,
    Where,
    conditions,
    refuse_operators_in,
)
from ..input.locations import is_url
from ..input.metadata import key_text
from ..input.quantities import Period, period_in
from ..store.view import View
from .folder_filter import in_folder, meanings_of
from .value_filter import Answer, Values, by_clock_of, in_period
from .value_tables import owners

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
            for topic, counts in Values(key, view).facts(own):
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
    for first, table in Values(key_text(key), view).tables:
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


def _answers(key: str, own: Sequence[Condition], wanted: Filter, view: View, facts: Facts) -> Iterator[Answer]:
    # An empty index has no keys yet, and a shard that did not answer may have any.
    is_whole, keys = any(facts.get("size", {}).values()) and "missing" not in facts, facts.get("keys", {})
    if key in keys:
        yield from Values(key, view).answers(own, facts)
    elif key in BUILT_IN_KEYS:
        for condition in own:
            if key == FOLDER:
                fits = _in_folders(condition, wanted, view, facts, is_whole)
            else:
                fits = _at_times(key, condition, wanted, view)
            yield Answer(*[~fits if condition.operator == UNEQUAL else fits] * 2)
    elif key in ("id", "ids"):
        raise InputError(f"No picture has the metadata key '{key}'. To search some pictures only, give them as ids=.")
    elif is_whole:
        known, built_in = some_of(sorted(keys), _KEYS_SHOWN) or "none", ", ".join(BUILT_IN_KEYS)
        raise InputError(f"No picture has the metadata key '{key}'; the keys are {known}, and the built-in {built_in}.")
    else:
        yield from Values(key, view).answers(own, facts)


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
            own = in_period(by_clock_of(period, clocks, zones), condition.operator, period)
            fits[first : first + len(own)] |= own & (clocks != UNKNOWN)
    return fits


def _in_utc(clock: int) -> int:
    """Of a time by this machine's clock."""
    second = min(max(clock // 1_000_000, _FIRST_SECOND), _LAST_SECOND)
    return clock - clock_and_zone(np.datetime64(second, "s").item().astimezone())[1]
