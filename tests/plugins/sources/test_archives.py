import gzip
import os
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest
from films import slides, write_video
from source_files import add_file, encoded, pdf, saved, showing, svg, tarred, words_by_place, zipped

from gridsearch_core.plugin import sources

both_kinds = pytest.mark.parametrize(("name", "packed"), [("a.zip", zipped), ("a.tar", tarred)], ids=["zip", "tar"])


@pytest.mark.parametrize(
    ("name", "packed", "compression"),
    [
        *[("a.zip", zipped, method) for method in (zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)],
        ("A.CBZ", zipped, zipfile.ZIP_DEFLATED),
        *[(f"a.1.tar.{method}", tarred, method) for method in ("gz", "bz2", "xz")],
        ("a.tgz", tarred, "gz"),
    ],
)
def test_an_archive_in_a_folder_gives_its_pictures_and_nothing_else(toy_index, tmp_path, name, packed, compression):
    members = {"./a.png": encoded(1), "d.x/B.PNG": encoded(2), "notes.txt": b"x", "__MACOSX/d.x/._B.PNG": b"x"}
    (folder := tmp_path / "folder").mkdir()
    (file := folder / name).write_bytes(packed(members | {".git/c.png": encoded(3), "e.png/": b""}, compression))
    report = (index := toy_index()).add(folder)
    assert (report.added, report.skipped) == ([str(file)], [])
    assert words_by_place(index, f"{file}#member=") == {"a.png": 1, "d.x/B.PNG": 2}


@both_kinds
def test_a_name_is_only_a_name(toy_index, tmp_path, name, packed):
    names = ["../up.png", f"{tmp_path}/absolute.png", "a#page=2.png", "100%23.png", "深 い\n.png", "x" * 300 + ".png"]
    add_file(index := toy_index(), name, packed({member: encoded(1) for member in names}))
    assert sorted(index.picture(each).member for each in index.ids()) == sorted(names)
    assert {index.picture(each).page for each in index.ids()} == {None}
    assert not list(tmp_path.glob("*.png"))


@both_kinds
def test_the_later_of_two_members_with_one_name_counts(toy_index, name, packed):
    members = [("a.png", encoded(1)), ("b.png", encoded(2)), ("a.png", encoded(3))]
    file, skipped = add_file(index := toy_index(), name, packed(members))
    assert (words_by_place(index, f"{file}#member="), skipped) == ({"a.png": 3, "b.png": 2}, {})


@pytest.mark.parametrize(("stored", "name"), [("é".encode(), "é"), (b"\x82t", "ét"), (b"d\\", "d/")])
def test_names_in_a_zip_file_that_states_no_encoding(toy_index, stored, name):
    add_file(index := toy_index(), "a.zip", zipped({"??a.png": encoded(1)}).replace(b"??a.png", stored + b"a.png"))
    assert [index.picture(each).member for each in index.ids()] == [f"{name}a.png"]


def test_a_name_that_is_no_text_is_indexed_and_printed(gridsearch, scenes):
    members = {os.fsdecode(b"caf\xe9.jpg"): (scenes.photos / "scene-01.jpg").read_bytes()}
    Path("a.tar").write_bytes(tarred(members))
    assert gridsearch("index", "a.tar", "--index", "a.idx").out.startswith("1 added")
    assert "caf" in gridsearch("search", scenes.photos.parent / "logos/volpek.png", "--index", "a.idx").out


def test_links_in_a_tar_file_are_not_followed(toy_index, tmp_path):
    (tmp_path / "outside.png").write_bytes(encoded(2))
    (tmp_path / "link.png").symlink_to(tmp_path / "outside.png")
    (file := tmp_path / "a.tar").write_bytes(tarred({"a.png": encoded(1)}))
    with tarfile.open(file, "a") as archive:
        archive.add(tmp_path / "link.png", "link.png")
    (index := toy_index()).add(file)
    assert index.ids() == [f"{file}#member=a.png"]


@both_kinds
def test_files_inside_are_opened_in_turn(toy_index, tmp_path, name, packed):
    inner = tarred({"c.tif": saved([showing(1), showing(2)], "TIFF")}, "gz")
    film = Path(write_video(tmp_path / "v.avi", slides(50, 100))).read_bytes()
    members = {"b.tar.gz": inner, "v.avi": film, "d.pdf": pdf(("/MediaBox[0 0 90 60]", "")), "e.svg": svg("")}
    file, skipped = add_file(index := toy_index(), name, packed(members))
    assert skipped == {}
    assert {each.removeprefix(f"{file}#member=") for each in index.ids()} == {
        *(f"b.tar.gz#member=c.tif#page={page}" for page in (1, 2)),
        *("v.avi#t=0.000", "v.avi#t=0.500", "d.pdf#page=1", "e.svg"),
    }
    (hit,) = index.search(showing(2))
    assert (hit.file, hit.member, hit.page) == (file, "b.tar.gz/c.tif", 2)


@both_kinds
def test_a_bad_member_is_skipped_with_its_cause(toy_index, name, packed):
    members = {"a.png": b"", "b.png": encoded(1)[:60], "c.pdf": b"%PDF-1.7\n", "d.tgz": b"?", "e.png": encoded(2)}
    file, skipped = add_file(index := toy_index(), name, packed(members))
    assert words_by_place(index, file) == {"#member=e.png": 2}
    assert {place: reason.split(" (")[0] for place, reason in skipped.items()} == {
        "#member=a.png": "the file is empty",
        "#member=b.png": "the file is cut off or damaged",
        "#member=c.pdf": "the PDF is cut off or damaged",
        "#member=d.tgz": "the archive is cut off or damaged",
    }


@pytest.mark.parametrize(
    ("offset", "value", "cause"), [(8, 1, "it is encrypted"), (10, 9, "cannot be unpacked"), (16, 0, "Bad CRC")]
)
def test_a_member_that_cannot_be_unpacked_is_skipped(toy_index, offset, value, cause):
    content = bytearray(zipped({"a.png": encoded(1), "b.png": encoded(2)}))
    struct.pack_into("<H", content, content.index(b"PK\1\2") + offset, value)
    file, skipped = add_file(index := toy_index(), "a.zip", content)
    assert cause in skipped["#member=a.png"]
    assert words_by_place(index, file) == {"#member=b.png": 2}


TWO = {"a.png": encoded(1), "b.png": encoded(2)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", zipped(TWO)[:-30]),
        *[("a.tar", tarred(TWO)[:length]) for length in (600, 1024, 1100)],
        *[(f"a.tar.{method}", tarred(TWO, method)[:120]) for method in ("gz", "bz2", "xz")],
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_half_a_download_is_refused(toy_index, name, content):
    _, skipped = add_file(index := toy_index(), name, content)
    assert "cut off or damaged" in skipped[""]
    assert len(index) == 0


@both_kinds
def test_an_archive_without_pictures_says_so(toy_index, name, packed):
    assert add_file(toy_index(), name, packed({"a.txt": b"x"}))[1] == {"": "it holds no picture that can be read"}


@both_kinds
def test_too_many_members_are_refused_before_any_is_read(toy_index, monkeypatch, tmp_path, name, packed):
    monkeypatch.setattr(sources, "MAX_MEMBERS", 2)
    assert add_file(toy_index(), name, packed({"bad.png": b"", **TWO}))[1] == {
        "": "it has too many members; the limit is 2"
    }


def test_members_of_members_count_towards_the_limit(toy_index, monkeypatch):
    monkeypatch.setattr(sources, "MAX_MEMBERS", 5)
    _, skipped = add_file(index := toy_index(), "a.zip", zipped({"a.zip": zipped(TWO), "b.zip": zipped(TWO)}))
    assert (skipped, len(index)) == ({"": "it has too many members; the limit is 5"}, 0)


def test_the_stated_size_refuses_before_anything_is_unpacked(toy_index):
    zip_file = bytearray(zipped(TWO))
    struct.pack_into("<I", zip_file, zip_file.index(b"PK\1\2") + 24, 3 * 10**9)
    (header := tarfile.TarInfo("a.png")).size = 3 * 10**9
    for name, content in {"a.zip": zip_file, "a.tgz": gzip.compress(header.tobuf())}.items():
        _, skipped = add_file(toy_index(), name, content)
        assert skipped == {"": "it expands too much; the limit is 2 GB plus 100 times its own size"}


def test_nesting_ends(toy_index):
    content = zipped({"a.png": encoded(1)})
    for word in (2, 3, 4, 5):
        content = zipped({"a.zip": content, "a.png": encoded(word)})
    file, skipped = add_file(index := toy_index(), "a.zip", content)
    assert skipped == {"#member=a.zip" * 4: "it lies inside 4 other files, which is the limit"}
    assert sorted(words_by_place(index, file).values()) == [2, 3, 4, 5]
