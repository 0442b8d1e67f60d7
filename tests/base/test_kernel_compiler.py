"""The short cuts in compiling kernels, against numba's ordinary way."""

import subprocess
import sys

import numba
import numpy as np
import pytest

from gridsearch_core.base import kernel_compiler
from gridsearch_core.plugin import kernel


@pytest.fixture(autouse=True)
def refusals(tmp_path, monkeypatch):
    """The names of the functions for which the short cuts failed."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    refused, quickly = [], kernel_compiler.compiled_quickly

    def watched(state, function, *kind):
        try:
            return quickly(state, function, *kind)
        except Exception:
            refused.append(function.__name__)
            raise

    monkeypatch.setattr(kernel_compiler, "compiled_quickly", watched)
    return refused


def conveniences(a, b):
    numbers = min(a, b), max(a, b), max(b, 2, a), int(b)
    return numbers, np.zeros((2, b), np.uint8), np.full(b, a), np.full((b, 1), 7, np.float32), np.empty(b)[:0]


def test_the_stand_ins_give_what_numbas_own_do(refusals):
    ours, theirs = kernel(conveniences), numba.njit(conveniences)
    for a, b in ((np.float32(1.5), 3), (np.float32("nan"), 0), (np.float32(9), 4)):
        np.testing.assert_equal(ours(a, b), theirs(a, b))
    assert ours.nopython_signatures == theirs.nopython_signatures
    with pytest.raises(ValueError, match="negative dimensions"):
        ours(np.float32(1), -1)
    assert not refusals


@kernel
def _doubled(value):
    return 2 * value


@kernel
def _factorial(n):
    return n * _factorial(n - 1) if n else 1


def test_a_called_kernel_gets_no_machine_code_of_its_own_until_python_calls_it(refusals):
    assert kernel(lambda value: _doubled(value) + 1)(np.int8(4)) == 9
    assert (_doubled.signatures, refusals) == ([], [])
    assert _doubled(np.int8(4)) == 8


def test_what_the_short_cuts_cannot_do_is_compiled_in_the_ordinary_way(refusals, monkeypatch):
    def smallest(values):
        return min(values)

    # Made anew, for the one made on import would be read from an earlier run's cache.
    monkeypatch.setitem(globals(), "_factorial", kernel(_factorial.py_func))
    assert kernel(smallest)((3, 1, 2)) == 1
    assert _factorial(5) == 120
    assert {"smallest", "_factorial"} <= set(refusals)


def test_a_fault_in_a_kernel_is_explained_by_numba():
    with pytest.raises(numba.TypingError, match="Unknown attribute 'missing'"):
        kernel(lambda value: value.missing)(1)


def test_a_called_kernel_keeps_its_python_objects_and_a_cached_one_can_be_inlined(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "talking.py").write_text("""
from gridsearch_core.plugin import kernel

@kernel
def say(value):
    print("got", value)

@kernel
def next_to(value):
    say(value)
    return value + 1
""")
    program = """
import numba
from talking import next_to
print(next_to(1), len(next_to.stats.cache_hits), numba.njit(lambda value: 10 * next_to(value))(2))
"""
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path) for _ in range(2)]
    assert runs == [f"got 1\ngot 2\n2 {hits} 30\n" for hits in (0, 1)]


def test_closures_are_inlined_and_arithmetic_on_arrays_is_fused(refusals):
    def shifted(values):
        def plus(other):
            return other + values[0]

        return np.sqrt(values * 4) + plus(1)

    compiled = kernel(shifted)
    assert compiled(np.array([1.0, 4.0])).tolist() == [4, 6]
    assert "arrayexpr" in str(compiled.overloads[compiled.signatures[0]].type_annotation)
    assert not refusals
