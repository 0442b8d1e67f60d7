import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from gridsearch_core import Index

INDEX = ("--index", "a.idx")


def found(gridsearch, *options):
    run = gridsearch("search", "query.png", "--json", *(options or INDEX))
    return {os.path.relpath(hit["id"]) for hit in json.loads(run.out)["hits"] if hit["match"]}


@pytest.fixture(autouse=True)
def query(photos, tmp_path):
    shutil.copy(photos / "scene-01.jpg", tmp_path / "query.jpg")
    # A copy of an indexed file is a match whatever the search finds, so `found` asks with the same pixels in another.
    with Image.open(tmp_path / "query.jpg") as picture:
        picture.save(tmp_path / "query.png", compress_level=1)


def test_a_collection_through_its_life(gridsearch, photos):
    shutil.copy("query.jpg", "photos/twin.jpg")
    Path("shops.csv").write_bytes(b"\xef\xbb\xbfImage;Shop\r\nphotos/scene-01.jpg;north\r\n;\r\ntwin.jpg;south\r\n")
    assert gridsearch("index", "photos", "--metadata", "shops.csv", *INDEX).code == 0
    assert found(gridsearch, "--where", "Shop=south", *INDEX) == {"photos/twin.jpg"}
    assert len(found(gridsearch, "--where", "shop=south", "--where", "shop=north", *INDEX)) == 2
    assert "the keys are shop" in gridsearch("search", "query.jpg", "--where", "shpo=x", *INDEX).refusal
    assert "KEY=VALUE" in gridsearch("search", "query.jpg", "--where", "shop", *INDEX).refusal

    (photos / "twin.jpg").rename(photos / "moved.jpg")
    (photos / "scene-04.jpg").unlink()
    run = gridsearch("index", "photos", "--prune", *INDEX)
    assert run.out == "0 added, 0 replaced, 1 unchanged, 1 moved, 1 pruned, 0 skipped. a.idx holds 2 pictures.\n"
    photos.rename("disk")
    photos.mkdir()
    run = gridsearch("index", "photos", "--prune", *INDEX)
    assert "may not be mounted" in run.out and "no readable picture" in run.refusal

    assert gridsearch("relocate", "photos", "disk", *INDEX).out == "Relocated 2 pictures to disk.\n"
    assert gridsearch("compact", *INDEX).out.startswith("Compacted a.idx from ")
    assert gridsearch("retrain", *INDEX).out == "Retrained a.idx on 2 pictures.\n"
    assert gridsearch("backup", "b.idx", *INDEX).out == "Copied a.idx to b.idx.\n"
    assert "already an index" in gridsearch("backup", "b.idx", *INDEX).refusal
    assert gridsearch("verify", "--index", "b.idx").out.startswith("b.idx is whole: 2 pictures")
    assert found(gridsearch, "--where", "shop=south", "--index", "b.idx") == {"disk/moved.jpg"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("image,shop", "no rows"),
        ("Our shops\nimage,shop\nscene-01.jpg,x,y", "line 3: the row has 3 cells"),
        ("photo,shop\nscene-01.jpg,x", "needs a column that names the picture"),
        ("image,shop,Shop\nscene-01.jpg,x,y", "repeats the column 'shop'"),
        ("image,shop\nscene-01.jpg,x\nscene-99.jpg,y", "line 3, 'scene-99.jpg' is not among the pictures"),
        ("image,shop\nscene-01.jpg,x\nphotos/scene-01.jpg,y", "given again"),
    ],
)
def test_bad_metadata_leaves_no_index_and_changes_none(gridsearch, text, cause):
    Path("shops.csv").write_text(text)
    assert cause in gridsearch("index", "photos", "--metadata", "shops.csv", *INDEX).refusal
    assert not Path("a.idx").exists()
    with Index.create("a.idx") as index:
        assert cause in gridsearch("index", "photos", "--metadata", "shops.csv", *INDEX).refusal
        assert len(index) == 0


def test_the_name_column_shows_the_delimiter(gridsearch):
    Path("shops.csv").write_text("image;size (w, h, d)\nscene-01.jpg;1, 2, 3\n")
    gridsearch("index", "photos", "--metadata", "shops.csv", *INDEX)
    assert Index.open("a.idx").metadata("photos/scene-01.jpg") == {"size (w, h, d)": "1, 2, 3"}


def test_odd_names_and_an_index_among_the_photos(gridsearch, photos):
    names = ["写真 1.JPG", "a.jpg", "A.jpg", "cafe\u0301.jpeg", os.fsdecode(b"caf\xe9.jpg"), "[red]\n.jpg", "-x.jpg"]
    for name in [*names, "._a.jpg", "Thumbs.db"]:
        shutil.copy("query.jpg", photos / name)
    (photos / "loop").symlink_to(photos)
    inside = ("--index", os.fsdecode(b"photos/\xff index"))
    Path("shops.csv").write_text("image,shop\ncaf\u00e9.jpeg,東京\n", encoding="utf-8")
    assert gridsearch("index", "photos", "--metadata", "shops.csv", *inside).out.startswith("9 added")
    assert "9 unchanged, 0 skipped" in gridsearch("index", "photos", "--prune", *inside).out
    assert found(gridsearch, *inside) == {f"photos/{name}" for name in [*names, "scene-01.jpg"]}
    assert found(gridsearch, "--where", "shop=東京", *inside) == {"photos/cafe\u0301.jpeg"}
    assert "caf\\udce9.jpg" in gridsearch("search", "query.jpg", *inside).out
    assert gridsearch("remove", *(photos / name for name in names), *inside).out.startswith("Removed 7 pictures")
