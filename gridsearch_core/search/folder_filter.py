"""Which pictures lie in a folder, or below it."""

import re
from collections.abc import Collection
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, some_of
from ..base.spelling import caseless, tidied
from ..store.segment import ArraySegment
from ..store.view import View
from .value_tables import Table

_tables: WeakKeyDictionary[ArraySegment, Table] = WeakKeyDictionary()


def _spelt(folder: str) -> str:
    """Alike on every system, and with a slash at its end, so that `2021/` is no prefix of `2021-old/`."""
    return tidied(folder.replace("\\", "/")).rstrip("/") + "/"


def _table(segment: ArraySegment) -> Table:
    if segment not in _tables:
        numbers: dict[str, int] = {}
        number = cache(lambda folder: numbers.setdefault(_spelt(folder), len(numbers)))
        files = segment.entries.files()
        which = np.array([number(file.replace("\\", "/").rpartition("/")[0]) if file else -1 for file in files], int)
        _tables[segment] = Table(numbers, np.flatnonzero(which >= 0), which[which >= 0])
    return _tables[segment]


def _tables_of(view: View) -> list[tuple[int, Table]]:
    return [(first, _table(segment)) for first, segment in zip(view.firsts.tolist(), view.segments, strict=False)]


def _below(view: View, folder: str, any_case: bool = False) -> Array:
    found = np.zeros_like(view.alive)
    for first, table in _tables_of(view):
        numbers = table.in_any_case.starting(caseless(folder)) if any_case else table.as_spelt.starting(folder)
        found[first + table.pictures[table.mask([numbers])[table.which]]] = True
    return np.asarray(found & view.alive)


def _readings(name: str, path: str) -> dict[str, tuple[str, bool]]:
    """The likeliest first. As it is typed too, for the pictures may be on another machine."""
    return {f"{n} {case}": (_spelt(text), case) for case in (False, True) for n, text in enumerate((name, path))}


def meanings_of(name: str, path: str, view: View) -> list[str]:
    """The first reading of a name under which there are pictures, or else the folders whose paths end in it.

    `path` is what it stands for on the user's disk.
    """
    for label, reading in _readings(name, path).items():
        if _below(view, *reading).any():
            return [label]
    end = re.compile(f".*?/{re.escape(_spelt(name).removeprefix('./'))}", re.IGNORECASE | re.DOTALL)
    return [
        found[0]
        for first, table in _tables_of(view)
        for number in np.flatnonzero(table.counts(view.alive[first:])).tolist()
        if (found := end.match(table.texts[number]))
    ]


def in_folder(name: str, path: str, meanings: Collection[str], view: View, must_exist: bool) -> Array:
    """A name is a path from here, or failing that the end of just one folder's path. Its exact case comes first."""
    if not name:
        raise InputError("The filter on 'folder' needs a folder's path, and not an empty text.")
    for label, reading in _readings(name, path).items():
        if label in meanings:
            return _below(view, *reading)
    if len(folders := sorted(meanings)) > 1:
        raise InputError(f"The folder '{name}' could be {some_of(folders)}: give more of its path.")
    if must_exist and not folders:
        raise InputError(f"No picture of the index is in the folder '{name}', or below it.")
    return _below(view, folders[0]) if folders else np.zeros_like(view.alive)
