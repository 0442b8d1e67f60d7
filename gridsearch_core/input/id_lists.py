"""A text file of ids, one a line, as editors, shells and spreadsheets save it."""

import re
from collections.abc import Callable
from pathlib import Path

from .tables import read_text

_HEADERS = {"id", "ids", "file", "image", "path", "picture"}
# A spreadsheet ends a row with the separators of its empty columns, and quotes a cell that holds one.
_CELL = re.compile(r'"((?:[^"]|"")*)"[\s,;]*')


def read_ids(path: Path, is_known: Callable[[str], bool]) -> list[str]:
    """An id may itself have quotes, or spaces at its ends, so a line that is known as it stands is left so."""
    ids = []
    for line in re.split(r"[\r\n]+", read_text(path)):
        quoted = _CELL.fullmatch(line.strip())
        bare = quoted[1].replace('""', '"').strip() if quoted else line.strip().rstrip(",; \t")
        if name := line if bare != line and is_known(line) else bare:
            ids.append(name)
    has_header = bool(ids) and ids[0].lower() in _HEADERS and not is_known(ids[0])
    return ids[has_header:]
