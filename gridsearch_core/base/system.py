"""All that differs between Linux, macOS and Windows. No other module asks which of them it runs on."""

import atexit
import gc
import glob
import io
import mmap
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import TypeVar

from .garbage import own_the_collector

if sys.platform == "darwin":
    import fcntl

if sys.platform != "win32":
    import resource
else:
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE

Result = TypeVar("Result")
Hook = Callable[[], object]

_WINDOWS_PATH = re.compile(r"[a-zA-Z]:[\\/]|\\\\")
_PATIENCE_SECONDS = 5.0
_O_OBTAIN_DIR = 0x2000  # of Microsoft's C runtime, which without it opens no folder
_seeking: dict[int, threading.Lock] = {}
_undeleted: set[Path] = set()


def at_fork(*, before: Hook | None = None, in_parent: Hook | None = None, in_child: Hook | None = None) -> None:
    """Call these around every fork of this process. Windows never forks."""
    if sys.platform != "win32":
        hooks = {"before": before, "after_in_parent": in_parent, "after_in_child": in_child}
        os.register_at_fork(**{when: hook for when, hook in hooks.items() if hook})


def patiently(act: Callable[[], Result]) -> Result:
    """Windows refuses a file for as long as another program, be it a virus scanner, is reading or replacing it."""
    if sys.platform == "win32":
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(PermissionError):
                return act()
            time.sleep(0.002)
    return act()


def open_to_hold(path: Path) -> int:
    """A descriptor that stays readable: POSIX keeps a deleted file's bytes, and Windows refuses to delete the file."""
    if sys.platform == "win32":
        return patiently(lambda: os.open(path, os.O_RDONLY | os.O_BINARY))
    return os.open(path, os.O_RDONLY)


def name_of_held(descriptor: int, path: Path) -> str:
    """A name in UTF-8 that leads to an open file. On POSIX its own may be any bytes, and may be gone by now."""
    return str(path) if sys.platform == "win32" else f"/dev/fd/{descriptor}"


def read_at(descriptor: int, length: int, offset: int) -> bytes:
    """Threads may share the descriptor."""
    if sys.platform == "win32":
        with _seeking.setdefault(descriptor, threading.Lock()):
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, length)
    return os.pread(descriptor, length, offset)


def disk_waits() -> int:
    """How often this process has waited for a page of a mapped file. Windows does not say."""
    if sys.platform == "win32":
        return 0
    return resource.getrusage(resource.RUSAGE_SELF).ru_majflt


def fetch_no_more_than_read(mapping: mmap.mmap, start: int, length: int) -> None:
    """Or else the system reads up to megabytes around each page that is not in memory."""
    if sys.platform != "win32":
        with suppress(OSError):
            mapping.madvise(mmap.MADV_RANDOM, start - start % mmap.PAGESIZE, length)


def fetch_ahead(mapping: mmap.mmap, runs: Iterable[tuple[int, int]]) -> None:
    """Start reading from the disk at each offset, for its length."""
    if sys.platform != "win32":
        with suppress(OSError):
            for start, length in runs:
                mapping.madvise(mmap.MADV_WILLNEED, start - start % mmap.PAGESIZE, length + start % mmap.PAGESIZE)


def identity(status: os.stat_result, path: Path) -> tuple[int, int | Path]:
    """The same under all names of a file. Some of Windows' network drives give every file the number 0."""
    return status.st_dev, status.st_ino or path


def state_of_held(status: os.stat_result) -> tuple[int, ...]:
    """It differs once an open file has been written to, or its name leads to another."""
    if sys.platform == "win32":  # where an open file keeps its name, and `stat` and `fstat` disagree on the rest
        return status.st_size, status.st_mtime_ns
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def changed_at(path: Path, status: os.stat_result) -> int:
    """In nanoseconds. Unlike the time of modification, no copy or editor sets it back."""
    if sys.platform == "win32":  # where `st_ctime` is the time of creation
        read_attributes, share_all, existing, even_a_folder, basic_info = 0x80, 7, 3, 0x02000000, 0
        handle = wintypes.HANDLE(
            _kernel.CreateFileW(str(path), read_attributes, share_all, None, existing, even_a_folder, None)
        )
        times = (ctypes.c_int64 * 5)()  # created, read, written, changed, in ticks of 100 ns since 1601; attributes
        is_known = _kernel.GetFileInformationByHandleEx(handle, basic_info, times, ctypes.sizeof(times))
        _kernel.CloseHandle(handle)
        if is_known and times[3]:  # FAT keeps no such time
            return (times[3] - 116_444_736_000_000_000) * 100
    return status.st_ctime_ns


def flush(path: Path) -> None:
    """Make a file, or the list of names in a folder, survive a power cut."""
    if sys.platform != "win32":
        _flush(os.open(path, os.O_RDONLY))
    elif path.is_dir():
        with suppress(OSError):  # not every file system can, and it takes the right to add files to the folder
            _flush(os.open(path, os.O_RDWR | _O_OBTAIN_DIR))
    else:
        # Only a handle that may write can be flushed. In text mode, opening it would cut off a last byte 26.
        _flush(patiently(lambda: os.open(path, os.O_RDWR | os.O_BINARY)))


def _flush(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            with suppress(OSError):  # a network drive has none to empty
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def give_access(path: Path, like: os.stat_result) -> None:
    """The group, owner and permissions of another file, as far as this user and this drive allow."""
    if sys.platform != "win32":  # where a new file has those of its folder
        for owner, group in ((-1, like.st_gid), (like.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, owner, group)
        with suppress(OSError):
            path.chmod(stat.S_IMODE(like.st_mode))


def delete_unless_held(path: Path) -> bool:
    """Whether it is gone. Windows keeps a file that any process has open or mapped."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if sys.platform != "win32":
            raise
        return False
    return True


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Deleted afterwards. On Windows, files that a traceback still holds go with the next such folder, or at exit."""
    folder = Path(tempfile.mkdtemp(prefix="gridsearch-"))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        if sys.platform == "win32":
            _undeleted.add(folder)
            _delete_scratch_folders()


@atexit.register
def _delete_scratch_folders() -> None:
    for folder in _undeleted.copy():
        if folder.exists():
            gc.collect()
            shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            _undeleted.discard(folder)


def collect_garbage_sparingly() -> None:
    """For a process that is all ours. The imported libraries are most of its objects, and none of them is garbage.

    Python would go through them all several times while they are imported, and again at exit.
    """
    own_the_collector()
    atexit.register(gc.freeze)
    atexit.register(_delete_scratch_folders)  # runs before the freeze, after which nothing is collected


def is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return True  # a junction
    return entry.is_symlink()


def path_of_any_system(name: str) -> PurePath:
    """An absolute path, read by the rules of the system that spelt it."""
    return PureWindowsPath(name) if _WINDOWS_PATH.match(name) else PurePosixPath(name)


def command_line(arguments: Iterable[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(arguments) if sys.platform == "win32" else shlex.join(arguments)


def typed_arguments() -> list[str]:
    """The shells of Windows leave `*`, `?` and `~` to the program. Brackets, `$` and `%` are part of a name."""
    if sys.platform != "win32":
        return sys.argv[1:]
    arguments: list[str] = []
    for typed in sys.argv[1:]:
        text = os.path.expanduser(typed) if re.match(r"~([\\/]|$)", typed) else typed  # noqa: PTH111
        matches = glob.glob(text.replace("[", "[[]")) if re.search(r"[*?]", text) else []  # noqa: PTH207
        arguments += sorted(matches) or [text]
    return arguments


def prepare_output() -> None:
    """Let any name be printed. Into a pipe or a file, Windows would write a code page that has few letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_code_page = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding="utf-8" if is_code_page else None, errors="backslashreplace")
