"""Damage is done in forked children, where a crash of the interpreter fails one test."""

import os
import random
import shutil

import pytest
from faults.harness import MANIFEST, checked_contents, contents, data_files, holding, in_child, put, reopen

from gridsearch_core import DamagedIndexError, StoreError


def flip(file, offset, bits=1):
    with file.open("r+b") as opened:
        old = os.pread(opened.fileno(), 1, offset)
        os.pwrite(opened.fileno(), bytes([old[0] ^ bits]), offset)


def swap(file):
    other = next(path for path in data_files(file.parent) if path != file and path.suffix == ".segment")
    shutil.copy(other, file.with_name("spare")).replace(file)


def change_and_keep_the_time(file):
    status = file.stat()
    flip(file, status.st_size // 2)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


DAMAGE = {
    "emptied": lambda file: os.truncate(file, 0),
    "cut off": lambda file: os.truncate(file, file.stat().st_size // 2),
    "grown": lambda file: os.truncate(file, file.stat().st_size + 1),
    "changed": change_and_keep_the_time,
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "missing": lambda file: file.unlink(),
    "swapped": swap,
    "a folder": lambda file: (file.unlink(), file.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_and_a_restore_mends_open_handles(index, tmp_path, damage):
    path, expected = index.path, holding(*range(13))
    index.backup(saved := tmp_path / "saved")

    def check(file):
        DAMAGE[damage](file)
        uses = [index.verify, index.compact, lambda: index.backup(tmp_path / "copy"), lambda: reopen(path).verify()]
        # Blobs are checked when they are read, and no search reads them.
        if file.suffix != ".blobs" or damage not in ("changed", "zeroed"):
            uses += [lambda: reopen(path), lambda: contents(index), lambda: put(index, 20), lambda: index.remove("p0")]
        for use in uses:
            with pytest.raises(StoreError, match=file.name):
                use()
        assert not (tmp_path / "copy").exists()
        shutil.rmtree(path)
        shutil.copytree(saved, path)
        assert contents(index) == expected

    files = [*data_files(path), path / MANIFEST]
    assert {file.suffix for file in files} == {".segment", ".blobs", ".vocabulary", ".json"}
    in_child(lambda: [check(file) for file in files])


def test_verify_finds_any_changed_byte(index):
    chance = random.Random(0)
    for file in [*data_files(index.path), index.path / MANIFEST]:
        size = file.stat().st_size
        for offset in range(size) if file.name == MANIFEST else [0, size - 1, *chance.sample(range(size), 60)]:
            flip(file, offset, bits := 1 << chance.randrange(8))
            with pytest.raises(StoreError, match=file.name) as caught:
                index.verify()
            assert caught.type is DamagedIndexError or "has format version" in str(caught.value)
            flip(file, offset, bits)
    assert index.verify() == sum(file.stat().st_size for file in [*data_files(index.path), index.path / MANIFEST])


@pytest.mark.parametrize("text", ["[]", "null", '{"format": "1"}', '{"format": 1}', "[" * 100_000], ids=len)
def test_other_json_is_no_manifest(index, text):
    (index.path / MANIFEST).write_text(text)
    with pytest.raises(DamagedIndexError, match=MANIFEST):
        reopen(index.path)


def test_a_backup_never_overwrites_an_index_that_lost_its_manifest(index, tmp_path):
    other = shutil.copytree(index.path, tmp_path / "other")
    (other / MANIFEST).rename(tmp_path / MANIFEST)
    with pytest.raises(StoreError, match="exists and is not an index"):
        index.backup(other)
    (tmp_path / MANIFEST).rename(other / MANIFEST)
    assert checked_contents(other) == holding(*range(13))
