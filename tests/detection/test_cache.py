import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import toys
from detection.collages import TOY, names, toy_detector
from toys import with_words, write_files

from gridsearch_core import Detector, QueryError
from gridsearch_core.base import whole_files
from gridsearch_core.detection import vocabulary
from gridsearch_core.detection.cache import Cache

ARRAYS = {"small/a": np.arange(3), "small/b": np.ones((1, 2), np.float32), "large": np.array(7)}


@pytest.fixture(autouse=True)
def _quick_vocabulary(monkeypatch):
    """Each new cache needs one, and the toy pipeline learns nothing from it."""
    monkeypatch.setattr(vocabulary, "dead_leaves", toys.dotted)


@pytest.fixture
def extracted(monkeypatch):
    """For each call of the extractor, whether it was for an example."""
    calls, extract = [], toys.Dots.extract
    monkeypatch.setattr(toys.Dots, "extract", lambda *given: calls.append(given[-1]) or extract(*given))
    return calls


def plain(arrays):
    return {name: (array.dtype, array.tolist()) for name, array in arrays.items()}


def test_only_what_has_changed_is_prepared_again(tmp_path, extracted):
    write_files(logos := tmp_path / "logos", {"fox.png": with_words(1), "owl.png": with_words(2)})
    first = toy_detector(logos, cache=tmp_path / "cache").detect(with_words(1))
    extracted.clear()
    (logos / "owl.png").rename(logos / "hawk.png")
    assert toy_detector(logos, cache=tmp_path / "cache").detect(with_words(1)) == first
    assert extracted == [False]

    times = (logos / "fox.png").stat()
    write_files(logos, {"fox.png": with_words(3)})
    os.utime(logos / "fox.png", ns=(times.st_atime_ns, times.st_mtime_ns))
    detector = toy_detector(logos, cache=tmp_path / "cache")
    assert extracted == [False, True]
    assert names(detector.detect(map(with_words, (1, 2, 3)))) == ["hawk", "fox"]


def test_another_pipeline_does_not_take_what_this_one_prepared(tmp_path, extracted):
    write_files(tmp_path, {"fox.png": with_words(11)})
    toy_detector(tmp_path)
    extracted.clear()
    Detector(tmp_path, {"extends": TOY, "set": {"index.fields.words.cell": 16}}, plugins=toys.PLUGINS)
    assert True in extracted


def test_examples_in_memory_never_reach_the_disk_and_false_writes_nothing(tmp_path):
    toy_detector({})
    before = set((cache := Path(os.environ["GRIDSEARCH_CACHE"])).iterdir())
    toy_detector({"fox": with_words(12)})
    toy_detector(write_files(tmp_path, {"owl.png": with_words(13)}), cache=False)
    assert set(cache.iterdir()) == before


def test_an_example_that_has_changed_is_never_mixed_with_its_old_self(tmp_path):
    detector = toy_detector(write_files(tmp_path, {"fox.png": with_words(1)}), cache=tmp_path / "cache")
    write_files(tmp_path, {"fox.png": with_words(2)})
    for file in (tmp_path / "cache").iterdir():
        file.unlink()
    with pytest.raises(QueryError, match="has changed"):
        detector.detect(with_words(1))


def test_no_damage_to_a_file_changes_the_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr(whole_files, "flush", lambda _: None)
    (cache := Cache(tmp_path)).fetch("key", lambda: ARRAYS)
    (file,) = tmp_path.iterdir()
    sound = file.read_bytes()
    flipped = (sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in range(0, len(sound), 3))
    for content in (b"", sound[:200], sound[:-1], *flipped):
        file.write_bytes(content)
        assert plain(cache.fetch("key", lambda: ARRAYS)[0]) == plain(ARRAYS)
    assert set(cache.fetch("key", pytest.fail, "small/")[0]) == {"small/a", "small/b"}


def test_a_full_disk_or_an_unusable_folder_costs_only_time(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    files = write_files(tmp_path, {"fox.png": with_words(1)})
    assert names(toy_detector(files, cache=tmp_path / "fox.png/cache").detect(with_words(1))) == ["fox"]
    monkeypatch.setattr(whole_files, "flush", full)
    assert names(toy_detector(files, cache=tmp_path / "cache").detect(with_words(1))) == ["fox"]
    assert list((tmp_path / "cache").iterdir()) == []


def test_only_its_own_unused_files_expire(tmp_path):
    for key in ("old", "used"):
        Cache(tmp_path).fetch(key, lambda: ARRAYS)
    (tmp_path / "mine.npz").touch()
    cache = Cache(tmp_path)
    for file in tmp_path.iterdir():
        os.utime(file, (1e9, 1e9))
    cache.fetch("used", pytest.fail)
    Cache(tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["mine.npz", "used.gridsearch.npz"]


def test_two_processes_fill_one_cache(tmp_path):
    code = """if True:
        import sys, pathlib, numpy
        from gridsearch_core.detection.cache import Cache
        cache = Cache(pathlib.Path(sys.argv[1]))
        print(flush=True)
        input()
        for n in [*range(20)] * 2:
            assert (cache.fetch(str(n), lambda: {"a": numpy.full(50_000, n)})[0]["a"] == n).all()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen([sys.executable, "-c", code, tmp_path], bufsize=0, **pipes) for _ in range(2)]
    assert all(run.stdout.readline() for run in runs)
    for run in runs:
        run.stdin.write(b"\n")
    assert [(run.communicate()[0], run.returncode) for run in runs] == [(b"", 0)] * 2
    assert len(list(tmp_path.iterdir())) == 20
