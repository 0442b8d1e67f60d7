"""The writer's lock. The operating system holds it, so it ends with its process, however that ends."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..base.errors import IndexLockedError
from .files import explained

LOCK = "gridsearch-writer.lock"
HOLDER = "gridsearch-writer.txt"

# Often enough to get in between the commits of a writer that adds one picture after another.
_POLL_SECONDS = 0.005


@contextmanager
def locked(folder: Path, timeout: float) -> Iterator[None]:
    lock, process = filelock.FileLock(folder / LOCK), os.getpid()
    with explained(f"write the index {folder}"):
        try:
            lock.acquire(timeout, _POLL_SECONDS)
        except filelock.Timeout:
            holder = "another writer"
            with suppress(OSError):
                holder = (folder / HOLDER).read_text("utf-8", "replace") or holder
            raise IndexLockedError(f"The index {folder} is being written by {holder}: try again later.") from None
    try:
        with suppress(OSError):  # only a courtesy to other writers
            holder = f"process {process} on {socket.gethostname()}, thread {threading.current_thread().name}"
            (folder / HOLDER).write_text(holder, "utf-8", "replace")
        yield
    finally:
        if os.getpid() == process:  # a child that was forked meanwhile holds nothing
            with suppress(OSError):
                (folder / HOLDER).unlink()
            lock.release()
