"""The cache of compiled kernels."""

import importlib
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from gridsearch_core.base.compiling import COMPILING

PLUGIN = """
from gridsearch_core.plugin import hookimpl, kernel

@kernel
def scaled(value):
    return {factor} * value

@hookimpl
def gridsearch_scorers():
    return {{}}
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (path := tmp_path / "scaling.py").write_text(PLUGIN.format(factor=2))
    yield path
    sys.modules.pop("scaling", None)


def run():
    """The result of a fresh copy of the kernel, and whether that came from the cache."""
    sys.modules.pop("scaling", None)
    scaled = importlib.import_module("scaling").scaled
    return scaled(21), bool(scaled.stats.cache_hits)


def cached(plugin):
    return [path for path in (plugin.parent / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
    ],
    ids=["empty", "cut", "zeroed", "one bit"],
)
def test_a_damaged_cache_is_written_anew(plugin, damage):
    assert run() == (42, False)
    for path in cached(plugin):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(42, False), (42, True)]


def test_a_cache_that_can_be_neither_read_nor_replaced_is_passed_over(plugin):
    run()
    for path in cached(plugin):
        path.unlink()
        path.mkdir()
    assert run() == (42, False)


def test_a_full_disk_fails_nothing_and_brings_back_no_old_code(plugin, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    run()
    plugin.write_text(PLUGIN.format(factor=10))
    with monkeypatch.context() as patch:
        for method in ("unlink", "write_bytes"):
            patch.setattr(Path, method, full)
        assert run() == (210, False)
    assert [run(), run()] == [(210, False), (210, True)]


def test_a_plugin_is_both_loaded_as_a_file_and_imported(plugin):
    program = """
import sys
from gridsearch_core import list_components
for way in sys.argv[2:]:
    if way == "file":
        list_components([sys.argv[1]])
        scaled = sys.modules["gridsearch_file_scaling"].scaled
    else:
        sys.path.append(sys.argv[1].removesuffix("scaling.py"))
        from scaling import scaled
    print(scaled(21), bool(scaled.stats.cache_hits))
"""

    def in_new_process(*ways):
        return subprocess.check_output([sys.executable, "-c", program, plugin, *ways], text=True).splitlines()

    assert run() == (42, False)
    assert in_new_process("file") == ["42 False"]
    assert in_new_process("import", "file") == ["42 True", "42 True"]


def test_a_kernel_that_calls_another_gives_the_same_bits_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    program = """
import hashlib
import numpy as np
from gridsearch_plugins.lib.vision.hessian_peaks import _peaks, hessian_peaks
from gridsearch_plugins.lib.vision.scale_space import Pyramid

found = hessian_peaks(Pyramid.of(np.random.default_rng(0).integers(0, 256, (600, 800), np.uint8)), 1.5)
print(hashlib.sha256(found).hexdigest(), len(_peaks.stats.cache_hits))
"""
    compiled, read = (subprocess.check_output([sys.executable, "-c", program], text=True).split() for _ in range(2))
    assert (compiled[1], read[1]) == ("0", "1")
    assert compiled[0] == read[0]


def test_a_cached_kernel_that_hashes_text_runs_in_a_new_process(plugin):
    plugin.write_text(PLUGIN.format(factor='2 * (hash("a") != 0)'))
    program = "from scaling import scaled; print(scaled(21), bool(scaled.stats.cache_hits))"
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True, cwd=plugin.parent) for _ in range(2)]
    assert runs == ["42 False\n", "42 True\n"]


def test_only_compiled_kernels_are_counted(plugin):
    begun, ended = COMPILING.begun, COMPILING.ended
    assert [run(), run()] == [(42, False), (42, True)]
    assert numba.njit(lambda: 1)() == 1
    assert (COMPILING.begun, COMPILING.ended) == (begun + 1, ended + 1)
