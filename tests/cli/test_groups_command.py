import csv
import json
import shutil

import pytest

from gridsearch_core import Index


@pytest.fixture(scope="module")
def twins(scenes, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("twins") / "photos").mkdir()
    for name, source in (("a.jpg", "01"), ("b&c.jpg", "01"), ("other.jpg", "04")):
        shutil.copy(scenes.photos / f"scene-{source}.jpg", folder / name)
    with Index.create(folder.with_suffix(".idx")) as index:
        index.add(folder, metadata={folder / "a.jpg": {"note": "=1+1", "shop": "north"}})
        return index.path


def test_the_table_and_the_json_list_each_member(gridsearch, twins):
    _, *rows, headline = gridsearch("groups", "--index", twins).out.splitlines()
    assert [row.split()[:2] for row in rows] == [["1", "0,0,800,600"]] * 2
    assert headline == "Found 1 group in 2 pictures."
    (group,) = json.loads(gridsearch("groups", "--index", twins, "--json").out)["groups"]
    assert [member["id"][-5:] for member in group["members"]] == ["a.jpg", "c.jpg"]
    assert gridsearch("groups", "--index", twins, "--motifs").out == "No motif recurs.\n"
    assert gridsearch("groups", "--index", twins, "--where", "shop=north").out.startswith("No two pictures")


def test_the_page_and_the_csv_keep_text_as_text_and_can_be_written_again(gridsearch, twins, tmp_path):
    for _ in range(2):
        assert gridsearch("groups", "--index", twins, "--html", "groups.html", "--csv", "groups.csv").code == 0
    page = (tmp_path / "groups.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2 and "b&amp;c.jpg" in page and "b&c" not in page
    rows = list(csv.DictReader((tmp_path / "groups.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["group"], row["x1"], row["metadata.note"]) for row in rows] == [
        ("1", "800.0", "'=1+1"),
        ("1", "800.0", ""),
    ]


def test_no_other_file_is_overwritten(gridsearch, twins, tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    assert "would overwrite" in gridsearch("groups", "--index", twins, "--csv", "notes.csv").refusal
    assert "inside the index" in gridsearch("groups", "--index", twins, "--html", twins / "page.html").refusal
    assert "its own file" in gridsearch("groups", "--index", twins, "--html", "x", "--csv", "x").refusal


def test_an_overwritten_file_does_not_pass_for_a_copy(gridsearch, scenes, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.jpg", "b.jpg"):
        shutil.copy(scenes.photos / "scene-01.jpg", folder / name)
    with Index.create(tmp_path / "own.idx") as index:
        index.add(folder)
    shutil.copy(scenes.photos / "scene-04.jpg", folder / "b.jpg")
    run = gridsearch("groups", "--index", "own.idx", "--html", "groups.html", "--csv", "groups.csv")
    assert "b.jpg is out of date" in run.out and "a.jpg" not in run.out
    assert (tmp_path / "groups.html").read_text(encoding="utf-8").count("Out of date") == 1
    rows = csv.DictReader((tmp_path / "groups.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["changed"] for row in rows] == ["false", "true"]
    (group,) = json.loads(gridsearch("groups", "--index", "own.idx", "--json").out)["groups"]
    assert [member.get("changed") for member in group["members"]] == [None, True]
