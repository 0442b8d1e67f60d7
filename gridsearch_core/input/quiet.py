"""Hiding Pillow's warnings from one thread, where `warnings.catch_warnings` would change those of all threads."""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_NOTHING, _PILLOW = re.compile(r"(?!)"), re.compile(r"PIL\.")


class _ThreadsPattern(threading.local):
    """Stands for a filter's module pattern. Matching runs no Python, so no thread can shift the filters under it."""

    match: Any = _NOTHING.match
    pattern = _NOTHING.pattern

    def __reduce__(self) -> tuple[Any, ...]:
        """Some libraries send the filters to their worker processes."""
        return re.compile, (self.pattern,)


_modules = _ThreadsPattern()
_FILTER = ("ignore", None, Warning, _modules, 0)


@contextmanager
def without_pillow_warnings() -> Iterator[None]:
    filters: Any = warnings.filters
    before, _modules.match = _modules.match, _PILLOW.match
    filters.insert(0, _FILTER)
    try:
        yield
    finally:
        _modules.match = before
        with suppress(ValueError):  # the host has reset its filters
            filters.remove(_FILTER)


def _drop_filters_of_other_threads() -> None:
    filters: Any = warnings.filters
    filters[:] = [entry for entry in filters if entry is not _FILTER]


os.register_at_fork(after_in_child=_drop_filters_of_other_threads)
