"""The writer's lock. The operating system holds it, so it ends with its process, however that ends."""

import errno
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import IndexLockedError
from .files import explained

if TYPE_CHECKING:
    import filelock  # it is slow to import, and a search takes no lock

LOCK = "gridsearch-writer.lock"
HOLDER = "gridsearch-writer.txt"

# Often enough to get in between the commits of a writer that adds one picture after another.
_POLL_SECONDS = 0.005
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def _acquired(folder: Path, timeout: float) -> "filelock.BaseFileLock":
    import filelock

    path, deadline = folder / LOCK, time.monotonic() + timeout
    # Whoever may write the folder may write the lock. A soft lock, which is a file's existence, outlives a crash.
    lock = filelock.FileLock(path, mode=folder.stat().st_mode & 0o666 | 0o600, fallback_to_soft=False)
    try:
        try:
            lock.acquire(timeout, _POLL_SECONDS)
        except PermissionError:
            if not (path.exists() and os.access(folder, os.W_OK)):
                raise
            while not _removed_if_free(path):
                if timeout >= 0 and time.monotonic() > deadline:
                    raise filelock.Timeout(str(path)) from None
                time.sleep(_POLL_SECONDS)
            lock.acquire(timeout if timeout < 0 else max(0, deadline - time.monotonic()), _POLL_SECONDS)
    except OSError as error:
        if error.errno in _NO_LOCKS:
            cause = "its file system has no locks, which keep writers apart; keep it on a disk that has"
            raise OSError(error.errno, cause) from error
        raise
    return lock


def _removed_if_free(path: Path) -> bool:
    """For another user's lock file, as in a folder that was copied, or shared later. Its waiters open the new one."""
    import filelock

    with suppress(FileNotFoundError), path.open("rb") as file:
        if not filelock.lock_descriptor(file.fileno(), blocking=False):
            return False
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            path.unlink()
    return True


@contextmanager
def locked(folder: Path, timeout: float) -> Iterator[None]:
    import filelock

    process = os.getpid()
    with explained(f"write the index {folder}"):
        try:
            lock = _acquired(folder, timeout)
        except filelock.Timeout:
            holder = "another writer"
            with suppress(OSError):
                holder = (folder / HOLDER).read_text("utf-8", "replace") or holder
            raise IndexLockedError(f"The index {folder} is being written by {holder}: try again later.") from None
    try:
        with suppress(OSError):  # only a courtesy to other writers
            holder = f"process {process} on {socket.gethostname()}, thread {threading.current_thread().name}"
            if (folder / HOLDER).exists():  # that of a killed writer may be another user's
                (folder / HOLDER).unlink()
            (folder / HOLDER).write_text(holder, "utf-8", "replace")
        yield
    finally:
        if os.getpid() == process:  # a child that was forked meanwhile holds nothing
            with suppress(OSError):
                (folder / HOLDER).unlink()
            lock.release()
