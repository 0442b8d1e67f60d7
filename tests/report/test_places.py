"""Every output names a hit's page or member."""

import csv
import json

import pytest
import toys
from bundles import png, tiff, write
from server.conftest import serve  # noqa: F401
from source_files import zipped
from toys import with_words


@pytest.fixture
def index(toy_index, tmp_path):
    pages = [with_words(9), with_words(1, 2, 3)]
    write(tmp_path / "files" / "a.tif", tiff(pages))
    inner = tiff([with_words(1), with_words(9)])
    write(tmp_path / "files" / "b.zip", zipped({"in/<c>.png": png(with_words(1, 2)), "d.tif": inner}))
    toys.write_files(tmp_path, {"query.png": with_words(1, 2, 3)})
    (index := toy_index()).add(tmp_path / "files")
    return index


@pytest.fixture
def places(tmp_path):
    document, archive = (str(tmp_path / "files" / name) for name in ("a.tif", "b.zip"))
    return [(document, 2, None), (archive, None, "in/<c>.png"), (archive, 1, "d.tif")]


@pytest.fixture
def search(gridsearch, index, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    return lambda *options: gridsearch(
        "search", "query.png", "--index", index.path, "--plugin", toys.__file__, *options
    )


def places_of(items):
    return [(item["file"], item.get("page"), item.get("member")) for item in items]


def test_the_terminal(search):
    out = search().out
    for name in ("files/a.tif, page 2", "files/b.zip, in/<c>.png", "files/b.zip, d.tif, page 1"):
        assert name in out


def test_json_and_csv(search, places, tmp_path):
    assert places_of(json.loads(search("--json", "--csv", "hits.csv").out)["hits"]) == places
    rows = csv.DictReader((tmp_path / "hits.csv").read_text("utf-8-sig").splitlines())
    assert places_of(rows) == [(file, str(page or ""), member or "") for file, page, member in places]


def test_the_report_shows_each_of_them(search, tmp_path):
    search("--html", "hits.html")
    page = (tmp_path / "hits.html").read_text()
    for name in ("a.tif, page 2", "b.zip, in/&lt;c&gt;.png", "b.zip, d.tif, page 1"):
        assert f">{name}</bdi>" in page
    assert "Cannot show" not in page


@pytest.mark.parametrize("details", [False, True])
def test_the_server(index, places, serve, details):  # noqa: F811
    client = serve(index)
    hits = client.post("api/search", files={"image": png(with_words(1, 2, 3))}, data={"details": details}).json()[
        "hits"
    ]
    assert places_of(hits) == places
    pictures = [client.get("api/picture", params={"id": hit["id"]}).json() for hit in hits]
    assert places_of(pictures) == places
    assert [client.get(picture["preview"]).status_code for picture in pictures] == [200] * 3
