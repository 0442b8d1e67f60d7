import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from faults.harness import HANG, checked_contents, child, create, holding, in_child, put, receive, reopen

from gridsearch_core import IndexLockedError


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
