"""What can be seen of hits, and done with them."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from browser.steps import answered, button, card, drawn_box, edges, names, search, true_box, upload
from bundles import png, tiff, write
from playwright.sync_api import expect
from source_files import zipped

from gridsearch_core import Index
from gridsearch_core.demo import draw_scene


@pytest.fixture
def page(visit, scenes, demo):
    """After a search for Volpek."""
    page = visit(scenes)
    upload(page, demo.logos["volpek"])
    search(page)
    return page


def share_inside(dots, outline):
    expect(dots.first).to_be_attached()
    centres = np.array(dots.evaluate_all("all => all.map(dot => dot.getBoundingClientRect()).map(at => [at.x, at.y])"))
    low, high = edges(outline).reshape(2, 2)
    return ((centres > low - 10) & (centres < high + 10)).all(axis=1).mean()


def test_the_points_and_the_best_cell_lie_in_the_box(page):
    card(page, "scene-08.jpg").locator(".view").click()
    figure = page.locator("#evidence")
    expect(figure).to_contain_text("points of volpek.png matched here")
    for zoomed in (False, True):
        page.get_by_label("Close up").set_checked(zoomed)
        button(page, "Matched points").click()
        assert share_inside(figure.locator(".pair circle:last-child"), figure.locator(".frame").last) > 0.9
        button(page, "Score map").click()
        assert share_inside(figure.locator('.for[fill-opacity="0.9"]'), figure.locator(".frame").last) == 1
        assert share_inside(figure.locator(".against"), figure.locator(".frame").last) < 0.5


def test_marks_are_searched_with_and_can_be_undone(page):
    guess = page.locator("#guesses .card").first.get_attribute("aria-label")
    button(card(page, "scene-08.jpg"), "Right").click()
    button(card(page, guess), "Wrong").click()
    expect(page.locator("#search")).to_have_text("Search again with 2 marks")
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = (url, options) => ((window.sent = options.body), send(url, options));
    }""")
    search(page)
    marked = page.evaluate("['stored', 'stored_negative'].map(name => sent.getAll(name).map(JSON.parse))")
    assert [[Path(each["id"]).name for each in side] for side in marked] == [["scene-08.jpg"], [guess]]
    right = button(card(page, "scene-08.jpg"), "Right")
    expect(right).to_have_attribute("aria-pressed", "true")

    # The marked hit matches itself best, so its points start from the mark and not from the upload.
    card(page, "scene-08.jpg").locator(".view").click()
    figure = page.locator("#evidence")
    expect(figure).to_contain_text("points of scene-08.jpg matched here")
    assert share_inside(figure.locator(".pair circle:first-of-type"), figure.locator(".frame").first) > 0.9
    button(page, "Close").click()
    button(page, "Undo: scene-08.jpg is right").click()
    expect(right).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#mark-list li")).to_have_count(1)


def test_a_search_goes_onward_from_a_hit_and_back(page, demo):
    button(card(page, "scene-01.jpg"), "Right").click()
    button(card(page, "scene-08.jpg"), "Search this").click()
    answered(page)
    assert drawn_box(page) == pytest.approx(true_box(demo, "volpek", "scene-08.jpg"), abs=20)
    expect(page.locator("#matches .name").first).to_have_text("scene-08.jpg")
    expect(page.locator("#marks")).to_be_hidden()
    button(page, "Back").click()
    expect(page.locator("#query-name")).to_have_text("volpek.png")
    expect(button(card(page, "scene-01.jpg"), "Right")).to_have_attribute("aria-pressed", "true")


def test_a_filter_and_a_preset_apply_to_hits_and_exports(page, scenes, demo):
    page.get_by_label("Filter by metadata").select_option("shop")
    page.get_by_label("Value", exact=True).select_option(label="south (4)")
    button(page, "Apply").click()
    expect(page.locator("#filter-list .chip")).to_have_count(1)
    page.get_by_label("Preset").select_option("default")
    answered(page)
    assert names(page) == ["scene-05.jpg", "scene-08.jpg"]
    hits = scenes.search(demo.logos["volpek"], where={"shop": "south"}, config="default", top=24)
    page.locator("#box-text").fill("0,0,20,20")  # not searched yet, so not exported

    def exported(name):
        with page.expect_download() as download:
            button(page, name).click()
        return download.value.path().read_text("utf-8-sig")

    rows = list(csv.DictReader(exported("CSV").splitlines()))
    assert [row["id"] for row in rows] == [hit.id for hit in hits]
    assert [float(row["score"]) for row in rows] == pytest.approx([hit.score for hit in hits], abs=0.01)
    assert {"scene-05.jpg", "scene-08.jpg"} <= {
        Path(image["file_name"]).name for image in json.loads(exported("COCO"))["images"]
    }
    button(page, "Clear").click()
    button(page, "Remove the filter shop: south").click()
    expect(page.locator("#verdict")).to_have_text("Found in 3 pictures")


def test_more_matches_are_offered_when_all_hits_match(page):
    expect(page.locator("#more:visible")).to_have_count(0)
    page.get_by_label("Hits", exact=True).fill("2")
    page.keyboard.press("Enter")
    page.locator("#more").click()
    expect(page.locator("#matches .view").nth(2)).to_be_focused()


def test_an_absent_object_is_not_found(visit, scenes, demo):
    page = visit(scenes)
    page.get_by_label("Filter by metadata").select_option("shop")
    page.get_by_label("Value", exact=True).select_option("north")
    button(page, "Apply").click()
    expect(page.locator(".tile")).to_have_count(4)
    upload(page, demo.photos / "scene-06.jpg")
    search(page)
    expect(page.locator("#verdict")).to_have_text("Not found")
    expect(page.locator("#hits")).to_contain_text("remove a filter")
    assert names(page) == []


def test_the_suggested_turn_is_shown(visit, demo, tmp_path, stack):
    files = sorted(demo.photos.iterdir())[:4]
    views = {file: {"place": n // 2, "angle": 90 * (n % 2)} for n, file in enumerate(files)}
    config = {"extends": "fast", "search": {"rerankers": ["verification", "view_suggestion"]}}
    index = stack.enter_context(Index.create(tmp_path / "views", config))
    index.add(files, metadata=views)
    notes = index.search(files[0])[0].notes
    page = visit(index)
    button(page, files[0].name).click()
    search(page)
    expect(page.locator("#turn")).to_contain_text(f"turn by {notes['turn']:+.0f}°: from about {notes['angle']:.0f}°")


def test_a_hit_in_a_video_shows_its_frame_and_its_times(visit, demo, tmp_path, stack):
    scenes = [draw_scene(1), draw_scene(2, ["volpek"]), draw_scene(3, ["volpek"]), draw_scene(4)]
    film = cv2.VideoWriter(str(tmp_path / "film.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (800, 600))
    for scene in scenes:
        for _ in range(2):
            film.write(np.asarray(scene.image)[..., ::-1].copy())
    film.release()
    index = stack.enter_context(Index.create(tmp_path / "film.idx", "fast"))
    index.add(tmp_path / "film.avi")
    best = index.search(demo.logos["volpek"])[0]
    page = visit(index)
    upload(page, demo.logos["volpek"])
    search(page)
    expect(page.locator("#verdict")).to_have_text("Found in 1 video")
    assert names(page) == ["film.avi"]
    expect(page.locator("#matches .when")).to_have_text(f"0:02 to 0:0{int(best.end)}")
    expect(page.locator("#matches .view img")).not_to_have_js_property("naturalWidth", 0)


def test_pages_and_members_are_named_and_can_be_searched_with(visit, demo, tmp_path, stack):
    plain, first, second = (np.asarray(draw_scene(n, ["volpek"] * (n > 1)).image) for n in (1, 2, 3))
    files = [
        write(tmp_path / "a.tif", tiff([plain, first])),
        write(tmp_path / "b.zip", zipped({"in/c.png": png(second)})),
    ]
    index = stack.enter_context(Index.create(tmp_path / "papers.idx", "fast"))
    index.add(files)
    page = visit(index)
    expect(page.locator(".tile .when")).to_have_text(["page 1", "page 2"])
    upload(page, demo.logos["volpek"])
    search(page)
    assert names(page) == ["a.tif", "b.zip, in/c.png"]
    expect(page.locator("#matches .when")).to_have_text("page 2")
    button(card(page, "a.tif, page 2"), "Search this").click()
    expect(page.locator("#query-name")).to_have_text("a.tif, page 2")
    answered(page)
    assert "a.tif" in names(page)


def test_the_query_s_own_picture_is_no_find_but_a_marked_one_is(page):
    expect(page.locator("#verdict")).to_have_text("Found in 3 pictures")
    button(card(page, "scene-08.jpg"), "Right").click()
    search(page)
    expect(page.locator("#verdict")).to_have_text("Found in 3 pictures")
    expect(page.locator(".own")).to_have_count(0)
    button(card(page, "scene-08.jpg"), "Search this").click()
    answered(page)
    expect(card(page, "scene-08.jpg").locator(".own")).to_have_text("The query's own picture")
    expect(page.locator("#verdict")).to_have_text("Found in 2 pictures")


def test_a_count_that_was_cut_is_not_final(page):
    for top, heading in (("2", "Found in at least 2 pictures"), ("3", "Found in 3 pictures")):
        page.get_by_label("Hits", exact=True).fill(top)
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_have_text(heading)
        expect(page.locator("#more:visible")).to_have_count(int(top == "2"))
