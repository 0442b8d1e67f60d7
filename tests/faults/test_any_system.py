"""The store's promises, tested without fork or signals, so that these tests run on Windows too."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from zipfile import ZipFile

import pytest
import toys
from faults.harness import (
    HANG,
    checked_contents,
    contents,
    create,
    data_files,
    holding,
    orphans,
    put,
    reopen,
    repeating,
    save,
)

from gridsearch_core import Index, IndexLockedError, InputError
from gridsearch_core.indexing.file_changes import holdings, relabel, renamed
from gridsearch_core.search.ranking import Ranking

TESTS = Path(__file__).parents[1]

# Adds a picture, which merges two segments, and stands still once the expression in its arguments is true.
WRITER = """
import sys
from pathlib import Path
from faults.harness import MANIFEST, at_each_store_line, put, reopen

folder, moment = Path(sys.argv[1]), compile(sys.argv[2], "moment", "eval")
old, manifest = set(folder.iterdir()), (folder / MANIFEST).read_bytes()

def act():
    new = {path.suffix for path in set(folder.iterdir()) - old}
    if eval(moment):
        print("standing", flush=True)
        input()

with at_each_store_line(act):
    put(reopen(folder), 20)
"""


@contextmanager
def standing_writer(folder, moment):
    """It is killed at the end."""
    command = [sys.executable, "-c", WRITER, folder, moment]
    with subprocess.Popen(command, cwd=TESTS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "standing\n"
            yield
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("moment", "added"),
    [("'.segment' in new", []), ("'.next' in new", []), ("(folder / MANIFEST).read_bytes() != manifest", [20])],
    ids=["amid a segment", "before the commit", "after the commit"],
)
def test_a_killed_writer_leaves_a_whole_index_and_no_lock(index, moment, added):
    expected = holding(*range(13), *added)
    with standing_writer(index.path, moment):
        assert contents(index) == expected
        with pytest.raises(IndexLockedError, match=r"being written by process \d+"):
            put(reopen(index.path, lock_timeout=0), 99)
    assert checked_contents(index.path) == expected
    assert orphans(index.path)
    with index:
        put(index, 99)
    assert checked_contents(index.path) == expected | holding(99)
    assert not orphans(index.path)


def test_a_search_finishes_on_its_own_commit_while_the_index_is_compacted(index, monkeypatch):
    def compact():
        with reopen(index.path) as other:
            other.remove("p0")
            other.compact()

    def compact_first(*arguments, **options):
        monkeypatch.undo()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(compact).result(HANG)
        Ranking.__init__(*arguments, **options)

    old = set(data_files(index.path))
    monkeypatch.setattr(Ranking, "__init__", compact_first)
    assert contents(index) == holding(*range(13))
    assert old.isdisjoint(data_files(index.path))
    assert contents(index) == holding(*range(1, 13))
    with index:
        put(index, 99)
    assert not orphans(index.path)


def test_commits_get_through_while_threads_keep_searching(index):
    def search(_):
        assert contents(reader) == holding(*range(13))

    with reopen(index.path) as reader, repeating(search, search, search):
        for _ in range(8):
            index.compact()
    with index:
        index.compact()
    assert not orphans(index.path)


def test_the_files_of_removed_pictures_are_gone_when_compact_returns(index):
    hits = index.search(toys.dotted(0))
    index.remove("p0")
    index.compact()
    assert hits
    assert not orphans(index.path)
    index.close()
    shutil.rmtree(index.path)


def test_a_member_of_an_archive_is_named_by_a_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ZipFile("a.zip", "w") as archive:
        archive.write(save(tmp_path / "b.png", 1), "deep/b.png")
    with create(tmp_path / "index") as index:
        index.add("a.zip", metadata={"a.zip#member=deep/b.png": {"year": 1993}})
        assert index.metadata("a.zip#member=deep/b.png") == {"year": 1993}


def test_a_segment_is_no_larger_than_its_arrays_need(index):
    assert max(file.stat().st_size for file in data_files(index.path)) < 1 << 18


def test_a_backup_that_fails_leaves_no_folder(index, tmp_path, monkeypatch):
    monkeypatch.setattr("gridsearch_core.store.copies.write_manifest", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        index.backup(tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


def as_if_made_in(index, folder, elsewhere):
    with index._committing() as committer:
        files = holdings(committer.writer.snapshot.entries())
        names = {name: str(elsewhere.joinpath(*Path(name).relative_to(folder).parts)) for name in files}
        changes = [change for name in files for change in renamed(files[name], names[name])]
        relabel(committer, changes, list(files))


@pytest.mark.parametrize("typed", [str, Path, None], ids=["text", "path", "only a sync"])
@pytest.mark.parametrize(
    "elsewhere",
    [PurePosixPath("/home/zoë/photos"), PureWindowsPath("Q:/Zoë/photos"), PureWindowsPath("Q:/")],
    ids=["linux", "windows", "a whole drive"],
)
def test_an_index_of_another_system_is_relocated_with_its_labels(tmp_path, monkeypatch, elsewhere, typed):
    folder = tmp_path / "写真"
    # The last two are one picture, so only their paths tell whose labels are whose.
    seeds = {"a.png": 1, "Été/b #1.png": 2, "y/c.png": 3, "x/c.png": 3}
    labels = {save(folder / name, seed): {"name": name} for name, seed in seeds.items()}
    with create(tmp_path / "índice 索引") as index:
        index.add(folder, metadata=labels)
        before = contents(index)
        as_if_made_in(index, folder, elsewhere)
        assert index.metadata(str(elsewhere / "x/c.png")) == {"name": "x/c.png"}
        extract = toys.Dots.extract
        monkeypatch.setattr(toys.Dots, "extract", lambda *_, **__: pytest.fail("a picture was extracted"))
        if typed:
            with pytest.raises(InputError, match="no file below"):
                index.relocate(typed(elsewhere / "Ét"), folder)
            assert index.relocate(typed(elsewhere), folder) == 4
        report = index.add(folder, prune=True)
        assert sorted(report.unchanged if typed else report.moved.values()) == sorted(labels)
        monkeypatch.setattr(toys.Dots, "extract", extract)
        assert contents(index) == before


def test_the_index_that_the_last_release_made_on_linux_is_relocated(tmp_path):
    folder = shutil.copytree(TESTS / "fixtures" / "format-1-files", tmp_path / "index")
    large = save(tmp_path / "photos" / "large.png", 1)
    with Index.open(folder) as index:
        assert index.relocate("/format-1-files", tmp_path / "photos") == 3
        assert index.metadata(large) == {"shop": "north"}
        assert index.metadata(f"{tmp_path / 'photos'}{os.sep}film.avi#t=0.500") == {"year": 1993}
    assert not orphans(folder)
