import base64
import io
import re

import pytest
from PIL import Image

from gridsearch_core import Hit, Index
from gridsearch_core.report.page import render_page


@pytest.fixture
def index(scenes_index):
    with Index.open(scenes_index) as opened:
        yield opened


def hit_in(picture, *, match=True, box=(100, 50, 300, 150)):
    return Hit(str(picture), 5.0, box, match, 0.9, (800, 600))


def test_the_page_holds_all_that_it_shows(index, scenes):
    hits = [hit_in(scenes.photos / "scene-01.jpg")]
    page = render_page(index, hits, [(scenes.logos["volpek"], None)], [(scenes.logos["orbido"], None)])
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    jpegs = [base64.b64decode(each.removeprefix("data:image/jpeg;base64,"), validate=True) for each in sources]
    query, negative, thumbnail, close_up = (Image.open(io.BytesIO(each), formats=["JPEG"]).size for each in jpegs)
    assert (query, negative, thumbnail, close_up) == ((320, 320), (440, 230), (640, 480), (128, 64))
    assert not re.search(r"<script|url\(|@import", page)


def test_boxes_are_in_full_size_pixels_and_guesses_stand_apart(index, scenes):
    hits = [
        hit_in(scenes.photos / "scene-01.jpg"),
        hit_in(scenes.photos / "scene-02.jpg", match=False, box=(1, 2, 1, 2)),
    ]
    page = render_page(index, hits, [(scenes.photos / "scene-05.jpg", (10, 20, 40, 60))])
    query, matches, guesses = re.split(r'<section id="(?:matches|guesses)">', page)
    assert '<rect x="10.0" y="20.0" width="30.0" height="40.0"/>' in query
    assert '<rect x="100.0" y="50.0" width="200.0" height="100.0"/>' in matches
    assert page.count('viewBox="0 0 800 600"') == 3
    assert "scene-02.jpg" in guesses
    assert "scene-02.jpg" not in matches


def test_all_boxes_of_a_picture_are_on_one_card(index, scenes):
    first, second = scenes.photos / "scene-01.jpg", scenes.photos / "scene-02.jpg"
    hits = [
        hit_in(first),
        hit_in(second),
        hit_in(first, box=(400, 50, 500, 150)),
        hit_in(first, match=False, box=(600, 50, 700, 150)),
    ]
    page = render_page(index, hits, [(scenes.logos["volpek"], None)])
    cards = [re.findall(r'<g class="(\w+)"><rect x="(\d+)', card) for card in page.split("<figure>")[1:]]
    assert cards == [[("match", "100"), ("match", "400"), ("guess", "600")], [("match", "100")]]
    assert re.findall(r"(\d+)</text>", page) == ["1", "3", "4"]
    assert "<h1>Found 3 times in 2 pictures.</h1>" in page
    assert '<section id="guesses">' not in page


def test_a_negative_shows_its_box(index, scenes):
    page = render_page(index, [], [(scenes.logos["volpek"], None)], [(scenes.logos["orbido"], (10, 20, 40, 60))])
    assert '<rect x="10.0" y="20.0" width="30.0" height="40.0"/>' in page.partition('<figure class="negative">')[2]


def test_a_file_that_has_gone_is_shown_from_the_index(photos, scenes, tmp_path):
    with Index.create(tmp_path / "a.idx") as index:
        index.add(photos)
        (photos / "scene-01.jpg").unlink()
        page = render_page(index, [hit_in(photos / "scene-01.jpg")], [(scenes.logos["volpek"], None)])
    assert "Cannot show" not in page and 'alt="What is inside the box"' in page
    assert ">scene-01.jpg<" in page
