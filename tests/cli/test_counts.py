"""What the terminal and the reports count as found."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from gridsearch_core import Index


@pytest.fixture
def own(photos):
    """An indexed picture with two indexed copies."""
    for name in ("copy-1.jpg", "copy-2.jpg"):
        shutil.copy(photos / "scene-01.jpg", photos / name)
    with Index.create(photos.with_name("own.idx"), "fast") as index:
        index.add(photos)
    return photos / "scene-01.jpg"


def test_the_query_s_own_picture_is_listed_and_not_counted(gridsearch, own):
    out = gridsearch("search", own, "--index", "own.idx", "--html", "a.html", "--csv", "a.csv").out
    assert out.startswith("Found in 2 pictures.")
    (row,) = (line for line in out.splitlines() if line.endswith("scene-01.jpg"))
    assert f"#{row.split()[0]} is the query's own picture, and is not counted." in out
    page = Path("a.html").read_text()
    assert "Matches <span>2</span>" in page and page.count("the query's own picture") == 1
    rows = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert [row["id"] for row in rows if row["is_query"] == "true"] == [str(own)]

    alone = own.with_name("scene-04.jpg")
    assert gridsearch("search", alone, "--index", "own.idx").out.startswith("Nothing matched but the query's own")
    assert "Found 3 of 4 objects." in gridsearch("search", own.parent, "--index", "own.idx").out


def test_a_count_that_top_cut_is_not_final(gridsearch, own):
    search = "search", shutil.copy(own, "query.jpg"), "--index", "own.idx", "--top"
    out = gridsearch(*search, 2, "--html", "a.html").out
    for text in (out, Path("a.html").read_text()):
        assert "Found in at least 2 pictures." in text and "raise it to see the rest" in text
    assert json.loads(gridsearch(*search, 2, "--json").out)["complete"] is False
    out = gridsearch(*search, 3).out
    assert out.startswith("Found in 3 pictures.") and "--top" not in out
