"""Searches and backups beside a writer."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest
from faults.harness import (
    FORK,
    HANG,
    at_each_store_line,
    checked_contents,
    child,
    contents,
    create,
    holding,
    in_child,
    put,
    receive,
    reopen,
    repeating,
)
from numba.core.compiler_lock import global_compiler_lock

from gridsearch_core import Index
from gridsearch_core.base.kernels import kernel
from gridsearch_core.demo import LOGO_NAMES, draw_scene
from gridsearch_core.store import array_file, snapshot

WINDOW = 6


def slide(index, step):
    """One commit replaces the oldest picture, so every true state holds consecutive seeds."""
    put(index, step, f"slot{step % WINDOW}")
    if step % 4 == 0:
        (index.compact if step % 8 else index.retrain)()


def newest_seed(found):
    newest = max(metadata["seed"] for _, metadata in found.values())
    assert found == {f"slot{n % WINDOW}": holding(n)[f"p{n}"] for n in range(newest - WINDOW + 1, newest + 1)}
    return newest


@pytest.fixture
def sliding(tmp_path):
    index = create(tmp_path / "index")
    for step in range(WINDOW):
        slide(index, step)
    return index


def test_threads_and_processes_see_whole_commits_in_order(sliding, tmp_path):
    acknowledged, last = FORK.RawValue("i", WINDOW - 1), 22

    def follow(read):
        at_least = -1
        while at_least < last:
            at_least = max(at_least, acknowledged.value)
            at_least, before = newest_seed(read()), at_least
            assert at_least >= before
        return at_least

    def read_a_backup():
        sliding.backup(tmp_path / "backup")
        found = checked_contents(tmp_path / "backup")
        shutil.rmtree(tmp_path / "backup")
        return found

    def read_inherited():
        return contents(sliding)

    def read_anew():
        return checked_contents(sliding.path)

    with ExitStack() as stack:
        readers = read_inherited, read_anew
        pipes = [stack.enter_context(child(lambda pipe, read=read: pipe.send(follow(read))))[1] for read in readers]
        pool = stack.enter_context(ThreadPoolExecutor(2))
        threads = [pool.submit(follow, read) for read in (read_inherited, read_a_backup)]
        try:
            for step in range(WINDOW, last + 1):
                slide(sliding, step)
                acknowledged.value = step
        finally:
            acknowledged.value = last
        assert [*(thread.result(HANG) for thread in threads), *map(receive, pipes)] == [last] * 4


@pytest.mark.parametrize("change", ["merge", "retrain"], indirect=True)
def test_a_search_answers_wherever_the_writer_stands_still(change, tmp_path):
    index, lines, seen = reopen(change.prepare(tmp_path / "index")), count(), []

    def write(pipe):
        with at_each_store_line(lambda: next(lines) % 15 or (pipe.send(True), pipe.recv())):
            change.run(index.path)
        pipe.send(False)

    with child(write) as (_, pipe):
        while receive(pipe):
            seen.append(contents(index))
            pipe.send(None)
    assert len(seen) > 20
    assert all(map(change.allows, seen))
    assert contents(index) == change.after


def test_threads_and_children_search_while_their_own_handle_retrains(index):
    seen = []
    with ThreadPoolExecutor(1) as pool:

        def search(progress):
            if progress.done == progress.total:
                seen.extend([pool.submit(contents, index).result(HANG), in_child(lambda: contents(index))])

        index.retrain(progress=search)
    assert seen
    assert seen == [holding(*range(13))] * len(seen)


def test_a_reader_whose_files_are_deleted_under_it_takes_the_next_commit(index, monkeypatch):
    def read_then_commit(folder):
        monkeypatch.undo()
        text = snapshot.read_manifest(folder)
        index.remove("p0")
        index.compact()
        return text

    monkeypatch.setattr(snapshot, "read_manifest", read_then_commit)
    assert len(reopen(index.path)) == 12


def test_children_forked_amid_searches_and_writes_can_do_both(sliding, tmp_path):
    def work():
        sliding.set_metadata({})
        return newest_seed(contents(sliding)), newest_seed(checked_contents(sliding.path))

    with repeating(lambda turn: slide(sliding, WINDOW + turn), lambda _: checked_contents(sliding.path)):
        for _ in range(10):
            first, second = in_child(work)
            assert WINDOW - 1 <= first <= second


@pytest.mark.parametrize("lock", [global_compiler_lock, array_file._environments._lock], ids=["kernels", "files"])
def test_a_child_does_not_inherit_a_lock_that_another_thread_holds(index, lock):
    held, forked = threading.Event(), threading.Event()

    def hold():
        with lock:
            held.set()
            forked.wait(0.3)  # the fork waits for the lock, so this normally runs out

    def work():
        put(index, 20)
        return kernel(eval("lambda: 7"))(), contents(index)  # without a source file, it is never in the cache

    (thread := threading.Thread(target=hold)).start()
    held.wait(HANG)
    assert in_child(work) == (7, holding(*range(13), 20))
    forked.set()
    thread.join()


def test_a_child_can_read_the_file_that_was_being_written_when_it_was_forked(index, monkeypatch):
    opened, forked, environment = threading.Event(), threading.Event(), array_file._environment

    def open_and_linger(*arguments, **options):
        monkeypatch.setattr(array_file, "_environment", environment)
        env = environment(*arguments, **options)
        opened.set()
        forked.wait(0.3)
        return env

    monkeypatch.setattr(array_file, "_environment", open_and_linger)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(put, index, 20)
        opened.wait(HANG)
        assert in_child(lambda: (index.remove("p0"), contents(index))) == (1, holding(*range(1, 13), 20))
        forked.set()
        writing.result()


def test_children_forked_amid_work_of_the_default_preset(stored_default):
    index, scene = Index.open(stored_default), draw_scene(0, LOGO_NAMES[:1])
    other = draw_scene(9).image

    def best():
        return index.search(scene.image, scene.boxes[LOGO_NAMES[0]])[0].id

    def write(turn):
        index.add_image("other", other)
        index.retrain()

    write(0), best()  # so that no fork falls into an import, or into a library's setting itself up
    with repeating(write, lambda _: best()):
        assert [in_child(best) for _ in range(8)] == [LOGO_NAMES[0]] * 8
