import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from gridsearch_core import Hit, Index, SearchResult

MATCH = Hit("found.jpg", 9.5, (10.2, 20, 110, 219.7), True, 0.98, (800, 600))
GUESS = Hit("perhaps.jpg", 1.25, (1, 2, 3, 4), False, 0.1, (800, 600))


@pytest.fixture
def search(gridsearch, scenes, scenes_index):
    def run(*options, query=scenes.logos["volpek"]):
        return gridsearch("search", query, "--index", scenes_index, *options)

    return run


def answer_with(monkeypatch, *hits):
    calls = []

    def fake(_, query, **options):
        calls.append((query, options))
        return SearchResult(hits, {})

    monkeypatch.setattr(Index, "search", fake)
    return calls


def test_json_is_all_of_stdout(search, scenes):
    hits = json.loads(search("--json", "--html", "page.html").out)["hits"]
    assert list(hits[0]) == ["id", "score", "box", "match", "confidence", "is_query"]
    assert {hit["id"] for hit in hits if hit["match"]} == set(scenes.truth["volpek"])


def test_a_box_picks_the_object(search, scenes):
    scene = str(scenes.photos / "scene-05.jpg")
    for name in ("volpek", "marelune"):
        box = ",".join(map(str, scenes.truth[name][scene]))
        hits = json.loads(search("--json", "--top", 2, "--box", box, query=scene).out)["hits"]
        assert {hit["id"] for hit in hits} == set(scenes.truth[name])


def test_each_instance_gets_a_box(gridsearch, scenes):
    boxes = [(50, 50, 230, 230), (500, 300, 680, 480)]
    with Image.open(scenes.photos / "scene-04.jpg") as scene, Image.open(scenes.logos["volpek"]) as logo:
        for box in boxes:
            scene.paste(logo.resize((180, 180)), box)
        scene.save("twice.jpg")
    gridsearch("index", "twice.jpg", "--index", "a.idx")
    run = gridsearch("search", scenes.logos["volpek"], "--index", "a.idx", "--instances", 3, "--json")
    found = sorted(hit["box"] for hit in json.loads(run.out)["hits"] if hit["match"])
    assert found == [pytest.approx(box, abs=10) for box in boxes]


def test_options_reach_the_engine(search, monkeypatch):
    calls = answer_with(monkeypatch)
    search("b.jpg", "--box", "1, 2, 30, 40.5", "--negative", "c", "--negative", "d", "--config", "paper", query="a.jpg")
    ((query, options),) = calls
    assert query == [(Path("a.jpg"), (1, 2, 30, 40.5)), (Path("b.jpg"), None)]
    negatives = [(Path("c"), None), (Path("d"), None)]
    defaults = {"where": None, "top": 20, "instances": 1, "min_confidence": None, "mirror": False, "progress": None}
    assert options == {**defaults, "negatives": negatives, "config": "paper"}


def test_instances_mirror_and_negative_boxes_reach_the_engine(search, monkeypatch):
    calls = answer_with(monkeypatch)
    search("--instances", 3, "--mirror", "--negative", "c", "--negative", "d", "--negative-box", "1,2,3,4")
    ((_, options),) = calls
    assert options["negatives"] == [(Path("c"), (1, 2, 3, 4)), (Path("d"), None)]
    assert (options["instances"], options["mirror"]) == (3, True)


def test_the_table_counts_a_picture_once(search, monkeypatch):
    answer_with(monkeypatch, MATCH, replace(MATCH, box=(300, 0, 400, 200)), replace(MATCH, id="other.jpg"), GUESS)
    verdict, _, *rows = search("--instances", 2).out.splitlines()
    assert verdict == "Found 3 times in 2 pictures."
    assert [row.split()[-1] for row in rows[:3]] == ["found.jpg", "found.jpg", "other.jpg"]


def test_the_table_sets_guesses_apart(search, monkeypatch):
    answer_with(monkeypatch, MATCH, GUESS)
    verdict, _, match, _, heading, _, guess = search().out.splitlines()
    assert verdict == "Found in 1 picture."
    assert match.split() == ["1", "0.98", "9.50", "10,20,110,220", "found.jpg"]
    assert heading.startswith("Guesses")
    assert guess.split() == ["2", "0.10", "1.25", "1,2,3,4", "perhaps.jpg"]


@pytest.mark.parametrize("hits", [[], [GUESS]])
def test_nothing_matched_is_said_and_is_no_failure(search, monkeypatch, tmp_path, hits):
    answer_with(monkeypatch, *hits)
    monkeypatch.setattr("gridsearch_core.report.page.hit_card", lambda *_: "card")
    run = search("--html", "page.html")
    assert (run.code, run.out.splitlines()[0]) == (0, "Nothing matched.")
    assert "<h1>Nothing matched.</h1>" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--box", "1,2,3"], "four numbers"),
        (["--box", "a,b,c,d"], "four numbers"),
        (["--box", "0,0,nan,inf"], "four numbers"),
        (["--box", "0,0,9,9", "--box", "0,0,9,9"], "more --box options"),
        (["--box", "900,900,1000,1000"], "outside"),
        (["--negative", "absent.jpg"], "absent.jpg"),
        (["--negative-box", "0,0,9,9"], "more --negative-box options than --negative pictures"),
        (["--negative", "c.jpg", "--negative-box", "1,2"], "--negative-box takes four numbers"),
        (["--config", "papr"], "papr"),
    ],
)
def test_bad_options(search, options, cause):
    assert cause in search(*options).refusal


def test_a_query_without_features(search, tmp_path):
    Image.new("RGB", (200, 200), "grey").save("blank.png")
    assert "features" in search("--html", "page.html", query="blank.png").refusal
    assert not (tmp_path / "page.html").exists()


def test_the_page_path_is_checked_before_the_search(search, scenes, scenes_index, tmp_path, monkeypatch):
    calls = answer_with(monkeypatch)
    picture = shutil.copy(scenes.logos["volpek"], tmp_path / "picture.html")
    (tmp_path / "link.html").symlink_to(picture)
    (tmp_path / "linked").symlink_to(scenes_index)
    for page, cause in [
        (picture, "would overwrite"),
        ("link.html", "would overwrite"),
        (scenes_index / "new.html", "inside the index"),
        ("linked/new.html", "inside the index"),
        ("absent/page.html", "folder does not exist"),
        (".", "is a folder"),
    ]:
        assert cause in search("--html", page).refusal
    assert calls == []
    assert picture.read_bytes() == scenes.logos["volpek"].read_bytes()


def test_an_earlier_page_is_replaced(search, scenes, tmp_path):
    search("--html", "page.html")
    assert search("--html", "page.html", query=scenes.logos["orbido"]).code == 0
    assert "<title>orbido.png" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_file_names_stay_text(gridsearch, photos, scenes, tmp_path):
    name = os.fsdecode(b'[bold]:cat:<i id="x">&\x1b[2J\n\xe9 ' + "写真.jpg".encode())
    (photos / "scene-01.jpg").rename(photos / name)
    (photos / f"empty{name}").touch()
    query = shutil.copy(scenes.logos["volpek"], f"query{name}")
    shown = r'[bold]:cat:<i id="x">&\x1b[2J\n\udce9 写真.jpg'

    assert f"Skipped photos/empty{shown}: " in gridsearch("index", "photos", "--index", "a.idx").out
    assert f"photos/{shown}" in gridsearch("search", query, "--index", "a.idx", "--html", "page.html").out

    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert r">[bold]:cat:&lt;i id=&quot;x&quot;&gt;&amp;\x1b[2J\n\udce9 写真.jpg<" in page
    assert "<i " not in page

    printed = gridsearch("search", query, "--index", "a.idx", "--json").out
    assert printed.isascii()
    picture_id = json.loads(printed)["hits"][0]["id"]
    assert picture_id == str(photos / name)
    assert gridsearch("remove", picture_id, "--index", "a.idx").out.startswith("Removed 1 picture.")
