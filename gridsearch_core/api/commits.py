"""Telling whether an index has changed, for those who remember a result."""

from typing import Any
from weakref import WeakKeyDictionary

import xxhash

from .reader import Reader

_marks: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def commit_of(index: Reader[Any]) -> str:
    """Equal to an earlier one, from any process, only if the index holds the same."""
    snapshot = index._latest().snapshot
    if snapshot not in _marks:
        _marks[snapshot] = xxhash.xxh3_64_hexdigest(snapshot.manifest.to_bytes())
    return _marks[snapshot]
