"""A toy index whose contents a dictionary predicts, and forked processes to use it from."""

import gc
import json
import multiprocessing
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import numpy as np
import toys
from PIL import Image

from gridsearch_core import Index, store
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.plugin import Codes, Quantizer

HANG = 60
STORE = store.__path__[0]
MANIFEST = "gridsearch-manifest.json"
QUERY_WORDS = range(1, 16)
QUERY = toys.with_words(*QUERY_WORDS)
FORK = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")  # there, no test calls `child`


class Shifted(Quantizer):
    """Its words depend on the sample, so a segment that is searched with another commit's vocabulary scores wrong."""

    def sample_size(self, total):
        return total

    def train(self, sample, total, parallel):
        return {"shift": np.array([sample.sum() % 5000 * 32], np.int64)}

    def encode(self, vectors, model, is_query):
        return Codes(vectors[:, 0] + model["shift"], payload=vectors[:, 1:].copy())


PLUGINS = [*toys.PLUGINS, toys.plugin_of("quantizer", shifted=Shifted)]
REGISTRY = Registry(PLUGINS)
PIPELINE = {"extends": toys.PIPELINE, "index": {"features": {"dots": {"quantizer": "shifted"}}}}


def create(path, seeds=()):
    index = Index.open_or_create(path, PIPELINE, plugins=PLUGINS, threads=1)
    for seed in seeds:
        put(index, seed)
    return index


def reopen(path, lock_timeout=HANG):
    """As `Index.open`, less its search for installed plugins, which would take most of these tests' time."""
    return Index(path, REGISTRY, 1, lock_timeout)


def put(index, seed, name=None):
    index.add_image(name or f"p{seed}", toys.dotted(seed), {"seed": seed})


def save(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(toys.dotted(seed)).save(path)
    return str(path)


def score_of(seed):
    return sum(count for word, count in toys.histogram(toys.dotted(seed)).items() if word in QUERY_WORDS)


def holding(*seeds):
    return {f"p{seed}": (score_of(seed), {"seed": seed}) for seed in seeds}


def contents(index):
    """Every picture's score and metadata, from one search."""
    return {hit.id: (hit.score, dict(hit.metadata)) for hit in index.search(QUERY, top=10_000)}


def checked_contents(path):
    with reopen(path) as index:
        index.verify()
        found = contents(index)
        assert index.ids() == sorted(found)
        return found


def data_files(path):
    manifest = json.loads((path / MANIFEST).read_bytes())
    files = [manifest["vocabulary"]["file"], *(s[part] for s in manifest["segments"] for part in ("arrays", "blobs"))]
    return [path / file["name"] for file in files if file]


def orphans(path):
    return set(path.iterdir()) - {*data_files(path), path / MANIFEST, path / "gridsearch-writer.lock"}


@contextmanager
def child(work):
    """Runs `work(pipe)` in a forked process, and yields that process and the other end of the pipe."""
    ours, theirs = FORK.Pipe()
    process = FORK.Process(target=work, args=(theirs,))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        process.kill()
        process.join()
        ours.close()


def receive(pipe):
    assert pipe.poll(HANG), "the child hangs"
    return pipe.recv()


def in_child(work):
    """What `work` returns in a forked process, where a crash or a hang fails the test and not the run."""

    def answer(pipe):
        gc.freeze()  # the garbage of earlier tests may wait for threads that only the parent has
        try:
            pipe.send((work(), None))
        except BaseException:
            pipe.send((None, traceback.format_exc()))

    with child(answer) as (_, pipe):
        value, failure = receive(pipe)
    assert failure is None, failure
    return value


@contextmanager
def repeating(*works):
    """Each work runs over and over in a thread of its own, with the number of its turn."""
    stop = threading.Event()

    def repeat(work):
        for turn in count():
            work(turn)
            if stop.is_set():
                return

    with ThreadPoolExecutor(len(works)) as pool:
        running = [pool.submit(repeat, work) for work in works]
        try:
            yield
        finally:
            stop.set()
        for future in running:
            future.result(HANG)


@contextmanager
def at_each_store_line(act):
    """Calls `act` before each line of the store that this thread runs."""

    def on_line(frame, event, argument):
        if event == "line":
            act()
        return on_line

    earlier = sys.gettrace()
    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(STORE) else None)
    try:
        yield
    finally:
        sys.settrace(earlier)
