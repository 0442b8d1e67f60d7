import numpy as np
import pytest
from toys import PIPELINE, PLUGINS, dotted, with_words

from gridsearch_core import Index, InputError, PictureError, QueryError, StoreError


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent", "no index at .*absent: there is no such folder"),
        (".", "it has no gridsearch-manifest.json"),
        ("~no-such-user/index", "there is no such folder"),
        ("x" * 300, "Cannot read the index"),
    ],
    ids=["absent", "foreign", "unknown user", "overlong"],
)
def test_a_missing_index(tmp_path, monkeypatch, path, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError, match=message):
        Index.open(path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("path", [None, "a\0b"])
def test_something_that_is_no_path(path):
    with pytest.raises(InputError, match="is not a path"):
        Index.open(path)


def test_nothing_is_overwritten(toy_index, tmp_path):
    index = toy_index({"a": dotted(0)})
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(StoreError, match="already an index"):
        Index.create(index.path)
    for create in (Index.create, Index.open_or_create):
        for path in (tmp_path / "mine", tmp_path / "mine" / "notes.txt"):
            with pytest.raises(StoreError, match="exists and is not an index"):
                create(path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("threads", [0, -1, 1.5, True])
def test_a_bad_thread_count_creates_nothing(tmp_path, threads):
    with pytest.raises(InputError, match="'threads' must be a whole number"):
        Index.create(tmp_path / "index", PIPELINE, plugins=PLUGINS, threads=threads)
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize(
    ("query", "options", "error", "message"),
    [
        (dotted(0), {"box": (0, 0, 200, 50)}, QueryError, "outside the picture, which is 96 x 64"),
        (with_words(), {}, QueryError, "no features in the query"),
        (with_words(1), {"box": (50, 30, 60, 40)}, QueryError, "no features in the query"),
        (np.zeros((9, 9, 4), np.uint8), {}, QueryError, "wholly transparent"),
        ([dotted(0), dotted(1)], {"box": (0, 0, 9, 9)}, QueryError, "goes with a single picture"),
        ([], {}, InputError, "at least one positive"),
        (b"not a picture", {}, PictureError, "Cannot read"),
        (dotted(0), {"top": 0}, InputError, "'top' must be"),
    ],
)
def test_a_bad_query(toy_index, query, options, error, message):
    with pytest.raises(error, match=message):
        toy_index({"a": dotted(0)}).search(query, **options)


@pytest.mark.parametrize("metadata", [["x"], {1: "x"}, {"x": [[1]]}, {"x": float("nan")}, {"x": object()}])
def test_bad_metadata_adds_nothing(toy_index, metadata):
    index = toy_index()
    with pytest.raises(InputError, match="Metadata"):
        index.add_image("a", dotted(0), metadata)
    assert len(index) == 0


@pytest.mark.parametrize("ids", [["a", "b"], "b", 7, None])
def test_removing_an_unknown_picture_removes_nothing(toy_index, ids):
    index = toy_index({"a": dotted(0)})
    with pytest.raises(InputError, match="There is no picture"):
        index.remove(ids)
    assert index.ids() == ["a"]
