"""`--since`, which gives a scheduled command a filter on `added` that moves with the clock."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta

from gridsearch_core import InputError

_UNITS = {"minutes": ("min", "mins"), "hours": ("h",), "days": ("d",), "weeks": ("w",)}
_AGO = re.compile(r"(\d{1,4}(?:\.\d+)?) ?([a-z]+)(?: ago)?", re.ASCII)
_DAYS_AGO = {"today": 0, "yesterday": 1}


def added_since(text: str, metadata_keys: Collection[str]) -> str:
    """As `--where` takes it."""
    from gridsearch_core.input.conditions import ADDED
    from gridsearch_core.input.quantities import period_in

    if ADDED in metadata_keys:
        raise InputError(f"--since goes by the built-in key '{ADDED}', which this index's metadata hides: rename that.")
    if (word := text.strip().lower()) in _DAYS_AGO:
        return f"{ADDED}>={date.today() - timedelta(_DAYS_AGO[word])}"
    for unit, short in _UNITS.items():
        if (ago := _AGO.fullmatch(word)) and ago[2] in (unit, unit[:-1], *short):
            return f"{ADDED}>={(datetime.now(UTC) - timedelta(**{unit: float(ago[1])})).isoformat()}"
    # 3600 would be a year, and nothing would ever be new.
    if period_in(text.strip()) is None or (word.isdecimal() and not 1970 <= int(word) <= date.today().year):
        forms = "90min, 24h, 7d, 2w, today, yesterday, 2026-05-01 or 2026-05-01T08:00"
        raise InputError(f"--since takes a time such as {forms}, not '{text}'.")
    return f"{ADDED}>={text}"
