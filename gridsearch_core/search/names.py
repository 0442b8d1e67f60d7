"""Finding pictures of the index by their ids or paths."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arguments import PathSource
from ..base.cache import once
from ..base.errors import InputError, ShardError, some_of, unavailable_text
from ..base.places import path_and_member
from ..base.results import Stored
from ..base.spelling import composed, on_disk
from ..store.entries import Entry
from ..store.segment import ArraySegment
from ..store.view import View
from .catalogue import in_file_order

Name = PathSource | Stored
"""An id, or a path. `Stored` is never taken for a path."""

# By segment, the ids and files that are not spelt in the composed form, under that form.
_uncomposed: WeakKeyDictionary[ArraySegment, dict[str, set[str]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Spelling:
    """A name as any machine can look it up."""

    given: str
    is_id: bool
    """Whether it can be nothing else."""
    path: str
    """What it stands for on the disk of whoever gave it."""


class _Typed(Spelling):
    """An id or a path. The disk is looked at only if need be."""

    def __init__(self, given: str) -> None:
        vars(self).update(given=given, is_id=False)

    @once
    def path(self) -> str:
        path, member = path_and_member(self.given)
        return self.given if "\0" in self.given else os.path.realpath(on_disk(Path(path))) + member


def is_name(name: object) -> TypeGuard[Name]:
    return isinstance(name, Stored | str | os.PathLike)


def spelling_of(name: Name) -> Spelling:
    return Spelling(name.id, True, name.id) if isinstance(name, Stored) else _Typed(os.fspath(name))


def find(snapshot: View, name: Spelling) -> list[int]:
    """One picture, all those of a file, or none. `name` is an id, or else a path. Its exact spelling comes first."""
    given = name.given

    def forms() -> Iterator[str]:
        yield given
        if name.path != given:
            yield name.path

    def named(text: str) -> dict[int, Entry]:
        return snapshot.find_all([text]) or ({} if name.is_id else snapshot.find_all([text], "holder"))

    if not (found := next(filter(None, map(named, forms())), {})):
        others = {text: held for form in forms() for text in _spellings(snapshot, form) if (held := named(text))}
        if len(others) > 1:
            raise InputError(f"'{given}' could be {' or '.join(map(ascii, sorted(others)))}: give its exact spelling.")
        found = next(iter(others.values()), {})
    return sorted(found, key=lambda picture: in_file_order(found[picture].id, len(found[picture].place)))


def _spellings(snapshot: View, name: str) -> set[str]:
    """All in which the index may have a name."""
    if name.isascii():
        return set()
    for segment in (segment for segment in snapshot.segments if segment not in _uncomposed):
        table: dict[str, set[str]] = {}
        for picture_id, length in zip(segment.entries.ids(), segment.entries.place_lengths.tolist(), strict=True):
            for text in (picture_id, picture_id[: len(picture_id) - length]):
                if composed(text) != text:
                    table.setdefault(composed(text), set()).add(text)
        _uncomposed[segment] = table
    return {key := composed(name)}.union(*(_uncomposed[segment].get(key, ()) for segment in snapshot.segments))


def check_available(missing: Sequence[str], not_found: Sequence[str]) -> None:
    """While a shard is missing, a name that the others lack cannot be called unknown."""
    if not_found and missing:
        first, *others = missing
        nor = f", nor did {some_of(others)}" if others else ""
        raise ShardError(first, f"did not answer{nor}, so {unavailable_text(not_found)}")


def checked_names(ids: Name | Iterable[Name]) -> list[Spelling]:
    """One or several, as a list that can be read again."""
    several = ids.ravel().tolist() if isinstance(ids, np.ndarray) else ids
    names = list(several) if isinstance(several, Iterable) and not isinstance(several, str | bytes) else [several]
    for wrong in (name for name in names if not is_name(name)):
        raise InputError(f"'ids' takes the ids of pictures, which are strings, and not {wrong!r:.80}.")
    return list(map(spelling_of, names))


def find_each(snapshot: View, names: Sequence[Spelling]) -> tuple[set[int], set[int], list[str]]:
    """The pictures that are named themselves, those whose files are, and the names that it does not have."""
    named = snapshot.find_all(texts := {name.given for name in names})
    held = snapshot.find_all(texts - (ids := {entry.id for entry in named.values()}), "holder")
    known, unknown = ids | {entry.holder for entry in held.values()}, []
    for name in (name for name in names if name.given not in known):
        if not (pictures := find(snapshot, name)):
            unknown.append(name.given)
        (named if len(pictures) == 1 else held).update((picture, snapshot.entry(picture)) for picture in pictures)
    return set(named), set(held), list(dict.fromkeys(unknown))


def absent_names(unknown: Sequence[Sequence[str]], index: str, missing: Sequence[str]) -> list[str]:
    """Those that are `unknown` to each shard. That is an error, unless a missing one may have them."""
    everywhere = set(unknown[0]).intersection(*unknown[1:])
    if (names := [name for name in unknown[0] if name in everywhere]) and not missing:
        absent = "is no picture" if len(names) == 1 else "are no pictures"
        quoted = some_of([f"'{name}'" for name in names])
        raise InputError(f"There {absent} {quoted} in the index {index}.")
    return names


def require_all(snapshot: View, names: Sequence[Name]) -> list[Entry]:
    absent_names([[str(name) for name in names if not is_name(name)]], snapshot.name, ())
    named, held, unknown = find_each(snapshot, list(map(spelling_of, names)))
    absent_names([unknown], snapshot.name, ())
    return snapshot.read(np.array(sorted(named | held), np.int64))
