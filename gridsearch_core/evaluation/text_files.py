"""What the readers of every format share. A `place` is a file and a line, to start an error with."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gridsearch_core import Box, InputError
from gridsearch_core.input.files import PICTURE_SUFFIXES
from gridsearch_core.input.small_files import read_limited
from gridsearch_core.input.tables import MAX_TABLE_BYTES

# A comma before exactly three digits may separate thousands, so that one is not read as a decimal comma.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)([eE][+-]?\d\d?)?")


def picture_names(folder: Path, files: Sequence[Path]) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in files if path.suffix.lower() in PICTURE_SUFFIXES]


def fields_by_line(path: Path, columns: str) -> Iterator[tuple[str, list[str]]]:
    """The place and the fields of each line that is not blank. Fields and `columns` are separated by white space."""
    text = read_limited(path, MAX_TABLE_BYTES, InputError).decode("utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.split():
            place = f"{path}, line {number}"
            if len(fields) != len(columns.split()):
                raise InputError(f"{place}: expected '{columns}', but found {line.strip()[:100]!r}.")
            yield place, fields


def parse_edges(place: str, edges: Sequence[str]) -> Box:
    for edge in edges:
        if not _NUMBER.fullmatch(edge):
            raise InputError(f"{place}: {edge!r} in the box is not a plain number of pixels, such as 1024 or 12.5.")
    # Beside a decimal comma, the point in 1.100 separates thousands.
    if any("," in edge for edge in edges) and any("." in edge for edge in edges):
        raise InputError(f"{place}: the box {' '.join(edges)} has both commas and points; use one as the decimal mark.")
    x0, y0, x1, y1 = (float(edge.replace(",", ".")) for edge in edges)
    return x0, y0, x1, y1


def has_area(box: Box) -> bool:
    return box[0] < box[2] and box[1] < box[3]


def parse_box(place: str, edges: Sequence[str]) -> Box:
    box = parse_edges(place, edges)
    if not has_area(box):
        raise InputError(f"{place}: the box {' '.join(edges)} is empty; it needs x0 < x1 and y0 < y1.")
    return box
