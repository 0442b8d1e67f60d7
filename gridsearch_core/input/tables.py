"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.spelling import tidied
from .files import PICTURE_SUFFIXES
from .small_files import read_limited

MAX_TABLE_BYTES = 250_000_000

_DELIMITERS = ",;\t"
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]', re.IGNORECASE)
_MOST_LINES_ABOVE = 1000


@dataclass(frozen=True)
class Row:
    line: int
    """Where the row starts in the file, counted from 1."""
    cells: dict[str, str]
    """Stripped values by lower-case column name. Cells missing from the end of a row are empty."""


@dataclass(frozen=True)
class _Header:
    """A row that may be the header."""

    line: int
    delimiter: str
    names: list[str]
    known: list[int]
    """The columns that have one of the names looked for."""

    @property
    def fit(self) -> tuple[int, int]:
        return len(self.known), len(self.names)


def read_table(path: Path, *, required: Sequence[str], telling: Sequence[str] = ()) -> list[Row]:
    """Read the rows under a header that has the `required` columns. Raises InputError with the file and line.

    `telling` are further lower-case names, of which the header has at least one. A title above it is left out.
    """
    text = io.StringIO(read_text(path), newline="")
    required = [name.lower() for name in required]
    header = _find_header(list(islice(text, _MOST_LINES_ABOVE)), required, telling)
    text.seek(0)
    records = _records(path, islice(text, header.line - 1, None), header.delimiter, header.line)
    _, titles = next(records, (1, []))
    names, delimiter = _names(titles), header.delimiter
    _check_header(f"{path}, line {header.line}", names, required)
    rows = []
    for line, values in records:
        if values == titles:  # as in tables that were joined
            continue
        if len(values) > len(names):
            raise InputError(
                f"{path}, line {line}: the row has {len(values)} cells but the header has {len(names)}; "
                f"put double quotes around any value that contains {delimiter!r}."
            )
        values += [""] * (len(names) - len(values))
        # A column without a name is a spacer, or the row numbers that pandas writes.
        rows.append(Row(line, {name: value for name, value in zip(names, values, strict=True) if name}))
    return rows


def read_text(path: Path) -> str:
    try:
        return read_limited(path, MAX_TABLE_BYTES, InputError).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f'{path}, line {line}: the text is not UTF-8; save the file as "CSV UTF-8".') from None


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    # Unless strict, an unclosed quote would swallow the rest of the file in silence.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _values(record: Iterable[str]) -> list[str]:
    """Without the empty cells at the end."""
    values = [value.strip() for value in record]
    while values and not values[-1]:
        values.pop()
    return values


def _names(titles: Iterable[str]) -> list[str]:
    return [tidied(title.lower()) for title in titles]


def _records(path: Path, lines: Iterable[str], delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, and the line that it starts on."""
    reader, line = _reader(lines, delimiter), first
    try:
        for record in reader:
            if values := _values(record):
                yield line, values
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: the row is not valid CSV ({error}); check its quotes.") from None


def _find_header(lines: Sequence[str], required: Sequence[str], telling: Sequence[str]) -> _Header:
    """The first row with the names looked for, or else the row that comes nearest, for the error to quote.

    Only the header is evidence of the delimiter, because values hold commas and semicolons of their own.
    """
    wanted, delimiters, at = {*required, *telling}, _DELIMITERS, 0
    rows: list[_Header] = []
    found = None
    while at < len(lines):
        if not found and (hint := _EXCEL_HINT.match(lines[at])):
            delimiters, at = hint[1], at + 1
            continue
        splits = []
        for delimiter in delimiters:
            with suppress(csv.Error):  # a title may have any quotes
                names = _names(_values(next(reader := _reader(lines[at:], delimiter))))
                known = [column for column, name in enumerate(names) if name in wanted]
                splits.append((_Header(at + 1, delimiter, names, known), reader.line_num))
        if not splits or not all(split.names for split, _ in splits):
            at += 1
            continue
        row, length = max(splits, key=lambda split: split[0].fit)
        if found and _names_a_picture(row):
            break
        fits = {*required} <= {*row.names} and (not telling or not {*telling}.isdisjoint(row.names))
        if fits and not (rows and _names_a_picture(row)) and (not found or _is_note(found, row, rows[-1])):
            found = row
            delimiters = row.delimiter if len(row.names) > 1 else delimiters
            if not wanted:
                break
        rows.append(row)
        at += length
    titles = [row for row in rows if not _names_a_picture(row)] or rows
    return found or max(titles, key=lambda row: row.fit, default=_Header(1, delimiters[0], [], []))


def _names_a_picture(row: _Header) -> bool:
    return any(name.endswith(tuple(PICTURE_SUFFIXES)) for name in row.names)


def _is_note(earlier: _Header, later: _Header, previous: _Header) -> bool:
    """Whether `earlier` is a note such as "File,shops.xlsx", under which `later` could not be a row of data."""
    return len(later.names) > len(earlier.names) or (previous is earlier and earlier.known[0] in later.known)


def _check_header(place: str, names: Sequence[str], required: Sequence[str]) -> None:
    if not names:
        raise InputError(f"{place}: the table is empty.")
    if missing := [name for name in required if name not in names]:
        raise InputError(f"{place}: the header has no column {_quoted(missing)}; it has {_quoted(names)}.")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{place}: the header repeats the column {_quoted(repeated)}.")


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:20])
