"""Copies of an index hold nothing of its removed pictures."""

from pathlib import Path

import pytest
from toys import PLUGINS, dotted, ranking, write_files
from traces import first_bytes

from gridsearch_core import Index
from gridsearch_core.demo import write_collection
from gridsearch_core.indexing import vocabulary
from gridsearch_core.store.snapshot import Snapshot


def all_bytes(*folders):
    return b"".join(file.read_bytes() for folder in folders for file in Path(folder).iterdir())


@pytest.mark.parametrize("copy", ["backup", "split", "merge"])
@pytest.mark.parametrize("settled", [False, True])
def test_nothing_of_a_removed_picture_is_copied(toy_index, tmp_path, monkeypatch, copy, settled):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 1 if settled else 10**9)
    write_files(Path("photos"), {"secret-old.png": dotted(0), **{f"{n}.png": dotted(n) for n in range(1, 9)}})
    index = toy_index(index={"keep_descriptors": True})
    index.add("photos", metadata={"secret-old.png": {"secret-key": "secret-value"}})
    Path("photos/secret-old.png").rename("photos/secret-new.png")
    (name,) = index.add("photos").moved.values()
    (record,) = (record for record in Snapshot.latest(index.path).records() if record.entry.id == name)
    traces = [
        b"secret",
        bytes.fromhex(record.entry.digest),
        first_bytes(Snapshot.latest(index.path), name, "points/dots"),
    ]
    traces += [blob() for blob in record.blobs.values()]
    index.remove(name)
    assert len(traces) == 5
    assert all(trace in all_bytes(index.path) for trace in traces)
    if copy == "merge":
        Index.create_merged("copy", [index.path], plugins=PLUGINS)
    else:
        getattr(index, copy)("copy")
    assert not any(trace in all_bytes("copy") for trace in [*traces, record.entry.digest.encode()])
    copied = Index.open("copy", plugins=PLUGINS)
    assert copied.verify()
    assert sorted(ranking(copied.search(dotted(1)))) == sorted(ranking(index.search(dotted(1))))


def test_a_backup_relearns_a_provisional_vocabulary_that_knows_a_removed_picture(tmp_path):
    def words(folder):
        return Snapshot.latest(folder).manifest.vocabulary.file.checksum

    index = Index.create(tmp_path / "index", "orb")
    index.add(write_collection(tmp_path / "sample", 4).photos)
    index.backup(tmp_path / "before")
    index.remove(index.ids()[0])
    index.backup(tmp_path / "after")
    assert words(tmp_path / "before") == words(index.path) != words(tmp_path / "after")
    index.compact()
    assert words(index.path) == words(tmp_path / "after")
