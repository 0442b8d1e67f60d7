"""What differs between operating systems. Every test runs on each of them."""

import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gridsearch_plugins
import pytest

import gridsearch_core
from gridsearch_core.base import system
from gridsearch_core.input.locations import is_url, stamp_of

PARTICULAR = re.compile(
    r"\bos\.(register_at_fork|fork|pread|pwrite|fsync|fdatasync|name|uname|kill|killpg|[fl]?chown|fchmod|gete?[ug]id"
    r"|sched_\w+|sysconf|statvfs|\w+xattr|O_(BINARY|NOFOLLOW|DIRECTORY|CLOEXEC|NONBLOCK))\b"
    r"|\b(sys\.platform|platform\.system|st_ctime|st_ino|shlex|TemporaryDirectory|SIG(KILL|ALRM|HUP|USR\d))|[\"']/(dev|proc|tmp)/"
    r"|^\s*(import|from) (fcntl|resource|pwd|grp|termios|msvcrt|winreg)\b"
)


def test_no_other_module_uses_what_only_some_systems_have():
    packages = [Path(package.__file__).parent for package in (gridsearch_core, gridsearch_plugins)]
    files = [file for package in packages for file in package.rglob("*.py")]
    users = {file for file in files if any(map(PARTICULAR.search, file.read_text("utf-8").splitlines()))}
    assert users == {Path(system.__file__)}


def test_threads_read_any_bytes_through_one_descriptor(tmp_path):
    content = (b"\r\n\x1a" + bytes(range(256))) * 40  # Windows' text mode changes the first two and stops at the third
    (tmp_path / "file").write_bytes(content)
    descriptor, offsets = system.open_to_hold(tmp_path / "file"), range(0, len(content) + 100, 7)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda offset: system.read_at(descriptor, 300, offset), offsets))
    os.close(descriptor)
    assert found == [content[offset : offset + 300] for offset in offsets]


def test_a_held_file_stays_readable_and_can_be_deleted_afterwards(tmp_path):
    (path := tmp_path / "file").write_bytes(b"kept")
    descriptor = system.open_to_hold(path)
    assert system.delete_unless_held(path) == (not path.exists())
    assert system.read_at(descriptor, 9, 0) == b"kept"
    os.close(descriptor)
    assert (system.delete_unless_held(path), path.exists()) == (True, False)


def test_a_file_that_is_still_open_in_a_scratch_folder_hides_no_error_and_goes_in_the_end():
    with pytest.raises(ZeroDivisionError), system.scratch_folder() as folder:
        file = (folder / "file").open("wb")
        file.write(1 / 0)
    file.close()
    with system.scratch_folder() as another:
        assert another.is_dir()
    assert not (folder.exists() or another.exists())


def test_a_file_is_replaced_while_another_program_reads_it_for_a_moment(tmp_path):
    (old := tmp_path / "old").write_text("old")
    (new := tmp_path / "new").write_text("new")
    (closing := threading.Timer(0.1, old.open().close)).start()
    system.patiently(lambda: new.replace(old))
    closing.join()
    assert old.read_text() == "new"


def test_a_file_that_is_rewritten_with_its_old_size_and_time_has_another_stamp(tmp_path):
    (path := tmp_path / "é 写真.jpg").write_bytes(b"one")
    before, status = stamp_of(path), path.stat()
    assert stamp_of(path) == before
    time.sleep(0.05)  # longer than a tick of the file system's clock
    path.write_bytes(b"two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamp_of(path)[:2] == before[:2]
    assert stamp_of(path) != before


def test_files_and_folders_are_flushed(tmp_path, monkeypatch):
    (tmp_path / "file").write_bytes(b"1\x1a")
    flushed, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (fsync(descriptor), flushed.append(descriptor)))
    system.flush(tmp_path / "file")
    system.flush(tmp_path)
    assert (len(flushed), (tmp_path / "file").read_bytes()) == (2, b"1\x1a")


@pytest.mark.skipif(sys.platform == "win32", reason="macOS is imitated with POSIX calls")
def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="darwin"))
    imitation = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, command: asked.append(command))
    monkeypatch.setattr(system, "fcntl", imitation, raising=False)
    system.flush(tmp_path)
    assert asked == [51]


def test_files_without_numbers_are_told_apart():
    unnumbered = SimpleNamespace(st_dev=1, st_ino=0)
    assert system.identity(unnumbered, Path("a")) != system.identity(unnumbered, Path("b"))


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("/home/x/a\\b.jpg", ("home", "x", "a\\b.jpg")),
        ("C:\\x\\a.jpg", ("x", "a.jpg")),
        ("c://x/a.jpg", ("x", "a.jpg")),
        ("\\\\nas\\share\\x\\a.jpg", ("x", "a.jpg")),
    ],
)
def test_a_path_of_any_system_is_absolute_and_no_url(name, parts):
    path = system.path_of_any_system(name)
    assert (path.is_absolute(), path.parts[1:], is_url(name)) == (True, parts, False)


def test_on_windows_wildcards_are_expanded_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a1.jpg", "a[1].jpg", "b.png"):
        Path(name).touch()
    typed = ["a[1].jpg", "%PATH%", "$PATH", "~b.png", "why?", "*.jpg", "a[1].*"]
    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="win32", argv=["gridsearch", *typed]))
    assert system.typed_arguments() == [*typed[:5], "a1.jpg", "a[1].jpg", "a[1].jpg"]


def test_any_name_is_printed_into_a_pipe():
    code = "from gridsearch_core.base.system import prepare_output; prepare_output(); print('\\xe9\\u5199')"
    assert subprocess.check_output([sys.executable, "-c", code]).decode().strip() == "é写"
