"""What a host program can rely on."""

import errno
import gc
import os
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import pytest
import toys
from faults.harness import HANG, QUERY, checked_contents, contents, holding, in_child, orphans, put, reopen

from gridsearch_core import Index, StoreError
from gridsearch_core.demo import LOGO_NAMES, draw_scene
from gridsearch_core.input.decoder import open_picture

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

HOST = """
import logging, os, signal, sys, threading, warnings
import cv2, numba, numpy
from PIL import Image, ImageFile

def settings():
    threads = cv2.getNumThreads(), numba.config.NUMBA_NUM_THREADS, sys.getswitchinterval(), threading.active_count()
    root = list(logging.root.handlers), logging.root.level
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
    return threads, root, pillow, dict(os.environ), numpy.geterr(), signal.getsignal(signal.SIGINT)

cv2.setNumThreads(3)
before = settings()
from gridsearch_core import Index
from gridsearch_core.demo import draw_scene
os.mkdir("photos")
draw_scene(7).image.save("photos/good.jpg")
with open("photos/bad.jpg", "wb") as file:
    file.write(b"\\xff\\xd8 cut off")
with Index.open("stored") as index:
    assert len(index.add("photos").skipped) == 1
    index.search("photos/good.jpg")
    filters = list(warnings.filters)
    index.remove("plain"), index.compact(), index.retrain(), index.verify(), index.backup("backup")
    index.search("photos/good.jpg")
assert (settings(), warnings.filters) == (before, filters)
"""


def test_it_prints_nothing_and_leaves_the_hosts_settings(stored_default):
    run = subprocess.run([sys.executable, "-c", HOST], cwd=stored_default.parent, capture_output=True, text=True)
    assert (run.stderr, run.stdout, run.returncode) == ("", "", 0)


def resources():
    """Descriptors, mapped index files and threads; then Python's allocations; then resident megabytes."""
    gc.collect()
    mapped = sum(".segment" in line or ".vocabulary" in line for line in Path("/proc/self/maps").read_text().split())
    handles = len(list(Path("/proc/self/fd").iterdir())), mapped, threading.active_count()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return handles, sys.getallocatedblocks(), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def check_no_leak(work, times):
    def measure():
        for turn in range(times // 10):
            work(turn)
        before = resources()
        for turn in range(times):
            work(turn)
        return before, resources()

    before, after = in_child(measure)
    assert after[0] == before[0]
    assert after[1] - before[1] < 1500
    assert after[2] - before[2] < 10


@needs_proc
def test_ten_thousand_searches_amid_writes_leak_nothing(toy_index):
    index = toy_index({"only": toys.dotted(0)})

    def work(turn):
        if turn % 100 == 0:
            index.add_image("only", toys.dotted(0))
        assert index.search(QUERY)

    check_no_leak(work, 10_000)


@needs_proc
def test_searches_of_the_default_preset_leak_nothing(stored_default):
    index, scene = Index.open(stored_default), draw_scene(0, LOGO_NAMES[:1])
    query = scene.image.crop(scene.boxes[LOGO_NAMES[0]])
    assert index.search(query)[0].match
    check_no_leak(lambda _: index.search(query), 200)


@needs_proc
def test_close_lets_go_of_the_files_at_once_and_hits_stay_valid(stored_default):
    scene = draw_scene(0, LOGO_NAMES[:1])
    with Index.open(stored_default) as index:
        index.search(scene.image)  # loading the kernels leaves garbage that refers to their first arguments
    before = resources()[0]
    gc.disable()
    try:
        with Index.open(stored_default) as index:
            hits = index.search(scene.image)
            copies = pickle.dumps(hits[:])
        assert str(stored_default) not in Path("/proc/self/maps").read_text()
    finally:
        gc.enable()
    assert resources()[0] == before
    assert len(hits[0].pairs)
    assert pickle.dumps(hits[:]) == copies


def test_close_during_a_search_lets_it_finish(index, monkeypatch):
    started, closed, score = threading.Event(), threading.Event(), toys.Votes.score

    def score_after_close(*arguments):
        started.set()
        closed.wait(HANG)
        return score(*arguments)

    monkeypatch.setattr(toys.Votes, "score", score_after_close)
    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(contents, index)
        started.wait(HANG)
        index.close()
        reopen(index.path).remove([f"p{seed}" for seed in range(13)])
        gc.collect()
        closed.set()
        assert searching.result(HANG) == holding(*range(13))
    with pytest.raises(StoreError, match="is closed"):
        contents(index)


@pytest.mark.parametrize("change", ["add folder", "compact", "retrain"], indirect=True)
def test_an_exception_from_the_callback_cancels_and_comes_out_as_itself(change, tmp_path):
    path = change.prepare(tmp_path / "index")
    errors = OSError(errno.EPIPE, "Broken pipe"), filelock.Timeout("the host's"), KeyboardInterrupt(), ValueError()
    for error in errors:
        for at_the_end in (False, True):

            def cancel(progress, error=error, at_the_end=at_the_end):
                if not at_the_end or progress.done == progress.total:
                    raise error

            with pytest.raises(type(error)) as caught:
                change.run(path, cancel)
            assert caught.value is error
            assert change.allows(checked_contents(path))
            assert not orphans(path)
    put(reopen(path, lock_timeout=0), 99)


def test_a_read_hides_pillows_warnings_and_no_others_while_it_lasts():
    def warn(module):
        warnings.warn_explicit("too large", RuntimeWarning, "Image.py", 1, module)

    with warnings.catch_warnings():
        warnings.resetwarnings()
        warnings.simplefilter("error")
        before = list(warnings.filters)
        with open_picture(QUERY, None):
            warn("PIL.Image")
            with pytest.raises(RuntimeWarning):
                warn("host")
            assert pickle.loads(pickle.dumps(warnings.filters)) == warnings.filters
            warnings.simplefilter("ignore", BytesWarning)
        assert warnings.filters == [("ignore", None, BytesWarning, None, 0), *before]
        with pytest.raises(RuntimeWarning):
            warn("PIL.Image")
