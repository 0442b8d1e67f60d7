"""Turning a worker that hangs into one that has died, whose tasks Dask gives to others."""

import os
import threading
from typing import Self

from distributed import get_worker

# One step can be to download, hash or copy a whole file.
_SLOWEST_BYTES_A_SECOND = 1_000_000
_TICK_SECONDS = 0.25


class Watchdog:
    """Watches one task, which may take any time as long as no step of it takes more than `seconds`.

    A hang that holds the GIL stops this thread too. It also stops the worker's heartbeat, which the scheduler acts on.
    """

    def __init__(self, seconds: float) -> None:
        self._worker = get_worker()
        self._seconds = self._allowed = seconds
        self._waited = 0.0
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, name="gridsearch-watchdog", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def step(self, *_: object) -> None:
        self._waited = 0

    def allow_for(self, size: int) -> None:
        """The next steps work on this many bytes."""
        self.step()
        self._allowed = self._seconds + size / _SLOWEST_BYTES_A_SECOND

    def _watch(self) -> None:
        # Ticks are counted, and not read from a clock, so that time in which the process was suspended is no hang.
        while not self._ended.wait(_TICK_SECONDS):
            self._waited += _TICK_SECONDS
            if self._waited > self._allowed:
                if self._worker.nanny:  # a thread cannot be stopped, and the nanny starts a new process
                    os._exit(1)
                # Without a nanny, the process may be the user's own.
                self._worker.loop.add_callback(self._worker.close, executor_wait=False, reason="gridsearch-task-hung")
                return
