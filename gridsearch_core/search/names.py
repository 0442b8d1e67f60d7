"""Finding pictures of the index by their ids or paths."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arguments import PathSource
from ..base.errors import InputError, ShardError, some_of, unavailable_text
from ..base.places import path_and_member
from ..base.results import Stored
from ..base.spelling import composed, on_disk
from ..store.entries import Entry
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .catalogue import in_file_order

Name = PathSource | Stored
"""An id, or a path. `Stored` is never taken for a path."""

# By segment, the ids and files that are not spelt in the composed form, under that form.
_uncomposed: WeakKeyDictionary[SegmentReader, dict[str, set[str]]] = WeakKeyDictionary()


def find(snapshot: View[SegmentReader], name: object) -> list[int]:
    """One picture, all those of a file, or none. `name` is an id, or else a path. Its exact spelling comes first."""
    if not isinstance(name, Stored | str | os.PathLike):
        return []
    given = name.id if isinstance(name, Stored) else os.fspath(name)

    def forms() -> Iterator[str]:
        yield given
        if "\0" not in given and not isinstance(name, Stored):  # only now is the disk looked at
            path, member = path_and_member(given)
            yield os.path.realpath(on_disk(Path(path))) + member

    def named(text: str) -> dict[int, Entry]:
        return snapshot.find_all([text]) or ({} if isinstance(name, Stored) else snapshot.find_all([text], "holder"))

    if not (found := next(filter(None, map(named, forms())), {})):
        others = {text: held for form in forms() for text in _spellings(snapshot, form) if (held := named(text))}
        if len(others) > 1:
            raise InputError(f"'{given}' could be {' or '.join(map(ascii, sorted(others)))}: give its exact spelling.")
        found = next(iter(others.values()), {})
    return sorted(found, key=lambda picture: in_file_order(found[picture].id, len(found[picture].place)))


def _spellings(snapshot: View[SegmentReader], name: str) -> set[str]:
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


def require(snapshot: View[SegmentReader], name: object) -> list[int]:
    if not (pictures := find(snapshot, name)):
        name = name.id if isinstance(name, Stored) else name
        check_available(snapshot, [str(name)])
        raise InputError(f"There is no picture '{name}' in the index {snapshot.name}.")
    return pictures


def locate(snapshot: View[SegmentReader], name: object) -> tuple[SegmentReader, int]:
    return snapshot.locate(require(snapshot, name)[0])


def check_available(snapshot: View[SegmentReader], not_found: Sequence[str]) -> None:
    """While a shard is missing, a name that the others lack cannot be called unknown."""
    if not_found and snapshot.missing:
        first, *others = snapshot.missing
        nor = f", nor did {some_of(others)}" if others else ""
        raise ShardError(first, f"did not answer{nor}, so {unavailable_text(not_found)}")


def checked_names(ids: Name | Iterable[Name]) -> list[Name]:
    """One or several, as a list that can be read again."""
    several = ids.ravel().tolist() if isinstance(ids, np.ndarray) else ids
    names = list(several) if isinstance(several, Iterable) and not isinstance(several, str | bytes) else [several]
    for wrong in (name for name in names if not isinstance(name, str | os.PathLike | Stored)):
        raise InputError(f"'ids' takes the ids of pictures, which are strings, and not {wrong!r:.80}.")
    return names


def find_each(snapshot: View[SegmentReader], names: Sequence[Name]) -> tuple[set[int], set[int], list[str]]:
    """The pictures that are named themselves, those whose files are, and the names that only a missing shard can
    have. Raises InputError for unknown names."""
    texts = {name: name.id if isinstance(name, Stored) else os.fspath(name) for name in names}
    named = snapshot.find_all(texts.values())
    held = snapshot.find_all(set(texts.values()) - (ids := {entry.id for entry in named.values()}), "holder")
    known, unknown = ids | {entry.holder for entry in held.values()}, []
    for name, text in (pair for pair in texts.items() if pair[1] not in known):
        if not (pictures := find(snapshot, name)):
            unknown.append(text)
        (named if len(pictures) == 1 else held).update((picture, snapshot.entry(picture)) for picture in pictures)
    if unknown and not snapshot.missing:
        absent = "is no picture" if len(unknown) == 1 else "are no pictures"
        quoted = some_of([f"'{text}'" for text in unknown])
        raise InputError(f"There {absent} {quoted} in the index {snapshot.name}.")
    return set(named), set(held), list(dict.fromkeys(unknown))


def require_all(snapshot: View[SegmentReader], names: Sequence[Name]) -> list[Entry]:
    for wrong in (name for name in names if not isinstance(name, str | os.PathLike | Stored)):
        require(snapshot, wrong)
    named, held, _ = find_each(snapshot, names)
    return snapshot.read(np.array(sorted(named | held), np.int64))
