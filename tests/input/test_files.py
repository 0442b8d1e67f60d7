import os
from pathlib import Path

import pytest

from gridsearch_core.base.errors import InputError
from gridsearch_core.base.results import Skipped
from gridsearch_core.input.files import Found, find_files


def touch(root, *names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def find(sources):
    return find_files(sources, exclude=Path("photos.idx"), others={".svg", ".pdf"})


def test_pictures_are_found_resolved_sorted_and_once(tmp_path, monkeypatch):
    paths = touch(tmp_path, "b.JPG", "a/深 い/c.Png", "d.heic", "e.svg", "f.pdf", os.fsdecode(b"caf\xe9.jpg"))
    (tmp_path / "link.jpg").symlink_to("b.JPG")
    monkeypatch.chdir(tmp_path)
    assert find(iter([".", "a", "b.JPG", tmp_path])) == Found(sorted(paths), [tmp_path, tmp_path / "a"], [], [])


def test_hidden_files_and_indexes_are_passed_over(tmp_path):
    touch(tmp_path, ".DS_Store", "._a.jpg", "Thumbs.db", "Desktop.ini", "@eaDir/a.jpg", "__MACOSX/a.jpg", ".x/a.jpg")
    touch(tmp_path, "own/a.jpg", "other/gridsearch-manifest.json", "other/a.jpg", "other/deep/a.jpg")
    kept = touch(tmp_path, "a.jpg")
    assert find_files(tmp_path, exclude=tmp_path / "own") == Found(kept, [tmp_path], [], [])


def test_named_files_always_count(tmp_path):
    paths = touch(tmp_path, ".hidden.jpg", "scan")
    assert find([*paths, tmp_path]) == Found(paths, [tmp_path], [], [])


def test_links_are_followed_but_loops_are_not(tmp_path):
    kept = touch(tmp_path, "elsewhere/b.jpg", "photos/a.jpg")
    touch(tmp_path, "private/c.jpg")
    for link, target in {"photos/out": "../elsewhere", "elsewhere/back": "../photos", "photos/up": ".."}.items():
        (tmp_path / link).symlink_to(target)
    assert find(tmp_path / "photos").files == kept


def test_what_is_left_out_is_listed_with_the_cause(tmp_path):
    touch(tmp_path, "notes.txt")
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "broken.jpg").symlink_to("gone.jpg")
    (tmp_path / "self.jpg").symlink_to("self.jpg")
    found = find(tmp_path)
    assert found.files == []
    assert {Path(skipped.path).name: skipped.reason.split(" (")[0] for skipped in found.skipped} == {
        "broken.jpg": "the link is broken",
        "self.jpg": "the link is broken",
        "notes.txt": "its suffix is not that of a picture, or of a file that holds pictures",
        "pipe.jpg": "it is not a regular file",
    }


def test_unreadable_folder_is_listed_and_the_search_goes_on(tmp_path, monkeypatch):
    kept, _ = touch(tmp_path, "a.jpg", "locked/b.jpg")
    scandir = os.scandir

    # File modes do not stop root.
    def guarded(folder):
        if folder == tmp_path / "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)
    skipped = Skipped(str(tmp_path / "locked"), "the folder cannot be read (Permission denied)")
    assert find(tmp_path) == Found([kept], [tmp_path], [skipped], [])


@pytest.mark.parametrize(
    ("source", "cause"), [("no/such", "no/such does not exist"), ("", "not the name"), (b"x", "bytes"), ([3], "int")]
)
def test_bad_source(source, cause):
    with pytest.raises(InputError, match=cause):
        find(source)


@pytest.mark.parametrize(
    "name",
    [
        "#snapshot",
        "#Recycle",
        "@Recycle",
        "@Recently-Snapshot",
        "@__thumb",
        "~snapshot",
        "RECYCLER",
        "a.lrdata",
        "@GMT-2024.01.02-03.04.05",
    ],
)
def test_bins_and_snapshots_are_passed_over_unless_named(tmp_path, name):
    inside = touch(tmp_path, f"{name}/a.jpg")
    own = touch(tmp_path, "#summer/a.jpg", "@home/a.jpg", "Recycled/a.jpg", "snapshots/a.jpg")
    assert find_files(tmp_path).files == own
    assert find_files(tmp_path / name).files == inside
