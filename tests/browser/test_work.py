"""Work is kept: in the address, in the history and in a file."""

import json
import re

import pytest
from browser.steps import answered, button, card, drawn_box, names, search, upload
from playwright.sync_api import expect

VOLPEK = ["scene-01.jpg", "scene-05.jpg", "scene-08.jpg"]


def type_box(page, text):
    page.locator("#box-text").fill(text)
    page.keyboard.press("Tab")


def open_work(page, name, content):
    with page.expect_file_chooser() as chooser:
        button(page, "Open work").click()
    chooser.value.set_files({"name": name, "mimeType": "application/json", "buffer": content})


def other_browser(page, stack, url):
    other = stack.enter_context(page.context.browser.new_context()).new_page()
    other.goto(url)
    return other


def assert_is_reviewed(page):
    expect(card(page, "scene-01.jpg")).to_have_attribute("data-verdict", "wrong")
    expect(card(page, "scene-08.jpg")).to_have_attribute("data-verdict", "right")
    expect(page.locator("#query-name")).to_have_text("volpek.png")
    expect(page.get_by_label("Threshold")).to_have_value("0.6")
    expect(page.get_by_label("Hits per picture")).to_have_value("2")
    expect(page.locator("#verdict")).to_have_text("Found in 2 pictures")
    assert drawn_box(page) == [2, 2, 190, 190]


@pytest.fixture
def page(visit, scenes, demo):
    page = visit(scenes)
    upload(page, demo.logos["volpek"])
    type_box(page, "2,2,190,190")
    page.get_by_label("Hits per picture").fill("2")
    search(page)
    steps = page.evaluate("history.length")
    button(card(page, "scene-01.jpg"), "Wrong").click()
    button(card(page, "scene-08.jpg"), "Right").click()
    page.get_by_label("Threshold").fill("0.6")
    assert page.evaluate("history.length") == steps
    return page


def test_reload_back_and_forward_restore_an_upload_and_its_review(page, stack):
    page.reload()
    assert_is_reviewed(page)
    elsewhere = other_browser(page, stack, page.url)
    expect(elsewhere.locator("#query-status")).to_contain_text("volpek.png, which this browser does not have")
    for scene in ("scene-08.jpg", "scene-05.jpg"):
        button(card(page, scene), "Search this").dblclick()
        expect(page.locator("#query-name")).to_have_text(scene)
        answered(page)
    button(card(page, "scene-01.jpg"), "Right").click()
    expect(page).to_have_url(re.compile("marks="))
    elsewhere.goto(page.url)
    expect(card(elsewhere, "scene-01.jpg")).to_have_attribute("data-verdict", "right")
    expect(elsewhere.locator("#query-status")).to_be_hidden()
    for name in ("scene-08.jpg", "volpek.png"):
        button(page, "Back").click()
        expect(page.locator("#query-name")).to_have_text(name)
    assert_is_reviewed(page)
    button(page, "Back").click()
    expect(page.locator("#welcome")).to_be_visible()
    page.go_forward()
    assert_is_reviewed(page)
    page.locator("#to-collection").click()
    button(page, "scene-02.jpg").dblclick()
    page.go_back()
    assert_is_reviewed(page)


def test_saved_work_opens_elsewhere_and_a_bad_file_loses_nothing(page, stack):
    with page.expect_download() as download:
        button(page, "Save work").click()
    saved = download.value.path().read_bytes()
    elsewhere = other_browser(page, stack, page.url.partition("#")[0])
    expect(elsewhere.locator(".tile")).to_have_count(8)
    open_work(elsewhere, "work.json", b"\xef\xbb\xbf" + saved + b"\r\n")
    assert_is_reviewed(elsewhere)

    def changed(**members):
        return json.dumps(json.loads(saved) | members).encode()

    for content, cause in [
        (saved[:-99], "It is damaged or cut short."),
        (b"", "It is not a file that Save work wrote."),
        (changed(work={"marks": [7]}, uploads={}), "It is damaged or cut short."),
        (changed(version=2), "A newer gridsearch saved it."),
        (b'{"images": []}', "It is not a file that Save work wrote."),
    ]:
        open_work(page, "bad.json", content)
        expect(page.locator("#query-status")).to_have_text(f"bad.json was not opened. {cause}")
    assert_is_reviewed(page)
    search(page)
    expect(page.locator("#query-status")).to_be_hidden()
    elsewhere.goto(page.url[:-30])
    expect(elsewhere.locator("#query-status")).to_contain_text("damaged or cut short")


def test_results_are_stale_until_they_are_renewed(visit, scenes, demo):
    page = visit(scenes, refusals=[400])
    upload(page, demo.logos["volpek"])
    search(page)
    type_box(page, "50,50,58,58")
    expect(page.locator("#stale")).to_be_visible()
    button(page, "Renew").click()
    expect(page.locator("#verdict")).to_have_text("The box is too small")
    expect(page.locator("#stale")).to_be_hidden()
    page.go_back()
    expect(page.locator("#verdict")).to_have_text("Found in 3 pictures")
    expect(page.locator("#box-text")).to_have_value("")
    assert names(page) == VOLPEK


def test_more_marks_than_an_address_holds_outlast_a_reload(visit, scenes, demo):
    def with_long_paths(route):
        answer = route.fetch().json()
        hits = [hit | {"file": "folder" * 150_000 + hit["id"]} for hit in answer["hits"] if hit["match"]]
        route.fulfill(json=answer | {"hits": hits})

    page = visit(scenes)
    upload(page, demo.logos["volpek"])
    page.route("**/api/search", with_long_paths, times=1)
    search(page)
    button(page, "Accept 3 above").click()
    expect(page.locator("#query-status")).to_contain_text("cannot hold this many marks")
    page.reload()
    expect(page.locator("#matches [data-verdict=right]")).to_have_count(3)


def test_quick_changes_reach_the_address_at_once_and_a_flood_in_the_end(visit, scenes):
    page = visit(scenes)
    expect(page.locator(".tile")).to_have_count(8)
    change_often = """async (count) => {
        const { change } = await import("./static/model.js");
        for (let n = 1; n <= count; n++) change({ tab: `n${n}` });
        return location.hash;
    }"""
    assert page.evaluate(change_often, 3) == "#tab=n3"
    page.evaluate(change_often, 500)
    expect(page).to_have_url(re.compile("#tab=n500$"))
