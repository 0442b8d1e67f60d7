import csv
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import pytest
from PIL import Image

from gridsearch_core import Hit, Index, InputError, SearchResult, read_picture, search_batch
from gridsearch_core.base.screen_time import seconds_shown
from gridsearch_core.search.ranking import Ranking

STILL = Hit("found.jpg", 9.5, (10, 20, 110, 220), True, 0.98, (800, 600))


def appearance(start, end, video="a.mp4", **changes):
    return replace(STILL, id=f"{video}#t={start + 1:.3f}", video=video, time=start + 1, start=start, end=end, **changes)


@pytest.fixture
def search(gridsearch, scenes_index):
    Path("logos").mkdir()
    return lambda *options, query="logos": gridsearch("search", query, "--index", scenes_index, *options)


@pytest.fixture
def answer(monkeypatch):
    """Makes these files in `logos`, has every search find these hits, and returns the list of the searches."""

    def prepare(hits, *files):
        calls = []

        def fake(_, query, top, **options):
            calls.append({"top": top, **options})
            return SearchResult(hits[:top], {}, complete=sum(hit.match for hit in hits) <= top)

        for file in files:
            Path("logos", file).parent.mkdir(exist_ok=True)
            Path("logos", file).touch()
        monkeypatch.setattr(Index, "search", fake)
        return calls

    return prepare


def test_a_folder_gives_one_report_and_bad_queries_cost_nothing(search, scenes):
    Path("logos/fox").mkdir()
    Path("logos/empty").mkdir()
    shutil.copy(scenes.logos["volpek"], "logos/fox")
    shutil.copy(scenes.logos["marelune"], "logos")
    Image.new("RGBA", (200, 200)).save("logos/fox/clear.png")
    Image.new("RGB", (200, 200), "grey").save("logos/plain.png")
    for name in ("broken.jpg", "fox/broken.jpg", "notes.txt", ".hidden.png"):
        Path("logos", name).write_text("no picture")

    report = json.loads(search("--json", "--html", "a.html", "--csv", "a.csv", "--coco", "a.json").out)
    truth = {"fox": set(scenes.truth["volpek"]), "marelune": set(scenes.truth["marelune"])}
    assert {each["name"]: {hit["id"] for hit in each["hits"]} for each in report["queries"]} == truth
    skipped = {os.path.relpath(each["path"], "logos"): each["reason"] for each in report["skipped"]}
    assert list(skipped) == ["broken.jpg", "empty", "fox/broken.jpg", "fox/clear.png", "notes.txt", "plain.png"]
    assert skipped["plain.png"] == "it is too plain or too small to search for"

    pairs = {(name, picture) for name, pictures in truth.items() for picture in pictures}
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as table:
        assert {(row["query"], row["id"]) for row in csv.DictReader(table)} == pairs
    coco = json.loads(Path("a.json").read_bytes())
    for each in coco["annotations"]:
        name, picture = coco["categories"][each["category_id"] - 1]["name"], coco["images"][each["image_id"] - 1]
        x, y, width, height = each["bbox"]
        true_box = scenes.truth[name.replace("fox", "volpek")][picture["file_name"]]
        assert (x, y, x + width, y + height) == pytest.approx(true_box, abs=15)
    page = Path("a.html").read_text(encoding="utf-8")
    assert len(coco["annotations"]) == page.count("<figure>") == len(pairs)
    assert "<h1>Found 2 of 2 objects.</h1>" in page
    assert "logos/plain.png" in page


def test_names_stay_distinct(search, answer):
    answer([], "nike.png", "nike.jpg", "nike.png.jpg", "nike/a.png", "nike/b.png", "v1.2/a.png", "Owl.JPG", "Owl.txt")
    Path("logos/linked.png").symlink_to("nike.png")
    Path("logos/above").symlink_to("..")
    Path("logos/loop.png").symlink_to("loop.png")
    names = {each["name"]: len(each["examples"]) for each in json.loads(search("--json").out)["queries"]}
    assert names == {"linked": 1, "nike": 2, "nike.jpg": 1, "nike.png": 1, "nike.png.jpg": 1, "Owl": 1, "v1.2": 1}


def test_every_match_is_listed_unless_top_is_given(search, answer):
    answer([replace(STILL, id=f"{at}.jpg", match=at < 700) for at in range(5000)], "fox.png")
    for options, expected in [((), (700, True)), (("--top", 700), (700, True)), (("--top", 3), (3, False))]:
        (found,) = json.loads(search("--json", *options).out)["queries"]
        assert (len(found["hits"]), found["complete"]) == expected
    lines = search("--top", 3).out.splitlines()
    assert "There are more matches than --top lets through: raise it to see the rest." in lines
    assert lines[-1].split() == ["3+", "3+", "4.2%", "0.26", "fox"]


def test_overlaps_count_once_and_only_within_a_video():
    overlapping = [appearance(4, 9), appearance(0, 5), appearance(1, 2), appearance(20, 21.5)]
    assert seconds_shown([*overlapping, appearance(0, 3, "b.mp4"), appearance(30, 40, match=False), STILL]) == 13.5


def test_the_terminal_says_where_and_for_how_long(search, answer):
    answer([STILL, appearance(60, 62.5), appearance(0, 5), appearance(70, 80, match=False)], "fox.png")
    verdict = "Found 3 times in 1 picture and 1 video, on screen for 0:07.5."
    assert [" ".join(line.split()) for line in search().out.splitlines()] == [
        f"fox: {verdict}",
        "# Confidence Score Box Where",
        "3 0.98 9.50 10,20,110,220 0:00.0 to 0:05.0 (best 0:01.0) in a.mp4",
        "2 0.98 9.50 10,20,110,220 1:00.0 to 1:02.5 (best 1:01.0) in a.mp4",
        "1 0.98 9.50 10,20,110,220 found.jpg",
        "",
        "Found 1 of 1 object.",
        "Pictures Instances Appearances On screen Area Centrality Query",
        "1 3 2 0:07.5 4.2% 0.26 fox",
    ]
    single = search(query="logos/fox.png").out.splitlines()
    assert single[0] == verdict
    assert single[-1].endswith("1:10.0 to 1:20.0 (best 1:11.0) in a.mp4")
    cut = search("--top", 2, query="logos/fox.png").out
    assert cut.startswith("Found in at least 1 picture and 1 video, on screen for at least 0:02.5.")
    assert "raise it to see the rest" in cut


def test_the_page_lists_every_match_and_names_stay_text(search, answer, scenes, monkeypatch):
    name = os.fsdecode(b'=<b id="x">\xe9')
    answer([replace(STILL, id=f"{name}-{at}.jpg") for at in range(30)], f"{name}.png", f"{name}.txt")
    monkeypatch.setattr("gridsearch_core.report.batch_page.hit_card", lambda *_: "<figure>")
    monkeypatch.setattr(Index, "preview", lambda *_: read_picture(scenes.logos["volpek"], longest=32))
    assert search("--html", "a.html", "--csv", "a.csv", "--coco", "a.json").code == 0
    page = Path("a.html").read_text(encoding="utf-8")
    assert (page.count("<figure>"), len(re.findall(r'<li title="[^"]+\\udce9-\d+\.jpg[^>]+><div[^>]+><img', page))) == (
        24,
        6,
    )
    assert "<b id" not in page
    assert json.loads(Path("a.json").read_bytes())["categories"][0]["name"] == name


def test_options_reach_every_query(search, answer):
    calls = answer([], "a.png", "b.png")
    search("--mirror", "--instances", 2, "--config", "fast")
    assert [(call["mirror"], call["instances"], call["config"]) for call in calls] == [(True, 2, "fast")] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--box", "1,2,3,4"], "--box belongs to one query"),
        (["--negative", "a.png"], "--negative belongs to one query"),
        (["--negative-box", "1,2,3,4"], "--negative-box belongs to one query"),
        (["other.png"], "give it alone"),
        ([], "no picture to search for in logos"),
    ],
)
def test_what_cannot_go_with_a_folder(search, options, cause):
    assert cause in search(*options).refusal


@pytest.mark.parametrize("query", ["logos", "logos/fox.png"])
@pytest.mark.parametrize("option", ["--csv", "--coco", "--html"])
def test_only_earlier_output_is_replaced(search, answer, scenes, scenes_index, query, option):
    calls = answer([], "fox.png")
    shutil.copy(scenes.logos["volpek"], "picture")
    Path("labels.csv").write_text("image,shop\n")
    Path("labels.json").write_text('{"info": {}, "annotations": []}')
    for path in ("picture", "labels.csv", "labels.json"):
        assert "would overwrite" in search(option, path, query=query).refusal
    assert "inside the index" in search(option, scenes_index / "new", query=query).refusal
    assert "of their own" in search("--csv", "same", "--coco", "logos/../same", query=query).refusal
    assert calls == []
    for _ in range(2):
        assert search(option, "report", query=query).out.endswith("Wrote report\n")


def test_a_program_names_its_queries_and_follows_the_progress(scenes, scenes_index):
    steps = []
    with Index.open(scenes_index) as index:
        queries = {"fox": [scenes.logos["volpek"]], "gone": ["absent.png"], "none": []}
        report = search_batch(index, queries, progress=steps.append)
        with pytest.raises(InputError, match="instances"):
            search_batch(index, queries, instances=0)
    assert {name: {hit.id for hit in hits} for name, hits in report.hits.items()} == {"fox": {*scenes.truth["volpek"]}}
    assert [each.path for each in report.skipped] == ["absent.png", "none"]
    assert [(step.done, step.total) for step in steps] == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_a_video_from_index_to_report(gridsearch, scenes):
    film = cv2.VideoWriter("film.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 5, (800, 600))
    for scene, seconds in [(4, 2), (1, 3), (6, 3), (5, 2)]:  # nothing, volpek, nothing, volpek and marelune
        for frame in [cv2.imread(str(scenes.photos / f"scene-0{scene}.jpg"))] * 5 * seconds:
            film.write(frame)
    film.release()
    gridsearch("index", "film.mp4", scenes.photos / "scene-02.jpg", "--index", "a.idx")

    run = gridsearch("search", scenes.logos["volpek"].parent, "--index", "a.idx", "--json", "--html", "a.html")
    marelune, orbido, volpek = json.loads(run.out)["queries"]
    assert [(each["pictures"], each["seconds"]) for each in (marelune, orbido, volpek)] == [(1, 2), (0, 0), (0, 5)]
    assert volpek["videos"] == [{"video": os.path.realpath("film.mp4"), "appearances": 2, "seconds": 5}]
    first, second = sorted(volpek["hits"], key=lambda hit: hit["start"])
    assert [(hit["start"], hit["end"]) for hit in (first, second)] == [(2, 5), (8, 10)]
    assert first["box"] == pytest.approx(scenes.truth["volpek"][str(scenes.photos / "scene-01.jpg")], abs=15)
    page = Path("a.html").read_text(encoding="utf-8")
    assert re.findall(r'style="left:(\d+)\.\d+%;width:(\d+)', page) == [("80", "20"), ("20", "30"), ("80", "20")]

    gridsearch("search", scenes.logos["volpek"], "--index", "a.idx", "--html", "b.html")
    for text in (page, Path("b.html").read_text(encoding="utf-8")):
        assert ">film.mp4</bdi>" in text
        assert "0:02.0 to 0:05.0</p>" in text
        assert f'<rect x="{first["box"][0]}"' in text
        assert "Cannot show" not in text


@pytest.fixture
def film_index(gridsearch, scenes):
    """Two seconds of volpek, then still shots without it to the tenth second; and one picture."""
    film = cv2.VideoWriter("film.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 2, (800, 600))
    for scene, seconds in [(1, 2), (4, 2), (6, 6)]:
        for frame in [cv2.imread(str(scenes.photos / f"scene-0{scene}.jpg"))] * 2 * seconds:
            film.write(frame)
    film.release()
    gridsearch("index", "film.mp4", scenes.photos / "scene-02.jpg", "--index", "a.idx")
    return "--index", "a.idx"


def test_a_timeline_runs_to_the_end_of_a_last_still_shot(gridsearch, scenes, film_index):
    gridsearch("search", scenes.logos["volpek"].parent, *film_index, "--html", "a.html")
    page = Path("a.html").read_text(encoding="utf-8")
    assert "<span>0:05.0</span><span>0:10.0</span>" in page
    assert 'style="left:0.000%;width:20.000%"' in page


def test_the_threshold_decides_the_time_on_screen(gridsearch, scenes, film_index, monkeypatch):
    def doubting(*arguments, plain=Ranking.best):
        return [replace(one, confidence=0.3 * one.match, match=False) for one in plain(*arguments)]

    monkeypatch.setattr(Ranking, "best", doubting)
    for least, seconds in [(0.2, [2]), (0.4, [])]:
        run = gridsearch(
            "search", scenes.logos["volpek"], *film_index, "--min-confidence", least, "--by", "file", "--json"
        )
        assert [row["seconds"] for row in json.loads(run.out)["by"]] == seconds


def test_remove_counts_videos_and_frames_apart_from_pictures(gridsearch, scenes, film_index):
    assert gridsearch("remove", f"{os.path.realpath('film.mp4')}#t=0.000", *film_index).out.startswith(
        "Removed 1 frame. "
    )
    run = gridsearch("remove", "film.mp4", scenes.photos / "scene-02.jpg", *film_index)
    assert run.out == "Removed 1 picture, 1 video and 2 frames. a.idx holds 0 pictures.\n"
