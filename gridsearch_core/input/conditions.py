"""A filter as a program gives it and as a command line spells it, taken apart into conditions."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from ..base.errors import InputError
from .metadata import key_text, plain_metadata, value_text
from .quantities import is_local_date, number_in, period_in

Wanted = str | int | float | bool | Decimal | date | os.PathLike[str]
Where = Mapping[str, Wanted | Iterable[Wanted] | Mapping[str, Wanted | Iterable[Wanted]]]

FOLDER, TAKEN, ADDED = BUILT_IN_KEYS = ("folder", "taken", "added")
AS_SPELT, EQUAL, UNEQUAL, PREFIX = "", "=", "!=", "^="
RANGES = (">=", "<=", ">", "<")
OPERATORS = (*RANGES, UNEQUAL, PREFIX, EQUAL)
_OPERATOR = re.compile("|".join(map(re.escape, OPERATORS)))
_MISSPELLINGS = {"=>": ">=", "=<": "<=", "==": EQUAL, "<>": UNEQUAL, "≥": ">=", "≤": "<=", "≠": UNEQUAL, "!": UNEQUAL}
_ANY_OPERATOR = re.compile("|".join(map(re.escape, (*OPERATORS[:2], UNEQUAL, *_MISSPELLINGS, *OPERATORS))))


@dataclass(frozen=True)
class Condition:
    """A picture needs a value that fits any of `texts`, and for `UNEQUAL` must have none that does."""

    operator: str
    texts: tuple[str, ...]


def conditions(where: Where) -> list[tuple[str, list[Condition]]]:
    """For each key, all that must hold."""
    if not isinstance(where, Mapping) or not all(isinstance(key, str) for key in where):
        raise InputError(f"'where' must map metadata keys to a value, a list of values or operators, not {where!r}.")
    return [(key_text(key), _conditions(key, wanted)) for key, wanted in where.items()]


def _conditions(key: str, wanted: object) -> list[Condition]:
    if not isinstance(wanted, Mapping):
        values = _listed(wanted)
        has_dates = any(isinstance(value, date | np.datetime64) for value in values)
        return [Condition(EQUAL if has_dates else AS_SPELT, _texts(key, values))]
    if unknown := [operator for operator in wanted if operator not in OPERATORS] or ([] if wanted else [{}]):
        raise InputError(f"{unknown[0]!r} is no operator, in the filter on '{key}'; they are {' '.join(OPERATORS)}.")
    found = [Condition(operator, _texts(key, _listed(values))) for operator, values in wanted.items()]
    for bound in (condition for condition in found if condition.operator in RANGES):
        if len(bound.texts) != 1:
            raise InputError(f"'{bound.operator}' takes one value, in the filter on '{key}', not {len(bound.texts)}.")
        if not (is_quantity(text := bound.texts[0]) or (text[:1].isalpha() and not is_local_date(text))):
            raise InputError(
                f"Cannot compare '{key}' with {text!r}: write a number as 1234.5, a date as 2026-05-01 and a time as "
                "2026-05-01T08:00, or give a text that starts with a letter."
            )
    return found


def is_quantity(text: str) -> bool:
    return number_in(text) is not None or period_in(text) is not None


def _listed(wanted: object) -> list[object]:
    return list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes | Mapping) else [wanted]


def _texts(key: str, values: Sequence[object]) -> tuple[str, ...]:
    def text(value: Any) -> str:
        if isinstance(value, Decimal | os.PathLike):
            value = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        if isinstance(plain := plain_metadata({key: value})[key], list):
            raise InputError(f"The filter on '{key}' has a list inside a list: {value!r}.")
        return value_text(plain)

    return tuple(dict.fromkeys(map(text, values)))


def refuse_operators_in(key: str, texts: Iterable[str]) -> None:
    """For values that no picture has. One such as ">=2020" is then a comparison in the wrong place."""
    for text in texts:
        if (found := _ANY_OPERATOR.match(text)) and (rest := text[found.end() :].strip()):
            operator = _MISSPELLINGS.get(found[0], found[0])
            spelling = json.dumps({key: {operator: rest}}, ensure_ascii=False)
            raise InputError(
                f"No picture has the value {text!r} for '{key}'. To compare, write where={spelling}, or on the "
                f"command line --where '{key}{operator}{rest}'."
            )


def typed_where(texts: Iterable[str], keys: Collection[str]) -> dict[str, Any]:
    """From texts such as `price<20`. The index's own `keys` may have an operator's characters in them."""
    given: dict[str, dict[str, list[str]]] = {}
    for text in texts:
        places = [found for at in range(len(text)) if (found := _OPERATOR.match(text, at))]
        if not places:
            raise InputError(f"--where takes KEY=VALUE or a comparison, such as shop=north or day<2026, not '{text}'.")
        known = [found for found in places if key_text(text[: found.start()]) in keys]
        # All before the first "=" is the key, if there is such a key.
        place = next((found for found in known if found.start() == text.find(EQUAL)), (known or places)[0])
        own = given.setdefault(key_text(text[: place.start()]), {})
        own.setdefault(place[0], []).append(text[place.end() :].strip())
    return {key: own[EQUAL] if own.keys() == {EQUAL} else own for key, own in given.items()}
