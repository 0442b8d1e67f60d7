import csv
import json
import shutil
from pathlib import Path

import pytest
import toys
import yaml
from detection.collages import TOY, collage, logo, overlap
from toys import with_words, write_files


@pytest.fixture
def detect(gridsearch, tmp_path):
    """By the toy pipeline, with the objects fox, owl and yak."""
    write_files(tmp_path / "logos", {"fox.png": with_words(1), "owl.png": with_words(2), "yak.png": with_words(3)})
    words = {"north/a.png": 1, "north/b.png": 9, "south/c.png": 2, "south/d.png": 1}
    write_files(tmp_path / "photos", {name: with_words(word) for name, word in words.items()})
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(TOY))
    usual = "--objects", "logos", "--config", "toy.yaml", "--plugin", toys.__file__
    return lambda *arguments: gridsearch("detect", *usual, *arguments)


def test_it_says_what_is_in_which_picture(detect):
    Path("photos/bad.jpg").write_text("no picture")
    lines = [line.replace("\\", "/").split() for line in detect("photos").out.splitlines()]
    found = [("fox", "photos/north/a.png"), ("owl", "photos/south/c.png"), ("fox", "photos/south/d.png")]
    assert [(line[1], line[-1]) for line in lines[1:4]] == found
    assert " ".join(lines[5]) == "Looked at 4 pictures. Found 2 of 3 objects."
    assert lines[-1][:2] == ["Skipped", "photos/bad.jpg:"]
    assert detect("photos/north/b.png") == (0, "Looked at 1 picture. Found 0 of 3 objects.\n", "")


def test_json_has_the_finds_and_totals_by_a_tables_key(detect):
    Path("shops.csv").write_text("image,Shop\nnorth/a.png,x\nsouth/c.png,x\nsouth/d.png,y\n")
    result = json.loads(detect("photos", "--json", "--metadata", "shops.csv", "--by", "shop", "--csv", "a.csv").out)
    assert [one["name"] for one in result["found"]] == ["fox", "owl", "fox"]
    assert {row["query"]: row["pictures"] for row in result["totals"]} == {"fox": 2, "owl": 1, "yak": 0}
    shops = sorted((row["query"], row["metadata.shop"]) for row in result["by"] if row["pictures"])
    assert shops == [("fox", "x"), ("fox", "y"), ("owl", "x")]
    assert len(list(csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines()))) == 3


def test_the_whole_folder_is_looked_at_without_the_objects_and_earlier_exports(detect):
    assert detect("photos", "--yolo", "set", "--crops", "crops", "--no-cache").code == 0
    assert (len(list(Path("set/labels").rglob("*.txt"))), len(list(Path("crops").glob("*/*")))) == (3, 3)
    result = json.loads(detect(".", "--json").out)
    assert (len(result["found"]), result["pictures"]) == (3, 4)


def test_mistakes_are_refused_before_any_object_is_prepared(detect):
    for arguments, cause in [
        (["typo"], "no file or folder typo"),
        (["photos", "--by", "shop"], "shop"),
        (["photos", "--html", "logos/fox.png"], "fox.png"),
        (["photos", "--frame-every", "0"], "--frame-every"),
        (["photos", "--yolo", "photos/set"], "being read"),
        (["photos", "--no-cache"], "not both"),
    ]:
        assert cause in detect(*arguments, "--cache", "kept").refusal
    assert not Path("kept").exists()


def test_no_readable_picture_is_a_failure(detect):
    shutil.rmtree("photos")
    Path("photos").mkdir()
    assert "no picture to look at" in detect("photos").refusal
    Path("photos/bad.jpg").write_text("no picture")
    assert "Cannot read" in detect("photos/bad.jpg").refusal


def test_the_threshold_moves_a_find_from_the_exports_to_the_guesses(gridsearch):
    Path("logos").mkdir()
    logo("volpek").save("logos/volpek.png")
    picture, (box,) = collage((logo("volpek", 200), 60, 40))
    picture.save("street.jpg")
    arguments = "detect", "street.jpg", "--objects", "logos", "--coco", "a.json", "--html", "a.html"
    assert gridsearch(*arguments).code == 0
    ((x, y, width, height),) = (one["bbox"] for one in json.loads(Path("a.json").read_text())["annotations"])
    assert overlap((x, y, x + width, y + height), box) > 0.7
    assert "Found 0 of 1" in gridsearch(*arguments, "--min-confidence", 1).out
    assert json.loads(Path("a.json").read_text())["annotations"] == []
    assert "street.jpg" in Path("a.html").read_text("utf-8")
