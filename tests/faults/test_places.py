"""An index that is restored, replaced, moved, copied or read-only."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
import toys
from faults.harness import (
    checked_contents,
    contents,
    create,
    data_files,
    holding,
    in_child,
    orphans,
    put,
    reopen,
)

from gridsearch_core import StoreError
from gridsearch_core.store import writer

ALL = holding(*range(13))
NOBODY = 65534


@pytest.mark.parametrize("in_place", [False, True])
def test_open_handles_follow_a_restore(index, tmp_path, in_place):
    index.backup(tmp_path / "saved")
    put(index, 20)
    if not in_place:
        shutil.rmtree(index.path)
    shutil.copytree(tmp_path / "saved", index.path, dirs_exist_ok=True)
    assert checked_contents(index.path) == contents(index) == ALL
    put(index, 21)
    assert checked_contents(index.path) == ALL | holding(21)
    assert not orphans(index.path)


def test_open_handles_follow_a_new_index_of_the_same_pipeline_only(index):
    shutil.rmtree(index.path)
    with pytest.raises(StoreError, match="no such folder"):
        put(index, 20)
    assert not index.path.exists()
    create(index.path, [30])
    put(index, 31)
    assert contents(index) == holding(30, 31)
    shutil.rmtree(index.path)
    toys.make_index(index.path)
    for use in (lambda: contents(index), lambda: put(index, 32)):
        with pytest.raises(StoreError, match="has been replaced"):
            use()


def test_a_writer_that_waited_does_not_write_into_another_pipeline(index, monkeypatch):
    def replace_then_lock(*arguments):
        monkeypatch.undo()
        shutil.rmtree(index.path)
        toys.make_index(index.path)
        return writer.locked(*arguments)

    monkeypatch.setattr(writer, "locked", replace_then_lock)
    with pytest.raises(StoreError, match="has been replaced"):
        put(index, 20)
    assert checked_contents(index.path) == {}


def test_a_restore_during_a_write_is_not_overwritten(index, tmp_path):
    create(saved := tmp_path / "saved", [30])

    def restore(_):
        if saved.exists():
            shutil.rmtree(index.path)
            saved.rename(index.path)

    with pytest.raises(StoreError, match=r"has been replaced|is missing"):
        index.retrain(progress=restore)
    assert checked_contents(index.path) == holding(30)
    assert not orphans(index.path)


@pytest.mark.parametrize("copy", [shutil.copy, os.link])
def test_a_copy_is_an_index_of_its_own(index, tmp_path, copy):
    other = reopen(shutil.copytree(index.path, tmp_path / "copy", copy_function=copy))
    put(other, 20)
    other.compact()
    index.remove("p0")
    assert checked_contents(other.path) == ALL | holding(20)
    assert checked_contents(index.path) == holding(*range(1, 13))


def test_a_moved_index_opens_beside_its_old_handle(index, tmp_path):
    moved = index.path.rename(tmp_path / "möved \udcff")
    put(reopen(moved), 20)
    assert checked_contents(moved) == ALL | holding(20)
    with pytest.raises(StoreError, match="no such folder"):
        contents(index)


@pytest.fixture
def public_copy(index):
    """Outside pytest's folders, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield shutil.copytree(index.path, Path(folder) / "index")


def open_as_a_user(path):
    """Root ignores modes."""
    if os.geteuid() == 0:
        os.setuid(NOBODY)
    return reopen(path)


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_a_read_only_index_answers_and_refuses_changes(public_copy, has_lock_file):
    if not has_lock_file:
        (public_copy / "gridsearch-writer.lock").unlink()
    for path in [*public_copy.iterdir(), public_copy]:
        path.chmod(0o555)

    def use():
        index = open_as_a_user(public_copy)
        with pytest.raises(StoreError, match=f"Cannot write the index {public_copy}: Permission denied"):
            index.remove("p0")
        index.verify()
        return contents(index)

    assert in_child(use) == ALL


def test_a_file_that_may_not_be_read_is_named(public_copy):
    (file := data_files(public_copy)[1]).chmod(0)

    def use():
        with pytest.raises(StoreError) as caught:
            open_as_a_user(public_copy)
        return str(caught.value)

    assert in_child(use) == f"Cannot read the index file {file}: Permission denied."
