"""Compacting, retraining, copying and filtering."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from indexing.test_vocabulary import COUNTING, sample_of
from toys import PLUGINS, dotted, keeps_descriptors, ranking, with_words, write_files
from traces import first_bytes

from gridsearch_core import Index, InputError, StoreError
from gridsearch_core.demo import draw_scene
from gridsearch_core.indexing import commit, vocabulary
from gridsearch_core.store.snapshot import Snapshot


def all_bytes(index):
    return b"".join(path.read_bytes() for path in index.path.iterdir())


@pytest.mark.parametrize("settled", [False, True])
def test_compact_leaves_no_trace_of_a_removed_picture(tmp_path, monkeypatch, settled):
    if settled:
        monkeypatch.setattr(commit, "is_enough", lambda *_: True)
    index = Index.create(tmp_path / "index", {"extends": "default", "index": {"size": 320, "keep_descriptors": True}})
    index.add_image("secret-id", draw_scene(0, ["volpek"]).image, {"secret-key": "secret-value"})
    for seed in (1, 2):
        index.add_image(str(seed), draw_scene(seed, ["orbido"]).image)
    snapshot = Snapshot.latest(index.path)
    record = snapshot.record(snapshot.find("secret-id"))
    traces = [b"secret-id", b"secret-key", b"secret-value", first_bytes(snapshot, "secret-id", "points/sift")]
    traces += [row.tobytes() for row in record.columns["payload/words"][::10] if len(set(row.tobytes())) > 8]
    traces += [blob()[at : at + 128] for blob in record.blobs.values() for at in (1024, 2048, 4096)]
    del snapshot, record  # Windows would keep the files that they hold
    index.remove("secret-id")
    before = all_bytes(index)
    assert len(traces) > 20 and all(trace in before for trace in traces)

    index.compact()
    after = all_bytes(index)
    assert [trace for trace in traces if trace in after] == []
    assert len(after) < len(before)
    assert index.info().provisional != settled
    assert index.search(draw_scene(2, ["orbido"]).image)[0].id == "2"


def test_compacting_an_emptied_index_forgets_its_vocabulary(toy_index, monkeypatch):
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 10)
    index = toy_index({"a": dotted(0)}, **COUNTING)
    assert not index.info().provisional
    index.remove("a")
    index.compact()
    assert (index.info().vocabulary_bytes, index.info().provisional) == (0, True)


@pytest.fixture
def settled(toy_index, tmp_path, monkeypatch):
    """Makes an index of six files whose vocabulary was learned from three."""
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 100)

    def make(keep):
        ids = write_files(tmp_path / "photos", {f"{seed}.png": dotted(seed) for seed in range(6)})
        index = toy_index(plugins=COUNTING["plugins"], index={**COUNTING["index"], "keep_descriptors": keep})
        index.add(ids[:3], metadata={ids[0]: {"shop": "x"}})
        index.add(ids[3:])
        assert len(sample_of(index)) == 120
        return index

    return make


@pytest.mark.parametrize("keep", [False, True])
def test_retrain_learns_from_kept_descriptors_or_files_while_searches_go_on(settled, tmp_path, keep):
    index = settled(keep)
    if keep:
        shutil.rmtree(tmp_path / "photos")
    before, during = dict(ranking(index.search(dotted(0)))), []
    index.retrain(progress=lambda _: during.append(dict(ranking(index.search(dotted(0))))))
    assert during and all(seen == before for seen in during)
    assert (len(sample_of(index)), dict(ranking(index.search(dotted(0))))) == (240, before)
    assert (index.metadata(index.ids()[0]), keeps_descriptors(index)) == ({"shop": "x"}, keep)


def test_retrain_lists_what_it_cannot_read_and_changes_nothing(settled):
    index = settled(keep=False)
    gone, broken = map(Path, index.ids()[:2])
    index.add_image("sku", dotted(9))
    gone.unlink()
    with pytest.raises(StoreError, match=r"nor kept descriptors: .*0\.png, sku\.$"):
        index.retrain()
    index.remove([gone, "sku"])
    broken.write_text("not a picture")
    before = all_bytes(index)
    with pytest.raises(StoreError, match=r"not a picture .*1\.png"):
        index.retrain()
    assert all_bytes(index) == before


@pytest.mark.parametrize("copy", [lambda index, to: index.backup(to), lambda index, to: index.path.rename(to)])
def test_an_index_works_in_another_folder(toy_index, tmp_path, copy):
    index = toy_index({str(seed): dotted(seed) for seed in range(3)})
    before = ranking(index.search(dotted(0)))
    copy(index, tmp_path / "elsewhere")
    assert ranking(Index.open(tmp_path / "elsewhere", plugins=PLUGINS).search(dotted(0))) == before


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({}, "abc"),
        ({"SHOP": "cafe\u0301"}, "ab"),
        ({"shop": "café", "year": 2020}, "a"),
        ({"year": ["2020", 2021.0]}, "ab"),
        ({"year": ["2020.0", "2021.00"]}, "ab"),
        ({"year": "2020.01"}, ""),
        ({"year": range(2021, 2030)}, "b"),
        ({"year": np.array([2021])}, "b"),
        ({"sold": "TRUE"}, "b"),
        ({"year": []}, ""),
        ({"shop": "red"}, ""),
    ],
)
def test_where(toy_index, where, ids):
    index = toy_index({"c": with_words(1)})
    index.add_image("a", with_words(1), {"shop": "café", "year": "2020"})
    index.add_image("b", with_words(1), {"Shop": "café", "year": 2021, "sold": True})
    assert sorted(hit.id for hit in index.search(with_words(1), where=where)) == list(ids)


@pytest.mark.parametrize("where", ["shop=x", {"shop": None}, {"year": {"over": 3}}, {1: 1}])
def test_a_bad_where(toy_index, where):
    with pytest.raises(InputError):
        toy_index().search(with_words(1), where=where)
