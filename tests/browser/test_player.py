"""Playing a hit's video, or stepping through its frames."""

import re

import pytest
from browser.steps import button, search, upload
from playwright.sync_api import expect

OUTLINE = ".screen .outline"


def open_first_appearance(page, demo, kind):
    upload(page, demo.logos["volpek"])
    search(page)
    page.get_by_role("listitem", name=f"reel.{kind}, 0:01").locator(".view").click()


def go_to(page, time):
    page.get_by_label("Time in the video").evaluate(f"slider => {{ slider.value = {time}; slider.oninput(); }}")
    expect(page.locator(".player .now")).to_have_text(f"0:0{int(time)} of 0:07")


def is_on(page, box):
    """By their middles, since the engine's boxes vary in size. The logo moves by 40 pixels a second."""
    x, y, width, height = (float(page.locator(OUTLINE).get_attribute(name)) for name in ("x", "y", "width", "height"))
    return [x + width / 2, y + height / 2] == pytest.approx(list((box[:2] + box[2:]) / 2), abs=15)


def test_a_video_plays_from_its_appearance_with_the_box_of_the_frame_shown(visit, demo, reels):
    index, true_box = reels
    page = visit(index)
    open_first_appearance(page, demo, "webm")
    video = page.locator("video")
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 1.2")
    video.evaluate("video => video.pause()")
    assert video.evaluate("video => video.played.start(0)") == pytest.approx(1, abs=0.11)
    for time in (4.2, 1.0, 0.5, 2.3, 4.2, 5.2, 6.5):
        go_to(page, time)
        expect(video).to_have_js_property("seeking", False)
        expect(page.locator(OUTLINE)).to_have_count(int(true_box(time) is not None))
        assert true_box(time) is None or is_on(page, true_box(time))
    matches = page.locator(".timeline .match")
    expect(matches).to_have_count(2)
    button(page, "Match, 0:05 to 0:06").click()
    expect(page.locator("#hit-name")).to_have_text("reel.webm, 0:05 to 0:06")
    button(page.locator("#hit"), "Wrong").click()
    expect(page.locator(".timeline .wrong")).to_have_count(1)
    playing = video.element_handle()
    page.keyboard.press("Escape")
    page.wait_for_function("video => video.paused && !video.src", arg=playing)


def test_a_video_that_the_browser_cannot_play_is_stepped_through(visit, demo, reels):
    index, true_box = reels
    page = visit(index)
    open_first_appearance(page, demo, "avi")
    expect(page.locator("#evidence")).to_contain_text("indexed frames.")
    expect(page.locator(".screen img")).to_have_js_property("naturalWidth", 800)
    assert is_on(page, true_box(1))
    button(page, "Previous frame").click()
    expect(page.locator(".player .now")).to_have_text("0:00 of 0:07")
    expect(page.locator(OUTLINE)).to_have_count(0)
    page.get_by_label("Time in the video").press("ArrowRight")
    expect(page.locator(OUTLINE)).to_have_count(1)
    button(page, "Play").click()
    expect(page.locator(".player .now")).to_have_text(re.compile("0:0[2-6] of 0:07"))
    expect(page.locator("#hit-name")).to_contain_text("reel.avi, 0:01")
