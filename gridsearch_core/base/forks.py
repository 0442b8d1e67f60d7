"""Making a fork wait for running extractors. A child would inherit the locks of their native libraries as held."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Hooks run last to first. Ours must come first, for an extractor may be waiting for the compiler's lock.
from . import kernels  # noqa: F401
from .system import at_fork


class _Gate:
    def __init__(self) -> None:
        self._reset()
        at_fork(before=self._close, in_parent=self._open, in_child=self._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._inside: set[int] = set()
        self._forking: set[int] = set()

    def _close(self) -> None:
        with self._changed:
            self._forking.add(threading.get_ident())
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._inside <= self._forking)  # an extractor may itself fork

    def _open(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._forking)
            self._inside.add(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._inside.discard(threading.get_ident())
                self._changed.notify_all()


no_forks = _Gate().held
