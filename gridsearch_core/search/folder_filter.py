"""Which pictures lie in a folder, or below it."""

import re
from collections.abc import Iterable
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arguments import resolved
from ..base.arrays import Array
from ..base.errors import InputError, some_of
from ..base.spelling import caseless, tidied
from ..input.locations import is_url
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .value_tables import Table

_tables: WeakKeyDictionary[SegmentReader, Table] = WeakKeyDictionary()


def _spelt(folder: str) -> str:
    """Alike on every system, and with a slash at its end, so that `2021/` is no prefix of `2021-old/`."""
    return tidied(folder.replace("\\", "/")).rstrip("/") + "/"


def _table(segment: SegmentReader) -> Table:
    if segment not in _tables:
        numbers: dict[str, int] = {}
        number = cache(lambda folder: numbers.setdefault(_spelt(folder), len(numbers)))
        files = segment.entries.files()
        which = np.array([number(file.replace("\\", "/").rpartition("/")[0]) if file else -1 for file in files], int)
        _tables[segment] = Table(numbers, np.flatnonzero(which >= 0), which[which >= 0])
    return _tables[segment]


def in_folders(names: Iterable[str], view: View[SegmentReader], *, must_exist: bool) -> Array:
    """A name is a path from here, or failing that the end of just one folder's path. Its exact case comes first."""
    tables = [(first, _table(segment)) for first, segment in zip(view.firsts.tolist(), view.segments, strict=False)]

    def below(folder: str, *, any_case: bool = False) -> Array:
        found = np.zeros_like(view.alive)
        for first, table in tables:
            numbers = table.in_any_case.starting(caseless(folder)) if any_case else table.as_spelt.starting(folder)
            found[first + table.pictures[table.mask([numbers])[table.which]]] = True
        return np.asarray(found & view.alive)

    def ending_in(name: str) -> list[str]:
        end = re.compile(f".*?/{re.escape(_spelt(name).removeprefix('./'))}", re.IGNORECASE | re.DOTALL)
        return sorted(
            {
                found[0]
                for first, table in tables
                for number in np.flatnonzero(table.counts(view.alive[first:])).tolist()
                if (found := end.match(table.texts[number]))
            }
        )

    def meant_by(name: str) -> Array:
        if not name:
            raise InputError("The filter on 'folder' needs a folder's path, and not an empty text.")
        path = name if is_url(name) else str(resolved(name))
        # As it is typed too, for the pictures may be on another machine.
        for any_case in (False, True):
            for folder in dict.fromkeys(map(_spelt, (name, path))):
                if (found := below(folder, any_case=any_case)).any():
                    return found
        if len(folders := ending_in(name)) > 1:
            raise InputError(f"The folder '{name}' could be {some_of(folders)}: give more of its path.")
        if must_exist and not folders:
            raise InputError(f"No picture of the index is in the folder '{name}', or below it.")
        return below(folders[0]) if folders else found

    inside = np.zeros_like(view.alive)
    for name in names:
        inside |= meant_by(name)
    return inside
