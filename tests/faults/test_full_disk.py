import errno
import os
import resource
import shutil
import subprocess
from contextlib import suppress
from itertools import count

import pytest
from faults.harness import MANIFEST, checked_contents, create, holding, in_child, orphans, put, reopen

from gridsearch_core import StoreError


def refusal(change, path):
    try:
        change.run(path)
    except StoreError as error:
        return str(error)
    return None


def check_refused_whole(change, path, message):
    assert f"{path}: " in message
    if (path / MANIFEST).exists():
        assert change.allows(checked_contents(path))
        assert not orphans(path)
    else:
        assert change.name in ("create", "backup")


def check_works_again(change, path):
    if not (path / MANIFEST).exists() or checked_contents(path) != change.after:
        change.run(path)
    with reopen(path, lock_timeout=0) as index:
        put(index, 98)
        put(index, 99)
        index.remove("p98")
    assert checked_contents(path) == change.after | holding(99)
    shutil.rmtree(path)


def test_no_space_at_each_flush(change, tmp_path, monkeypatch):
    path = tmp_path / "index"
    for fatal in count():
        calls = count()

        def fsync(descriptor, calls=calls, fatal=fatal):
            if next(calls) >= fatal:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            message = refusal(change, change.prepare(path))
        if message is None:
            break
        assert "No space left on device" in message
        check_refused_whole(change, path, message)
        check_works_again(change, path)
    assert fatal >= 2


def test_a_limit_on_the_size_of_files(change, tmp_path, capfd):
    path = tmp_path / "index"

    def limited(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        return refusal(change, path)

    for size in (0, 300, 5_000, 13_000):
        change.prepare(path)
        message = in_child(lambda size=size: limited(size))
        assert message or size > 300
        if message:
            assert any(cause in message for cause in ("File too large", "No space left", "is the disk full?"))
            check_refused_whole(change, path, message)
        check_works_again(change, path)
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = subprocess.run(f"mount -t tmpfs -o size=1m tmpfs '{disk}'", shell=True, capture_output=True)
    if mounted.returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_that_is_really_full(change, small_disk):
    path, filler, refused = small_disk / "index", small_disk / "filler", 0
    for pages in (0, 1, 4, 9, 20):
        change.prepare(path)
        with filler.open("wb", buffering=0) as file:
            with suppress(OSError):
                for _ in range(512):
                    file.write(bytes(4096))
            file.truncate(file.tell() - pages * 4096)
        if message := refusal(change, path):
            refused += 1
            assert "No space left on device" in message or "is the disk full?" in message
            check_refused_whole(change, path, message)
        filler.unlink()
        check_works_again(change, path)
    assert refused


def test_a_backup_can_go_to_a_mount_point(small_disk, tmp_path):
    create(tmp_path / "index", range(3)).backup(small_disk)
    assert checked_contents(small_disk) == holding(0, 1, 2)
