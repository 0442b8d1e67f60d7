"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import InputError
from .small_files import read_limited

MAX_TABLE_BYTES = 250_000_000

_DELIMITERS = ",;\t"
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int
    """Where the row starts in the file, counted from 1."""
    cells: dict[str, str]
    """Stripped values by lower-case column name. Cells missing from the end of a row are empty."""


def read_table(path: Path, *, required: Sequence[str], telling: Sequence[str] = ()) -> list[Row]:
    """Read the rows under a header that has the `required` columns. Raises InputError with the file and line.

    `telling` are further lower-case names that show a header to be split at the right delimiter.
    """
    text = _read_text(path)
    required = [name.lower() for name in required]
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _header_fit(path, text, candidate, [*required, *telling]))

    records = _records(path, text, delimiter)
    header_line, header = next(records, (1, []))
    names = [name.lower() for name in header]
    _check_header(f"{path}, line {header_line}", names, required)
    rows = []
    for line, values in records:
        if len(values) > len(names):
            raise InputError(
                f"{path}, line {line}: the row has {len(values)} cells but the header has {len(names)}; "
                f"put double quotes around any value that contains {delimiter!r}, and no title above the header."
            )
        values += [""] * (len(names) - len(values))
        # A column without a name is a spacer, or the row numbers that pandas writes.
        rows.append(Row(line, {name: value for name, value in zip(names, values, strict=True) if name}))
    return rows


def _read_text(path: Path) -> str:
    try:
        return read_limited(path, MAX_TABLE_BYTES, InputError).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f'{path}, line {line}: the text is not UTF-8; save the file as "CSV UTF-8".') from None


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, without its trailing empty cells, and the line that it starts on."""
    # Unless strict, an unclosed quote would swallow the rest of the file in silence.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            values = [value.strip() for value in record]
            while values and not values[-1]:
                values.pop()
            if values:
                yield line, values
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: the row is not valid CSV ({error}); check its quotes.") from None


def _header_fit(path: Path, text: str, delimiter: str, required: Sequence[str]) -> tuple[int, int]:
    """Only the header is evidence of the delimiter, because values hold commas and semicolons of their own."""
    try:
        _, header = next(_records(path, text[:100_000], delimiter), (1, []))
    except InputError:
        return 0, 0
    return sum(name.lower() in required for name in header), len(header)


def _check_header(place: str, names: Sequence[str], required: Sequence[str]) -> None:
    if not names:
        raise InputError(f"{place}: the table is empty.")
    if missing := [name for name in required if name not in names]:
        raise InputError(f"{place}: the header has no column {_quoted(missing)}; it has {_quoted(names)}.")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{place}: the header repeats the column {_quoted(repeated)}.")


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:20])
