"""The numbers, dates and times that a text spells. Only spellings that mean the same in every country are read."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ..base.spelling import caseless
from ..base.times import UNKNOWN, clock_and_zone

_NUMBER = re.compile(r"[-+\u2212]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)
_DATE = re.compile(r"\d{4}(-\d\d){0,2}", re.ASCII)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d[\d:.,]*) ?(Z|UTC|[-+][\d:]+)?", re.ASCII)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_LOCAL_DATE = re.compile(rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}\b|(\w+,? |\d+-)?{_MONTH}\b[-., ]+\d", re.IGNORECASE)
_LOCAL_NUMBER = re.compile(r"[-+]?[$€£¥]? ?\d[\d.,' ]*[$€£¥%]?")


class Period(NamedTuple):
    """In the units of `clock_and_zone`. `stop` is the first moment after it."""

    start: int
    stop: int
    zone: int = UNKNOWN


def number_in(text: str) -> Decimal | None:
    return Decimal(text.replace("\u2212", "-")) if _NUMBER.fullmatch(text) else None


def period_in(text: str) -> Period | None:
    """A year, a month or a day, each of them whole, or else one moment."""
    with suppress(ValueError):
        if _DATE.fullmatch(text):
            return Period(*(np.datetime64(text) + np.arange(2)).astype("M8[us]").astype(np.int64).tolist())
        if parts := _TIME.fullmatch(text.upper()):
            clock, zone = clock_and_zone(datetime.fromisoformat(parts[1] + (parts[2] or "").replace("UTC", "Z")))
            return Period(clock, clock + 1, zone)
    return None


def is_local_date(text: str) -> bool:
    """Such as 03/04/2026 or May 3, 2026."""
    return bool(_LOCAL_DATE.match(text)) and period_in(text) is None


def is_local_number(text: str) -> bool:
    """Such as 1,5 or $20."""
    return bool(_LOCAL_NUMBER.fullmatch(text)) and number_in(text) is None


def alphabetic(text: str) -> str:
    """For sorting, in which neither case nor accents count."""
    folded = unicodedata.normalize("NFKD", caseless(text))
    return folded if folded.isascii() else "".join(letter for letter in folded if not unicodedata.combining(letter))
