import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from gridsearch_core import Hit, Index

TRANSFORM = ((-2.0, 0.0, 400.0), (0.0, 2.0, 20.0), (0.0, 0.0, 1.0))
MATCH = Hit("b", 9.5, (10.2, 20, 110, 219.7), True, 0.98, (80, 60), transform=TRANSFORM, pairs=((1, 2, 398, 24),))
GUESS = Hit("b", 1.25, (1, 2, 3, 4), False, 0.1, (80, 60), transform=TRANSFORM, pairs=((1, 2, 398, 24),))


@pytest.fixture
def answer_with(gridsearch, monkeypatch):
    """Writes a.png and b.png, and makes every search give this hit."""

    def prepare(hit):
        calls = []
        for name in ("a.png", "b.png"):
            Image.new("RGB", (80, 60), "grey").save(name)
        monkeypatch.setattr(Index, "search", lambda _, *query, **options: calls.append((*query, options)) or [hit])
        return calls

    return prepare


def test_json_is_all_of_stdout(gridsearch, scenes):
    scene = scenes.photos / "scene-01.jpg"
    run = gridsearch("compare", scenes.logos["volpek"], scene, "--json", "--picture", "m.jpg", "--html", "m.html")
    found = json.loads(run.out)
    assert list(found) == ["match", "confidence", "box", "transform", "mirrored", "pairs"]
    assert found["box"] == pytest.approx(scenes.truth["volpek"][str(scene)], abs=20)
    assert "<h1>Match.</h1>" in Path("m.html").read_text(encoding="utf-8")


def test_a_match_is_reported(gridsearch, answer_with):
    calls = answer_with(MATCH)
    run = gridsearch("compare", "a.png", "b.png", "--box", "1,2,30,40", "--mirror")
    assert calls == [([(Path("a.png"), (1, 2, 30, 40))], {"top": 1, "mirror": True})]
    assert [" ".join(line.split()) for line in run.out.splitlines()] == [
        "Match, mirrored.",
        "Confidence 0.98",
        "Box 10,20,110,220",
        "Matched points 1",
        "Transform -2.0000 0.0000 400.00",
        "0.0000 2.0000 20.00",
        "0.0000 0.0000 1.00",
    ]


def test_no_match_is_said_and_shows_no_box(gridsearch, answer_with):
    answer_with(GUESS)
    run = gridsearch("compare", "a.png", "b.png", "--html", "m.html")
    assert run == (0, "No match.\nConfidence  0.10\nWrote m.html\n", "")
    page = Path("m.html").read_text(encoding="utf-8")
    assert "<h1>No match.</h1>" in page
    assert "1,2,3,4" not in page


@pytest.mark.parametrize(("name", "file_format"), [("m.png", "PNG"), ("m.JPG", "JPEG")])
def test_an_earlier_picture_is_replaced_unless_it_is_an_input(gridsearch, answer_with, name, file_format):
    written = []
    for hit in (MATCH, GUESS):
        answer_with(hit)
        assert gridsearch("compare", "a.png", "b.png", "--picture", name).code == 0
        written.append(Path(name).read_bytes())
    assert written[0] != written[1]
    with Image.open(name) as image:
        assert image.format == file_format
    assert "overwrite an input" in gridsearch("compare", "a.png", name, "--picture", name).refusal


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--picture", "a.png"], "overwrite an input"),
        (["--picture", "link.png"], "overwrite an input"),
        (["--html", "b.png"], "overwrite an input"),
        (["--picture", "holiday.png"], "not a gridsearch picture"),
        (["--html", "holiday.png"], "not a gridsearch page"),
        (["--picture", "m.gif"], "must end in .png or .jpg"),
        (["--picture", "absent/m.png"], "folder does not exist"),
        (["--picture", "m.png", "--html", "m.png"], "its own file"),
        (["--box", "1,2,3"], "four numbers"),
        (["--box", "0,0,900,900"], "outside"),
        (["--config", "papr"], "papr"),
    ],
)
def test_options_are_checked_before_the_work(gridsearch, answer_with, tmp_path, options, cause):
    calls = answer_with(MATCH)
    shutil.copy("a.png", "holiday.png")
    Path("link.png").symlink_to("b.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in gridsearch("compare", "a.png", "b.png", *options).refusal
    assert calls == []
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_errors_name_the_users_file(gridsearch):
    Image.new("RGB", (80, 60), "grey").save("blank.png")
    Path("empty.jpg").touch()
    assert gridsearch("compare", "blank.png", "empty.jpg").refusal == "Cannot read empty.jpg: the file is empty."
    assert gridsearch("compare", "gone.jpg", "blank.png").refusal == "Cannot read gone.jpg: the file does not exist."
    assert "no features in blank.png" in gridsearch("compare", "blank.png", "blank.png").refusal


def test_file_names_stay_text(gridsearch, answer_with):
    answer_with(MATCH)
    name = shutil.copy("a.png", "<i id=x>\x1b\udce9.png")
    assert gridsearch("compare", name, name, "--html", "m.html").code == 0
    page = Path("m.html").read_text(encoding="utf-8")
    assert page.count(r"&lt;i id=x&gt;\x1b\udce9.png") == 4
    assert "<i " not in page
