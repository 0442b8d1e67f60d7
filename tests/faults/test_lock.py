import errno
import os
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from faults.harness import HANG, checked_contents, child, create, holding, in_child, put, receive, reopen

from gridsearch_core import IndexLockedError, StoreError
from gridsearch_core.store.lock import HOLDER, LOCK, locked


def test_a_second_writer_is_told_who_holds_the_lock(index):
    def refusal():
        with pytest.raises(IndexLockedError) as caught:
            put(reopen(index.path, lock_timeout=0.01), 20)
        return str(caught.value)

    messages = []

    def try_to_write(_):
        if not messages:
            with ThreadPoolExecutor(1) as pool:
                messages.extend([refusal(), pool.submit(refusal).result(), in_child(refusal)])

    index.retrain(progress=try_to_write)
    assert len(messages) == 3
    assert all(f"process {os.getpid()} on " in message and "thread MainThread" in message for message in messages)
    assert checked_contents(index.path) == holding(*range(13))


def test_writers_in_threads_and_processes_take_turns_from_creation_on(tmp_path):
    def write(first):
        return len(create(tmp_path / "index", range(first, first + 6))) >= 6

    with ExitStack() as stack:
        pipes = [stack.enter_context(child(lambda pipe, n=n: pipe.send(write(n))))[1] for n in (0, 6)]
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(write, (12, 18)))
        assert all(map(receive, pipes))
    assert checked_contents(tmp_path / "index") == holding(*range(24))


def test_neither_a_killed_holder_nor_its_living_child_keeps_the_lock(index):
    def hold(pipe):
        def fork_and_wait(_):
            if not os.fork():
                pipe.send(os.getpid())
            signal.pause()

        index.retrain(progress=fork_and_wait)

    with child(hold) as (holder, pipe), ThreadPoolExecutor(1) as pool:
        grandchild = receive(pipe)
        try:
            with pytest.raises(IndexLockedError, match=f"process {holder.pid} on "):
                put(reopen(index.path, lock_timeout=0), 20)
            waiting = pool.submit(put, reopen(index.path), 21)
            holder.kill()
            waiting.result(HANG)
        finally:
            os.kill(grandchild, signal.SIGKILL)
    assert checked_contents(index.path) == holding(*range(13), 21)


def test_a_child_that_exits_through_its_parents_write_leaves_it_alone(index):
    def work():
        parent, refusals = os.getpid(), []

        def fork_and_exit(progress):
            if progress.done == progress.total:
                if not (process := os.fork()):
                    sys.exit()
                os.waitpid(process, 0)
                with pytest.raises(IndexLockedError, match=f"process {parent} on ") as caught:
                    put(reopen(index.path, lock_timeout=0), 20)
                refusals.append(caught)

        index.remove("p0")
        try:
            index.compact(progress=fork_and_exit)
        except SystemExit:
            os._exit(0)
        return len(refusals)

    assert in_child(work)
    assert checked_contents(index.path) == holding(*range(1, 13))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_read_and_not_written(index, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.raises(StoreError, match="its file system has no locks"):
        put(index, 20)
    assert checked_contents(index.path) == holding(*range(13))


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="Only root can act as two users.")
@pytest.mark.parametrize("shared_from", ["the start", "later"])
def test_a_second_user_who_may_write_the_folder_takes_turns(shared_from):
    def as_other(work):
        return in_child(lambda: (os.setuid(54321), work())[1])

    def refusal():
        with pytest.raises((IndexLockedError, StoreError)) as caught:
            put(reopen(folder, lock_timeout=0.02), 20)
        return str(caught.value)

    def note():
        with locked(folder, 0):
            return (folder / HOLDER).read_text() == f"process {os.getpid()} on" + held.partition(" on")[2]

    with tempfile.TemporaryDirectory() as name:  # no other user may enter pytest's own
        (folder := Path(name)).chmod(0o777 if shared_from == "the start" else 0o755)
        index = create(folder, range(3))
        if shared_from == "later":
            assert "Permission denied" in as_other(refusal)
            folder.chmod(0o777)
        with locked(folder, 0):
            held = (folder / HOLDER).read_text()
            assert held in as_other(refusal)
        assert bool((folder / LOCK).stat().st_mode & 0o002) == (shared_from == "the start")
        (folder / HOLDER).write_text("a killed writer")
        assert as_other(note)
        as_other(lambda: (put(other := reopen(folder), 3), other.remove("p0"), other.compact()))
        put(index, 4)
        assert checked_contents(folder) == holding(1, 2, 3, 4)
