import os
import signal
from pathlib import Path

import pytest
from faults.harness import (
    HANG,
    PLUGINS,
    checked_contents,
    child,
    contents,
    create,
    data_files,
    holding,
    orphans,
    put,
    reopen,
)
from films import slides, write_video
from toys import dotted, ranking, with_words, write_files

from gridsearch_core import DamagedIndexError, Index, InputError, StoreError
from gridsearch_core.indexing import file_records, transfer, vocabulary
from gridsearch_core.store import writer

ALL = range(13)
IN_A = 0, 1, 10, 11


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def whole():
    """In two segments, with a provisional vocabulary whose words depend on the sample."""
    return create("whole", ALL)


@pytest.fixture
def shards(whole):
    assert whole.split(["a", "b", "c"]) == [4, 4, 5]
    return [opened(name) for name in "abc"]


def opened(name):
    return reopen(Path(name).resolve())


def merged(name, sources, **options):
    return Index.create_merged(name, sources, plugins=PLUGINS, threads=1, **options)


def manifest(index):
    return index._latest().snapshot.manifest


def stored(index):
    def facts(record):
        columns = {name: rows.tolist() for name, rows in record.columns.items()}
        return record.entry, record.working_size, columns, {name: load() for name, load in record.blobs.items()}

    return {record.entry.id: facts(record) for record in index._latest().snapshot.records()}


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_split_then_merge_gives_the_same_index(whole):
    before = everything()
    whole.split(["a", "b", "c"])
    assert before.items() <= everything().items()
    assert sorted(name for shard in "abc" for name in checked_contents(Path(shard))) == whole.ids()
    new, first = merged("new", ["c", "a", "b"]), opened("a")
    assert first.merge(["b", "c"]) == 9
    for index in (new, first):
        assert stored(index) == stored(whole)
        assert checked_contents(index.path) == holding(*ALL)
        assert (index.info().segments, orphans(index.path)) == (1, set())


def test_removed_pictures_leave_no_trace(whole, monkeypatch):
    monkeypatch.setattr(transfer, "_SMALL", 10**6)
    whole.remove("p10")
    whole.split("a")
    assert contents(merged("new", "whole")) == contents(opened("a")) == holding(*set(ALL) - {10})
    assert not any(b'"p10"' in file.read_bytes() for name in ("a", "new") for file in data_files(Path(name)))


def test_large_segments_are_copied_unless_they_are_cut(whole, monkeypatch):
    monkeypatch.setattr(writer, "MAX_PICTURES", 3)
    whole.compact()
    built, build = [], writer.write_segment
    monkeypatch.setattr(writer, "write_segment", lambda *given: built.append(len(given[1])) or build(*given))
    steps = []
    assert whole.split(["a", "b", "c"], progress=steps.append) == [4, 4, 5]
    assert built == [1, 3, 1, 1]
    assert (steps[-1].done, steps[-1].total) == (13, 13)
    assert opened("a").merge(["b", "c"]) == 9
    assert len(built) == 4
    assert checked_contents(Path("a")) == holding(*ALL)


def test_videos_stay_whole_and_a_later_sync_extracts_nothing(toy_index, monkeypatch):
    write_video(Path("media/long.avi"), slides(40, 70, 100, 130, 160, 190))
    write_video(Path("media/short.avi"), slides(50, 100))
    write_files(Path("media"), {f"{seed}.png": dotted(seed) for seed in range(5)})
    index = toy_index()
    index.add("media", metadata={"short.avi": {"year": 1993}})
    assert index.split(["a", "b", "c"]) == [6, 3, 4]
    assert [opened(name).info().frames for name in "abc"] == [6, 2, 0]
    new = merged("new", ["a", "b", "c", index.path])
    assert stored(new) == stored(index)
    assert ranking(new.search(with_words(50))) == ranking(index.search(with_words(50))) != []
    monkeypatch.delattr(file_records, "extracted_record")
    assert len(new.add("media").unchanged) == 7


def test_shards_do_not_drift_apart_until_one_is_retrained(whole, shards):
    a, b, c = shards
    for seed in range(20, 50):
        put(a, seed)
    a.compact()
    b.remove(b.ids())
    b.compact()
    put(b, 50)
    assert [manifest(whole).mismatch(manifest(shard)) for shard in shards] == [None] * 3
    assert b.merge("a") == 34
    assert contents(b) == holding(*IN_A, *range(20, 51))
    c.retrain()
    with pytest.raises(StoreError, match=r"/c with .*/b, because it has another vocabulary"):
        b.merge("c")


def test_a_mismatch_is_named_and_the_search_half_may_differ(toy_index):
    def of(**changes):
        return manifest(toy_index({"p": dotted(0)}, **changes))

    plain = of()
    assert plain.mismatch(of(index={"keep_descriptors": True}, search={"min_size": 2})) is None
    assert plain.mismatch(of(index={"size": 128})) == "another index pipeline"
    assert plain.mismatch(plain.model_copy(update={"versions": {}})) == "another version of a component"
    assert plain.mismatch(plain.model_copy(update={"identities": {"dots": "x"}})) == "another extractor model"


def test_shards_that_are_built_apart_can_be_merged(monkeypatch):
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 100)
    monkeypatch.setattr(vocabulary, "_HEADROOM", 1)
    sample = create("sample", range(4))
    for name, seed in (("a", 20), ("b", 21)):
        shard = Index.create(name, like="sample", plugins=PLUGINS)
        assert len(shard) == 0
        shard.compact()
        put(shard, seed)
    assert sample.merge(["a", "b"]) == 2
    assert checked_contents(sample.path) == holding(0, 1, 2, 3, 20, 21)


def test_a_provisional_or_absent_vocabulary_is_refused(whole, shards):
    empty, before = create("empty"), everything()
    for attempt, cause in (
        (lambda: Index.create("new", like="whole", plugins=PLUGINS), "provisional"),
        (lambda: whole.merge("a"), "provisional"),
        (lambda: Index.create("new", like="empty", plugins=PLUGINS), "no vocabulary"),
        (lambda: empty.split("new"), "no vocabulary"),
        (lambda: merged("new", "empty"), "no vocabulary"),
    ):
        with pytest.raises(StoreError, match=cause):
            attempt()
    with pytest.raises(InputError, match="not both"):
        Index.create("new", "default", like="a")
    assert everything() == before


def test_the_same_content_is_kept_once_with_the_first_metadata(shards):
    a, b, _ = shards
    (path,) = write_files(Path(), {"twice.png": dotted(30)})
    for shard in (a, b):
        shard.add(path, metadata={path: {"from": shard.path.name}})
    assert a.merge(["b", "b", "whole"]) == 9
    assert a.merge("b") == 0
    assert (len(a), a.metadata(path)) == (14, {"from": "a"})


@pytest.mark.parametrize("from_file", [True, False])
def test_one_id_for_two_pictures_is_refused_by_name(shards, from_file):
    for seed, shard in enumerate(shards[1:]):
        if from_file:
            shard.add(write_files(Path(), {"twice.png": dotted(seed)}))
        else:
            put(shard, seed, "twice.png")
    before = everything()
    for attempt in (shards[0].merge, lambda sources: merged("new", sources)):
        with pytest.raises(StoreError, match=r"twice.png is one picture in .*/b and another in .*/c"):
            attempt(["b", "c"])
    assert everything() == before


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("x", "named twice"),
        ("x/y", "lies inside"),
        ("whole", "is the index"),
        ("whole/y", "lies inside it"),
        ("a", "already an index"),
        ("full", "is not an index"),
    ],
)
def test_unfit_targets_are_refused_before_any_work(whole, shards, target, cause):
    write_files(Path("full"), {"p.png": dotted(0)})
    before = everything()
    with pytest.raises(StoreError, match=cause):
        whole.split(["x", target], progress=pytest.fail)
    if not target.startswith("x"):
        with pytest.raises(StoreError, match=cause):
            merged(target, ["b", "whole"], progress=pytest.fail)
    assert everything() == before
    assert not Path("x").exists()


def test_an_index_is_not_merged_with_itself_or_with_nothing(shards):
    with pytest.raises(StoreError, match="is the index"):
        shards[0].merge(["b", "a"])
    with pytest.raises(InputError, match="at least one"):
        shards[0].merge([])


@pytest.mark.parametrize("small", [16, 10**6])
def test_damage_is_not_copied(shards, monkeypatch, small):
    monkeypatch.setattr(transfer, "_SMALL", small)
    (blobs,) = Path("b").glob("*.blobs")
    blobs.write_bytes(blobs.read_bytes()[::-1])
    before = everything()
    with pytest.raises(DamagedIndexError, match=blobs.name):
        shards[0].merge("b")
    assert everything() == before


CHANGES = {
    "split": lambda progress: opened("whole").split(["x", "y"], progress=progress),
    "create": lambda progress: merged("x", ["a", "b", "c"], progress=progress),
    "merge": lambda progress: opened("a").merge(["b", "c"], progress=progress),
}


def at_the_last_picture(act):
    return lambda step: step.done == step.total and act()


@pytest.mark.parametrize("change", CHANGES)
def test_a_failure_leaves_nothing_behind(shards, change):
    before = everything()
    with pytest.raises(ZeroDivisionError):
        CHANGES[change](at_the_last_picture(lambda: 1 / 0))
    assert everything() == before
    assert not Path("x").exists()


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_leaves_no_index_and_the_command_can_be_repeated(shards, change):
    kill = at_the_last_picture(lambda: os.kill(os.getpid(), signal.SIGKILL))
    with child(lambda _: CHANGES[change](kill)) as (process, _):
        process.join(HANG)
        assert process.exitcode == -signal.SIGKILL
    assert not any(map(Index.exists, "xy"))
    assert checked_contents(Path("a")) == holding(*IN_A)
    CHANGES[change](None)
    made = [Path(name) for name in {"split": "xy", "create": "x", "merge": "a"}[change]]
    assert {name: facts for path in made for name, facts in checked_contents(path).items()} == holding(*ALL)
    assert not any(map(orphans, made))
