"""Structures that are built from a model's array. A component keeps no state, so they live as long as that array."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from gridsearch_core.plugin import Array

Built = TypeVar("Built")

_by_array: dict[int, dict[Hashable, Any]] = {}


def derived(array: Array, key: Hashable, build: Callable[[Array], Built]) -> Built:
    """`build(array)`, made once for all threads. The result must not refer to the array, or neither is ever freed."""
    fresh: dict[Hashable, Any] = {}
    known = _by_array.setdefault(id(array), fresh)
    if known is fresh:
        weakref.finalize(array, _by_array.pop, id(array))
    # One lock a process: a child that is forked during a build would wait for the parent's for ever.
    with known.setdefault(("lock", os.getpid()), threading.Lock()):
        if key not in known:
            known[key] = build(array)
        return cast(Built, known[key])
