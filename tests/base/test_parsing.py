import ast
import gc
import io
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gridsearch_core import Detector, Index
from gridsearch_core.base.parsing import saved_array, undisturbed
from gridsearch_core.pipeline.code_digests import code_digest


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@given(
    arrays.arrays(
        arrays.scalar_dtypes().filter(lambda kind: kind.kind not in "mM") | arrays.unicode_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    ),
    st.booleans(),
)
def test_a_saved_array_is_read_as_numpy_reads_it(array, is_transposed):
    written = saved(array.T if is_transposed else array)
    ours, numpys = saved_array(written), np.load(io.BytesIO(written))
    assert (ours.dtype, ours.shape, ours.tobytes()) == (numpys.dtype, numpys.shape, numpys.tobytes())
    assert all(ours.flags[flag] == numpys.flags[flag] for flag in ("C", "F", "WRITEABLE", "ALIGNED"))


@pytest.mark.parametrize("written", [b"", saved(np.arange(9))[:-1], saved(np.array([{}]))])
def test_other_bytes_are_refused(written):
    with pytest.raises(ValueError, match=r"no saved array|smaller than requested|(?i:object)"):
        saved_array(written)


def test_pictures_are_added_and_detected_without_a_parse_of_their_arrays(scenes, photos, tmp_path, monkeypatch):
    examples = {"volpek": [scenes.logos["volpek"]]}
    Detector(examples)
    parsed, parse = [], ast.parse
    monkeypatch.setattr(
        ast, "parse", lambda source, *more, **options: parsed.append(source) or parse(source, *more, **options)
    )
    with Index.create(tmp_path / "index") as index:
        assert len(index.add(photos).added) == 2
    assert [found.name for found in Detector(examples).detect(photos / "scene-01.jpg")] == ["volpek"]
    assert not [source for source in parsed if "fortran_order" in str(source)]


@contextmanager
def one_parse_within_a_collection():
    """As by another thread, to which a finalizer has yielded."""
    left, threshold = [50], gc.get_threshold()

    def parse_late(*_):
        left[0] -= 1
        if left[0] == 0:
            ast.parse("1")

    gc.callbacks.append(parse_late)
    gc.set_threshold(1)
    try:
        yield
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.remove(parse_late)


def test_a_plugins_code_is_digested_while_another_thread_parses():
    source = b"".join(b"a%d = [1, (2, 3)]\n" % number for number in range(200))
    with one_parse_within_a_collection():
        disturbed = code_digest.__wrapped__(source, "a7")
    assert disturbed == code_digest(source, "a7")


def test_an_error_that_stays_is_raised():
    def broken():
        raise SystemError("for good")

    with pytest.raises(SystemError, match="for good"):
        undisturbed(broken)
