"""Adding a folder again, after its files have moved, changed or gone."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from toys import PIPELINE, PLUGINS, Dots, with_words, write_files

from gridsearch_core import Index, InputError
from gridsearch_core.indexing import file_changes, file_records, intake, sync
from gridsearch_core.input import pictures
from gridsearch_core.pipeline import sources

WORDS = {"a.png": 1, "b.png": 2, "sub/c.png": 3, "sub/d.png": 4}


class CancelledError(Exception):
    pass


def cancel_at(call):
    calls = iter(range(call - 1, -1, -1))

    def progress(_):
        if not next(calls):
            raise CancelledError

    return progress


@pytest.fixture
def extractions(monkeypatch):
    calls, extract = [], Dots.extract

    def counted(self, pixels, mask, is_query):
        calls.extend([] if is_query else [1])
        return extract(self, pixels, mask, is_query)

    monkeypatch.setattr(Dots, "extract", counted)
    return calls


@pytest.fixture(params=[1000, 0], ids=["commit", "rewrite"])
def index(request, toy_index, tmp_path, monkeypatch, extractions):
    """Of `photos`, in the working folder. Each picture has one word, which is also its metadata."""
    monkeypatch.setattr(file_changes, "MOST_IN_MEMORY", request.param)
    monkeypatch.setattr(intake, "BATCH_PICTURES", 1)
    monkeypatch.chdir(tmp_path)
    write_files(Path("photos"), {name: with_words(word) for name, word in WORDS.items()})
    index = toy_index()
    index.add("photos", metadata={name: {"word": word} for name, word in WORDS.items()})
    extractions.clear()
    return index


def state(index):
    """By path: the word that finds the picture, and the word in its metadata."""
    found = {
        Path(os.path.relpath(hit.id)).as_posix().removeprefix("photos/"): (word, hit.metadata.get("word"))
        for word in range(1, 10)
        for hit in index.search(with_words(word))
    }
    assert len(found) == len(index)
    return found


def link(path, target):
    with suppress(OSError):
        path.symlink_to(target, target_is_directory=True)
    if not path.is_symlink():
        pytest.skip("Windows lets few users make links, and Wine none")


def rename(*steps):
    for old, new in steps:
        Path("photos", old).replace(Path("photos", new))


SWAP = [("a.png", "x"), ("b.png", "a.png"), ("x", "b.png")]
SUB = {"sub/c.png": 3, "sub/d.png": 4}


@pytest.mark.parametrize(
    ("steps", "expected", "moved"),
    [
        ([("a.png", "z.png")], {"z.png": 1, "b.png": 2, **SUB}, 1),
        ([("sub", "other")], {"a.png": 1, "b.png": 2, "other/c.png": 3, "other/d.png": 4}, 2),
        ([("a.png", "b.png")], {"b.png": 1, **SUB}, 1),
        ([("b.png", "z.png"), ("a.png", "b.png")], {"b.png": 1, "z.png": 2, **SUB}, 2),
        (SWAP, {"a.png": 2, "b.png": 1, **SUB}, 2),
    ],
    ids=["file", "folder", "onto another", "chain", "swap"],
)
def test_moved_files_keep_their_features_and_metadata(index, extractions, steps, expected, moved):
    rename(*steps)
    report = index.add("photos")
    assert (len(report.moved), report.added, report.replaced, extractions) == (moved, [], [], [])
    assert state(index) == {name: (word, word) for name, word in expected.items()}
    assert index.add("photos", prune=True).unchanged == index.ids()


def test_a_folder_that_moved_and_left_a_link_is_not_indexed_twice(index, extractions):
    Path("photos").rename("disk")
    link(Path("photos"), "disk")
    assert len(index.add("photos").moved) == 4
    assert (state(index), extractions) == ({f"disk/{name}": (w, w) for name, w in WORDS.items()}, [])


def test_a_changed_file_keeps_its_metadata_and_a_copy_has_none(index, extractions):
    shutil.copy("photos/b.png", "photos/copy.png")
    write_files(Path("photos"), {"a.png": with_words(5)})
    os.utime("photos/sub/c.png")
    report = index.add("photos")
    assert (len(report.added), len(report.replaced), len(report.unchanged), len(extractions)) == (1, 1, 3, 1)
    assert [state(index)[name] for name in ("a.png", "b.png", "copy.png")] == [(5, 1), (2, 2), (2, None)]


def test_a_new_file_in_the_place_of_a_moved_one(index):
    rename(("a.png", "z.png"))
    write_files(Path("photos"), {"a.png": with_words(5)})
    index.add("photos", prune=True)
    assert [state(index)[name] for name in ("a.png", "z.png")] == [(5, 1), (1, 1)]


@pytest.mark.parametrize("call", range(1, 8))
def test_a_cancelled_run_resumes_and_loses_nothing(index, call):
    rename(*SWAP)
    write_files(Path("photos"), {f"{word}.png": with_words(word) for word in (5, 6, 7)})
    with pytest.raises(CancelledError):
        index.add("photos", progress=cancel_at(call))
    index.add("photos")
    kept = {name: (word, word) for name, word in {"a.png": 2, "b.png": 1, **SUB}.items()}
    assert state(index) == kept | {f"{word}.png": (word, None) for word in (5, 6, 7)}


def test_resuming_extracts_only_what_was_not_committed(toy_index, tmp_path, monkeypatch, extractions):
    monkeypatch.setattr(intake, "BATCH_PICTURES", 2)
    ids = write_files(tmp_path / "photos", {f"{word}.png": with_words(word) for word in range(1, 8)})
    index = toy_index()
    cancel = cancel_at(5)
    with pytest.raises(CancelledError):
        index.add(tmp_path / "photos", progress=lambda step: step.stage == "indexing" and cancel(step))
    extractions.clear()
    assert len(index.add(tmp_path / "photos").unchanged) == 4
    assert (index.ids(), len(extractions)) == (ids, 3)


def test_many_identical_files_each_keep_their_metadata(toy_index, tmp_path, monkeypatch):
    names = [f"{shop}/{number}.png" for shop in "abc" for number in range(100)]
    write_files(tmp_path / "old", dict.fromkeys(names, with_words(1)))
    index = toy_index()
    index.add(tmp_path / "old", metadata={name: {"name": name} for name in names})
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "new" / names.pop(0)).unlink()
    looks = []
    monkeypatch.setattr(sync, "has_vanished", lambda name: looks.append(name) or file_changes.has_vanished(name))
    index.add(tmp_path / "new")
    assert [index.metadata(tmp_path / "new" / name)["name"] for name in names] == names
    assert len(looks) == 300


def test_only_prune_drops_vanished_files_and_only_in_the_named_folders(index):
    write_files(Path("photos-2"), {"e.png": with_words(5), "f.png": with_words(6)})
    index.add("photos-2")
    index.add_image(str(Path("photos/memory.png").resolve()), with_words(7))
    shutil.rmtree("photos/sub")
    for name in ("photos/a.png", "photos-2/e.png"):
        Path(name).unlink()
    assert index.add("photos").pruned == index.add("photos/b.png", prune=True).pruned == []
    assert len(index.add("photos", prune=True).pruned) == 3
    assert set(state(index)) == {"b.png", "memory.png", "photos-2/e.png", "photos-2/f.png"}


@pytest.mark.parametrize("folder", ["photos", "photos/sub"])
@pytest.mark.parametrize("left", ["nothing", "a note", "a dangling link"])
def test_prune_spares_what_may_be_unmounted(index, folder, left):
    before = state(index)
    shutil.rmtree(folder)
    if left == "a dangling link":
        link(Path(folder), "unplugged")
    else:
        Path(folder).mkdir()
    if left == "a note":
        Path(folder, "not mounted.pdf").write_text("%PDF-1.7")
    if Path("photos").exists():
        assert any("not pruned" in skipped.reason for skipped in index.add("photos", prune=True).skipped)
    else:
        with pytest.raises(InputError, match="photos does not exist"):
            index.add("photos", prune=True)
    assert state(index) == before


def test_new_metadata_needs_no_reading(index, monkeypatch):
    monkeypatch.delattr(sync, "digest_of")
    monkeypatch.delattr(file_records, "digest_of")
    index.add_image("sku", with_words(5))
    index.add("photos", metadata={"a.png": {"word": 8}, "sku": {"word": 9}})
    index.set_metadata({Path("photos/b.png"): {}})
    assert [state(index)[name] for name in ("a.png", "b.png", "sku")] == [(1, 8), (2, None), (5, 9)]


@pytest.mark.parametrize("leave_link", [False, True])
def test_relocate(index, extractions, leave_link):
    Path("photos").rename("disk")
    if leave_link:
        link(Path("photos"), "disk")
    for old, new, message in [("fotos", "disk", "no file below"), ("photos", "dsk", "None of the pictures")]:
        with pytest.raises(InputError, match=message):
            index.relocate(old, new)
    assert index.relocate("photos", "disk") == 4
    assert state(index) == {f"disk/{name}": (word, word) for name, word in WORDS.items()}
    assert (index.add("disk").unchanged, extractions) == (index.ids(), [])


def test_relocate_overwrites_no_picture(index):
    shutil.copytree("photos", "disk")
    index.add("disk/b.png")
    with pytest.raises(InputError, match=r"already has .*disk.b\.png"):
        index.relocate("photos", "disk")


def test_at_most_two_heavy_pictures_are_decoded_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "_HEAVY_PIXELS", 1000)
    ids = write_files(tmp_path / "photos", {f"{word}.png": with_words(word) for word in range(1, 7)})
    inside, counts, crowd = [], [], threading.Barrier(3)

    def read_picture(*arguments, **options):
        inside.append(1)
        counts.append(len(inside))
        try:
            crowd.wait(0.3)  # gives a third its chance
        except threading.BrokenBarrierError:
            inside.pop()
        return pictures.read_picture(*arguments, **options)

    monkeypatch.setattr(sources, "read_picture", read_picture)
    assert Index.create(tmp_path / "index", PIPELINE, plugins=PLUGINS, threads=6).add(ids).added == ids
    assert max(counts) <= 2
