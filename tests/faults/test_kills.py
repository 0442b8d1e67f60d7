"""SIGKILL of a real writer. GRIDSEARCH_ALL_FAULTS=1 runs the whole sweep, and `-s` shows its counts."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from itertools import count

import pytest
from faults.harness import (
    HANG,
    MANIFEST,
    at_each_store_line,
    checked_contents,
    child,
    create,
    data_files,
    holding,
    in_child,
    orphans,
    put,
    receive,
    reopen,
)

from gridsearch_core import StoreError

WHOLE_SWEEP = bool(os.environ.get("GRIDSEARCH_ALL_FAULTS"))


def listing(path):
    return {entry.name: entry.stat().st_size for entry in os.scandir(path)} if path.exists() else None


def run_until(change, path, fatal=None):
    """Dies at the point `fatal`: the nth line of the store, or the nth state of the folder. Returns their numbers."""
    passed, seen = {"line": 0, "state": 0}, listing(path)

    def act():
        nonlocal seen
        passed["line"] += 1
        if (now := listing(path)) != seen:
            passed["state"], seen = passed["state"] + 1, now
        if fatal in passed.items():
            os.kill(os.getpid(), signal.SIGKILL)

    with at_each_store_line(act):
        change.run(path)
    return passed


def test_a_killed_change_is_whole_or_absent_and_resumes(change, tmp_path):
    path, chance = tmp_path / "index", random.Random(change.name)
    totals = in_child(lambda: run_until(change, change.prepare(path)))
    assert checked_contents(path) == change.after
    states = [("state", n) for n in range(1, totals["state"] + 1)]
    lines = [("line", n) for n in chance.sample(range(1, totals["line"]), 20 if WHOLE_SWEEP else 1)]
    points = (states if WHOLE_SWEEP else chance.sample(states, 4)) + lines
    for point in points:
        shutil.rmtree(path)
        change.prepare(path)
        with child(lambda _, point=point: run_until(change, path, point)) as (process, _):
            process.join(HANG)
            assert process.exitcode == -signal.SIGKILL, point
        if change.name in ("create", "backup") and not (path / MANIFEST).exists():
            found = None
            with pytest.raises(StoreError, match="There is no index"):
                reopen(path)
        else:
            found = checked_contents(path)
            assert change.allows(found), point
        if found != change.after or change.name not in ("remove", "remove most", "backup"):
            change.run(path)
        assert checked_contents(path) == change.after, point
        put(reopen(path, lock_timeout=0), 99)
        assert not orphans(path), point
    print(f"{change.name}: {len(points)} kills, of {len(states)} states and {totals['line']} lines")


@pytest.mark.parametrize("change", ["add", "merge"], indirect=True)
def test_the_sweep_meets_an_add_with_a_merge_and_one_without(change, tmp_path):
    before = set(data_files(path := change.prepare(tmp_path / "index")))
    change.run(path)
    gone = sorted(file.suffix for file in before - set(data_files(path)))
    assert gone == {"add": [], "merge": [".blobs", ".segment"]}[change.name]


@pytest.mark.parametrize("seed", range(30 if WHOLE_SWEEP else 4))
def test_acknowledged_writes_survive_a_kill_at_any_time(tmp_path, seed):
    def write_for_ever(pipe):
        index = create(tmp_path)
        for step in count():
            if step % 4 == 3:
                index.remove(f"p{step - 2}")
            else:
                put(index, step)
            pipe.send(step + 1)
            if step % 3 == 2:
                (index.compact if step % 2 else index.retrain)()

    def after(steps):
        return holding(*(n for n in range(steps) if n % 4 != 3 and not (n % 4 == 1 and n + 2 < steps)))

    with child(write_for_ever) as (process, pipe):
        acknowledged = receive(pipe)
        time.sleep(random.Random(seed).uniform(0, 0.3))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        with suppress(EOFError):
            while True:
                acknowledged = pipe.recv()
    assert checked_contents(tmp_path) in (after(acknowledged), after(acknowledged + 1))
    put(reopen(tmp_path, lock_timeout=0), 9999)
    assert not orphans(tmp_path)
