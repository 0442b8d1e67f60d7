import gc

import numpy as np
import pytest

from gridsearch_core.store import writer
from gridsearch_core.store.array_file import Arrays, write_arrays
from gridsearch_core.store.entries import Entry
from gridsearch_core.store.files import OpenFile, new_path
from gridsearch_core.store.manifest import Manifest
from gridsearch_core.store.records import Record
from gridsearch_core.store.snapshot import Snapshot


def make_record(name, random):
    rows, blob = random.integers(0, 12), random.bytes(random.integers(1, 9))
    columns = {
        "term/words": random.choice([0, 3, 300, 70_000], rows),
        "payload/words": random.integers(0, 256, (rows, 2), np.uint8),
    }
    entry = Entry(name, (640, 480), "0123456789abcdef" * 2, (1, 2, 3), {"rows": int(rows)})
    return Record(entry, (80, 60), columns if rows else {}, {"note": lambda: blob} if rows % 2 else {})


def plain(record):
    columns = {name: column.tolist() for name, column in record.columns.items() if len(column)}
    return record.entry, record.working_size, columns, {name: load() for name, load in record.blobs.items()}


def contents(snapshot):
    return {record.entry.id: plain(record) for record in snapshot.records()}


@pytest.fixture
def store(tmp_path):
    writer.create(tmp_path, Manifest(config={}, versions={}), 0)
    with writer.writing(Snapshot.latest(tmp_path), 0) as writing:
        yield writing


def test_arrays_come_back_as_written_and_outlive_their_file(tmp_path):
    arrays = {
        "large": np.arange(60_000, dtype=np.float32).reshape(-1, 3).T,
        "small": np.array([1, 2, 3], np.uint16),
        "empty": np.zeros((0, 4), np.int64),
        "scalar": np.array(2.5),
    }
    path = new_path(tmp_path, "segment")
    read = Arrays(OpenFile(tmp_path, write_arrays(path, arrays)))
    path.unlink()
    gc.collect()
    for name, array in arrays.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
        assert not read[name].flags.writeable


@pytest.mark.parametrize("most_pictures", [7, writer.MAX_PICTURES])
def test_commits_equal_a_dictionary(store, monkeypatch, most_pictures):
    monkeypatch.setattr(writer, "MAX_PICTURES", most_pictures)
    random, expected, history = np.random.default_rng(0), {}, []
    for count in [40, *random.integers(0, 4, 25)]:
        added = [make_record(str(name), random) for name in random.choice(60, count, replace=False)]
        removed = [str(name) for name in random.choice(60, 2)]
        store.commit(added, removed)
        expected = {name: value for name, value in expected.items() if name not in removed}
        expected |= {record.entry.id: plain(record) for record in added}
        snapshot = Snapshot.latest(store.folder)
        assert len(snapshot) == len(expected)
        assert {name: plain(snapshot.record(snapshot.find(name))) for name in expected} == expected
        assert max(map(len, snapshot.segments)) <= most_pictures
        history.append((snapshot, expected))
    for snapshot, expected in history:
        assert contents(snapshot) == expected


def test_segments_stay_few_and_leave_no_files_behind(store):
    random = np.random.default_rng(0)
    for number in range(40):
        store.commit([make_record(str(number), random)])
        assert len(store.snapshot.segments) <= 4
    assert len(list(store.folder.glob("*.segment"))) == len(store.snapshot.segments)
    store.commit(removed=[str(number) for number in range(40)])
    assert [path for path in store.folder.iterdir() if not path.name.startswith("gridsearch-")] == []
