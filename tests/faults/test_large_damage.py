"""Damage to a segment whose large arrays are checked only as they are read."""

import itertools
import mmap

import numpy as np
import pytest
import toys
from faults.harness import PLUGINS, QUERY, contents, create, in_child, reopen
from faults.test_damage import flip

from gridsearch_core import DamagedIndexError, ShardError, Shards
from gridsearch_core.store import array_file, blocks, copies, writer
from gridsearch_core.store.entries import Entry
from gridsearch_core.store.files import OpenFile, new_path
from gridsearch_core.store.in_memory import MemorySegment
from gridsearch_core.store.manifest import Manifest
from gridsearch_core.store.records import Record
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.trained import models_of

PICTURES, ROWS, WORDS = 32, 2100, 20_000
NUMBER, ROW = np.divmod(np.arange(PICTURES * ROWS), ROWS)
LARGE = [
    *(f"column/{name}" for name in ("points/dots", "term/words", "mass/words", "payload/words", "payload/one")),
    "postings/words",
    "offsets/words",
]


def made_record(number):
    random = np.random.default_rng(number)
    columns = {
        "points/dots": random.integers(0, 1 << 16, (ROWS, 3), np.uint16),
        "term/words": random.integers(0, WORDS, ROWS),
        "payload/words": random.integers(0, 256, (ROWS, 17), np.uint8),
        "mass/words": random.integers(0, 1 << 16, ROWS),
        "term/one": np.zeros(ROWS, int),
        "payload/one": random.integers(0, 256, (ROWS, 5), np.uint8),
    }
    return Record(Entry(f"p{number}", (80, 60)), (80, 60), columns, {})


RECORDS = [made_record(number) for number in range(PICTURES)]


def listed(part, terms):
    starts, stops, postings, payload = part.lookup("words", terms)
    return [(postings[start:stop], payload[start:stop]) for start, stop in zip(starts, stops, strict=True)]


READS = [
    lambda part: listed(part, np.arange(WORDS + 1)),
    lambda part: part.payloads("words", NUMBER, ROW),
    *(lambda part, name=name: part.take(name, NUMBER, ROW) for name in ("points/dots", "term/words", "mass/words")),
    *(lambda part, name=name: part.runs(name, np.arange(PICTURES)) for name in RECORDS[0].columns),
    lambda part: [record.columns for record in part.records(range(PICTURES))],
    lambda part: [part.records([number])[0].columns for number in range(PICTURES)],
]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The segment's file. Arrays count as large sooner, so that a table of checksums does too."""
    monkeypatch.setattr(array_file, "_LARGE_BYTES", 1 << 16)
    monkeypatch.setattr(blocks, "_BLOCK_BITS", 7)
    writer.create(tmp_path, Manifest(config={}, versions={}), 0)
    with writer.writing(Snapshot.latest(tmp_path), 0) as writing:
        writing.commit(RECORDS)
        return writing.snapshot.segments[0].file


def opened(file):
    return Snapshot.latest(file.path.parent).segments[0]


def extent(file, name):
    return next((start, stop) for each, start, stop in file.stored.extents.arrays if each == name)


def same(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    return np.array_equal(one, other) if isinstance(one, np.ndarray) else all(map(same, one, other))


def test_a_sound_file_reads_as_written(stored):
    held = MemorySegment(RECORDS)
    for read in READS[:-2]:
        assert same(read(opened(stored)), read(held))
    for read in READS[-2:]:
        assert same(read(opened(stored)), [record.columns for record in RECORDS])


@pytest.mark.parametrize("array", [*LARGE, "blocks/column/payload/words"])
def test_a_changed_byte_is_named_or_changes_no_answer(stored, array):
    start, stop = extent(stored, array)
    expected = [read(opened(stored)) for read in READS]

    def check():
        for offset in (start, (start + stop) // 2, stop - 1):
            flip(stored.path, offset, 128)
            refusals = 0
            for read, answer in zip(READS, expected, strict=True):
                part = opened(stored)
                try:
                    assert same(read(part), answer)
                except DamagedIndexError as error:
                    assert stored.path.name in str(error)
                    refusals += 1
                    with pytest.raises(DamagedIndexError):
                        read(part)
            assert refusals >= 2
            with pytest.raises(DamagedIndexError):
                copies.verify(stored.path.parent)
            flip(stored.path, offset, 128)

    in_child(check)


def test_any_other_changed_byte_is_found_on_first_use(stored):
    edges = [0, *(edge for _, *both in stored.stored.extents.arrays for edge in both), stored.stored.size]
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        for offset in (start, (start + stop) // 2, stop - 1):
            flip(stored.path, offset)
            with pytest.raises(DamagedIndexError, match=stored.path.name):
                opened(stored).entries.ids()
            flip(stored.path, offset)


def test_only_what_is_read_is_checked_and_a_merge_never_copies_damage(stored):
    flip(stored.path, extent(stored, "postings/words")[1] - 1)
    assert same(listed(opened(stored), np.arange(9)), listed(MemorySegment(RECORDS), np.arange(9)))
    with writer.writing(Snapshot.latest(stored.path.parent), 0) as writing:
        writing.commit([made_record(100)])
        with pytest.raises(DamagedIndexError, match=stored.path.name):
            writing.commit([made_record(number) for number in range(101, 120)])
    assert len(Snapshot.latest(stored.path.parent)) == PICTURES + 1


def test_a_copy_is_read_in_the_same_way_and_checked_whole_before_its_commit(stored):
    folder = stored.path.parent
    with writer.writing(Snapshot.latest(folder), 0) as writing:
        staging = writing.new_staging_folder()
        copy = copies.copy_file(stored, new_path(staging, "segment"))
        assert copy.extents == stored.stored.extents
        flip(OpenFile(staging, copy).path, extent(stored, "postings/words")[0])
        files = writing.snapshot.manifest.segments[0].model_copy(update={"arrays": copy})
        with pytest.raises(DamagedIndexError, match=copy.name):
            writing.adopt(staging, [files], (), [stored.path.name], lambda _: None)
    assert opened(stored).file.stored == stored.stored


def test_a_search_names_the_damage_and_a_partial_one_leaves_that_shard_out(tmp_path, monkeypatch):
    monkeypatch.setattr(array_file, "_LARGE_BYTES", mmap.PAGESIZE + 1)
    folders = [tmp_path / "sound", tmp_path / "damaged"]
    with create(tmp_path / "whole") as index:
        index.add_images((f"p{n}", toys.with_words(*range(1, 16 + n % 5))) for n in range(mmap.PAGESIZE // 20))
        index.split(folders)
    file = Snapshot.latest(folders[1]).segments[0].file
    flip(file.path, extent(file, "postings/words")[0])
    with reopen(folders[1]) as index, pytest.raises(DamagedIndexError, match=file.path.name):
        contents(index)
    with Shards.open(folders, plugins=PLUGINS) as shards, pytest.raises(ShardError, match=file.path.name):
        contents(shards)
    with Shards.open(folders, plugins=PLUGINS, partial=True) as shards, reopen(folders[0]) as sound:
        assert list(shards.search(QUERY).missing) == [str(folders[1])]
        assert contents(shards) == contents(sound)


def test_a_large_array_of_the_vocabulary_is_checked_when_it_is_first_used(stored):
    folder, words = stored.path.parent, np.arange(1 << 16)
    with writer.writing(Snapshot.latest(folder), 0) as writing:
        trained = {"dots/used": words, "dots/damaged": words}
        writing.commit(vocabulary=writing.write_vocabulary(trained, provisional=False, learned_from=1))
    file = Snapshot.latest(folder).vocabulary_file
    flip(file.path, extent(file, "dots/damaged")[1] - 1)
    model = models_of(Snapshot.latest(folder))["dots"]
    assert np.array_equal(model["used"], words)
    for use in (lambda: model["damaged"], lambda: dict(model), lambda: copies.verify(folder)):
        with pytest.raises(DamagedIndexError, match=file.path.name):
            use()


def test_rows_that_are_on_the_disk_are_asked_for_at_once_and_still_checked(stored, monkeypatch):
    asked, waits = [], itertools.count()
    monkeypatch.setattr(blocks, "_SCATTERED_BYTES", 0)
    monkeypatch.setattr(blocks, "disk_waits", lambda: next(waits))
    monkeypatch.setattr(blocks, "fetch_ahead", lambda _, runs: asked.extend(runs))
    first, rows = extent(stored, "column/mass/words")[0], np.array([0, 1, 1000, 2000])
    opened(stored).take("mass/words", 0 * rows, rows)
    assert all(any(start <= first + 2 * row < start + length for start, length in asked) for row in rows)
    assert len(asked) <= len(rows)
    assert sum(length for _, length in asked) < 2 * 1000
    flip(stored.path, first + 2 * 1000)
    with pytest.raises(DamagedIndexError, match=stored.path.name):
        opened(stored).take("mass/words", 0 * rows, rows)
