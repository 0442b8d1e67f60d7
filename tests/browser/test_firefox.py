"""The main path in a second browser. It is skipped without Firefox."""

import base64
import csv
import shutil

import numpy as np
import pytest
from browser.conftest import serving
from browser.firefox import eventually, running_firefox
from browser.steps import SCENE, true_box

from gridsearch_core.server import create_app

FIREFOX = shutil.which("firefox-esr")
NAMES = "[...document.querySelectorAll('#matches .name')].map(name => name.textContent)"

pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox ESR is not installed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("firefox")


@pytest.fixture(scope="module")
def browsing(folder):
    with running_firefox(FIREFOX, folder) as firefox:
        firefox.send("SetWindowRect", width=1280, height=900)
        yield firefox


@pytest.fixture
def firefox(browsing, stack, tmp_path):
    yield browsing
    (tmp_path / "last.png").write_bytes(base64.b64decode(browsing.send("TakeScreenshot", full=False)))
    browsing.send("Navigate", url="about:blank")


def test_pick_box_search_mark_reload_and_export(firefox, stack, demo, scenes, folder):
    firefox.send("Navigate", url=stack.enter_context(serving(create_app(scenes))))
    firefox.click(".tile")
    scene = sorted(demo.photos.iterdir())[0].name
    firefox.find("#editor .preview img", "it.naturalWidth")
    sheet = firefox.run("document.querySelector('#editor .preview img').getBoundingClientRect().toJSON()")
    box = true_box(demo, "volpek", scene)
    firefox.drag(*np.multiply(box, sheet["width"] / SCENE[0]) + (sheet["x"], sheet["y"]) * 2)
    drawn = firefox.run("document.querySelector('#box-text').value")
    assert [int(edge) for edge in drawn.split(",")] == pytest.approx(box, abs=4)
    firefox.click("#search")
    firefox.click("#matches .card:last-child button.wrong")
    firefox.click("#guesses .card button.right")
    right = firefox.run("document.querySelector('.card[data-verdict=right] .name').textContent")
    *kept, wrong = (name for name in firefox.run(NAMES) if name != right)
    assert len(kept) == 2
    firefox.send("Refresh")
    firefox.find(".card[data-verdict=wrong] .name", f"it.textContent == {wrong!r}")
    assert firefox.run("document.querySelector('#box-text').value") == drawn
    firefox.click("#exports [value=csv]")
    text = eventually(lambda: (file := folder / "hits.csv").exists() and file.read_text("utf-8-sig"))
    rows = [row for row in csv.DictReader(text.splitlines()) if row["match"] == "true"]
    assert [(row["id"].rpartition("/")[2], row["decided_by"]) for row in rows] == [
        *((name, "engine") for name in kept),
        (right, "person"),
    ]


def test_an_upload_outlasts_a_reload_and_its_videos_play(firefox, stack, demo, reels):
    firefox.send("Navigate", url=stack.enter_context(serving(create_app(reels[0]))))
    firefox.find(".tile")
    firefox.type("#file", str(demo.logos["volpek"]))
    firefox.find("#search", "!it.disabled")
    firefox.click("#search")
    firefox.find("#matches .card")
    firefox.send("Refresh")
    firefox.click(".card[aria-label^='reel.avi, 0:01'] .view")
    firefox.find(".screen img", "it.naturalWidth")
    firefox.find(".screen .outline")
    firefox.click("#hit [aria-label=Close]")
    firefox.click(".card[aria-label^='reel.webm, 0:01'] .view")
    firefox.find("video", "it.currentTime > 1.2")
    firefox.run("document.querySelector('video').pause()")
    assert firefox.run("document.querySelector('video').played.start(0)") == pytest.approx(1, abs=0.11)
    firefox.click(".timeline [aria-current=true]")
    firefox.find(".screen .outline")
