"""Metadata from a program or a CSV file, and conditions on it."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.places import path_and_member, possible_holders
from ..base.results import Metadata
from ..base.spelling import caseless, composed, tidied
from .tables import read_table

Value = str | int | float | bool
MetadataSource = str | os.PathLike[str] | Mapping[str, Metadata] | Mapping[Path, Metadata]
"""A CSV file, or metadata by the picture's id or path."""

MAX_METADATA_CHARACTERS = 100_000
_NAME_COLUMNS = ("image", "path", "file", "filename", "id")
_TAGS_MARK = "[]"
_TAG_SEPARATOR = re.compile("[;,|]")


def plain_metadata(metadata: object) -> Metadata:
    """As it will be read back: NumPy's scalars become Python's, dates become text, and tags become a list."""
    if not isinstance(metadata, Mapping):
        raise InputError(f"Metadata must be a mapping, not {metadata!r}.")

    def plain_value(key: object, given: object) -> Any:
        value = str(given) if isinstance(given, np.datetime64) else given
        value = value.item() if isinstance(value, np.generic) else value
        value = value.isoformat() if isinstance(value, date) else value
        is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
        if not (isinstance(key, str) and is_plain):
            raise InputError(
                "Metadata maps strings to strings, finite numbers, booleans, dates or lists of those, "
                f"not {key!r} to {given!r}."
            )
        return value

    def value_or_tags(key: object, given: Any) -> Any:
        given = given.tolist() if isinstance(given, np.ndarray) else given
        if not (isinstance(key, str) and isinstance(given, list | tuple | Set)):
            return plain_value(key, given)
        return [plain_value(key, tag) for tag in (sorted(given, key=str) if isinstance(given, Set) else given)]

    plain = {key: value_or_tags(key, value) for key, value in metadata.items()}
    if sum(len(key) + len(str(value)) for key, value in plain.items()) > MAX_METADATA_CHARACTERS:
        raise InputError(f"A picture's metadata may have at most {MAX_METADATA_CHARACTERS:,} characters.")
    return plain


def key_text(key: str) -> str:
    return caseless(tidied(key))


def value_text(value: Value) -> str:
    """Values are compared as text, for a CSV file and a command line have no types: 45, 45.0 and "45" are equal."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Tables write a whole number as 45.0 where its column has gaps.
    text = re.sub(r"\A(-?[0-9]+)\.0+\Z", r"\1", tidied(str(value)))
    return text.lower() if text.lower() in ("true", "false") else text


def meant_by(wanted: Collection[str], present: Collection[str]) -> set[str]:
    """Of the `present` values, each wanted one as it is spelt, or failing that in any letter case."""
    exact = {value for value in wanted if value in present}
    others = {caseless(value) for value in wanted if value not in exact}
    return exact | {value for value in present if caseless(value) in others} if others else exact


class Cells(dict[str, Value | list[Value]]):
    """The filled cells of a table's row. It speaks only for the table's `columns`, which are given as `key_text`."""

    def __init__(self, cells: Metadata, columns: frozenset[str]) -> None:
        super().__init__(cells)
        self.columns = columns


def updated(stored: Metadata, given: Metadata) -> Metadata:
    """A table's row sets its own columns, and any other metadata replaces all."""
    if not isinstance(given, Cells):
        return given
    return {key: value for key, value in stored.items() if key_text(key) not in given.columns} | given


@dataclass(frozen=True)
class _Given:
    place: str
    name: str
    metadata: Metadata


def _tags_in(cell: str) -> list[str]:
    """Also as pandas writes a list: ['red', 'sale']."""
    is_list = cell.startswith("[") and cell.endswith("]")
    tags = [tag.strip() for tag in _TAG_SEPARATOR.split(cell[1:-1] if is_list else cell)]
    return list(filter(None, (tag.strip("'\"") if is_list else tag for tag in tags)))


def _rows_of(path: Path) -> list[_Given]:
    rows = read_table(path, required=(), telling=_NAME_COLUMNS)
    if not rows:
        raise InputError(f"{path} has no rows below its header.")
    if (column := next((name for name in _NAME_COLUMNS if name in rows[0].cells), None)) is None:
        wanted, present = ", ".join(_NAME_COLUMNS), ", ".join(rows[0].cells)
        raise InputError(f"{path} needs a column that names the picture, one of {wanted}; it has {present}.")
    keys = {title: title.removesuffix(_TAGS_MARK).strip() or title for title in rows[0].cells if title != column}
    if twice := [title for title, key in keys.items() if key != title and key in keys]:
        raise InputError(f"{path} has both the columns '{twice[0]}' and '{keys[twice[0]]}': rename one of them.")
    columns = frozenset(map(key_text, keys.values()))

    def filled(cells: Mapping[str, str]) -> Cells:
        values = {key: cells[title] if key == title else _tags_in(cells[title]) for title, key in keys.items()}
        return Cells(plain_metadata({key: value for key, value in values.items() if value}), columns)

    return [_Given(f"{path}, line {row.line}", row.cells[column], filled(row.cells)) for row in rows]


def keys_in(source: MetadataSource) -> list[str]:
    """As `key_text`."""
    rows = source.values() if isinstance(source, Mapping) else (one.metadata for one in _rows_of(Path(source)))
    return sorted({key_text(key) for row in rows for key in (row.columns if isinstance(row, Cells) else row)})


def metadata_by_id(
    source: MetadataSource, ids: Collection[str], folders: Sequence[Path] = (), away: Collection[str] = ()
) -> dict[str, Metadata]:
    """Match each name to one of `ids`: as it is, or as a path from the CSV file, from `folders`, or from here.

    A name that fits none of them may be one of those that are `away`.
    """
    if isinstance(source, Mapping):
        given = [_Given("the metadata", str(name), plain_metadata(values)) for name, values in source.items()]
    elif isinstance(source, str | os.PathLike):
        given, folders = _rows_of(Path(source)), [Path(source).parent, *folders]
    else:
        raise InputError(f"'metadata' must be a CSV file or a mapping from pictures to their metadata, not {source!r}.")
    find, find_away = (_finder(names, [*folders, Path()]) for names in (ids, away))
    found: dict[str, _Given] = {}
    for one in given:
        try:
            matching = find(one.name) or find_away(one.name)
        except UnicodeEncodeError as error:
            raise InputError(
                f"In {one.place}, {one.name!a} cannot be a file's name in {error.encoding}, this locale's encoding."
            ) from None
        if len(matching) != 1:
            problem = f"could be {' or '.join(sorted(matching))}" if matching else "is not among the pictures"
            raise InputError(f"In {one.place}, '{one.name}' {problem}.")
        if (earlier := found.setdefault(matching.pop(), one)).metadata != one.metadata:
            raise InputError(f"In {one.place}, '{one.name}' is given again, with other values than in {earlier.place}.")
    return {name: one.metadata for name, one in found.items()}


def _finder(ids: Collection[str], folders: Sequence[Path]) -> Callable[[str], set[str]]:
    @cache
    def spellings() -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name in ids:
            found.setdefault(composed(name), set()).add(name)
        return found

    def respelt(name: str) -> set[str]:
        """The pages of a new file are not listed yet, so the file's name is looked up alone too."""
        held = {
            file + name[len(holder) :]
            for holder in possible_holders(name)
            for file in spellings().get(composed(holder), ())
        }
        return spellings().get(composed(name)) or {place for place in held if place in ids}

    def find(name: str) -> set[str]:
        if name in ids or not name or "\0" in name:
            return {name} if name in ids else set()
        forms = {path_and_member(name), path_and_member(name.replace("\\", "/"))}
        paths = {os.path.realpath(folder / path) + rest for folder in folders for path, rest in forms}
        exact = {path for path in paths if path in ids}
        return exact or {found for form in {name, *paths} for found in respelt(form)}

    return find
