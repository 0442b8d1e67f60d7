"""Paging, the token, odd text, and answers that are late, partial or missing. On the toy pipeline."""

from pathlib import Path

import pytest
import toys
from browser.steps import answered, button, names, png, search, upload
from playwright.sync_api import expect

from gridsearch_core.search import stored_pictures

MARKUP = '<img src=x onerror=alert(1)> & <b>"bold" #1?'


@pytest.fixture
def two(toy_index, tmp_path, stack):
    index = stack.enter_context(toy_index())
    index.add(toys.write_files(tmp_path, {"one": toys.with_words(1), "two": toys.with_words(2)}))
    return index


def test_the_collection_comes_a_page_at_a_time(visit, toy_index, tmp_path, stack):
    index = stack.enter_context(toy_index())
    page = visit(index)
    expect(page.locator("#listing")).to_contain_text("The index is empty")
    index.add(toys.write_files(tmp_path, {f"dots-{n:03}.png": toys.dotted(n) for n in range(100)}))
    page.reload()
    expect(page.locator("#listed")).to_have_text("1 to 48 of 100 pictures")
    button(page, "Next page").click()
    expect(page.locator(".tile").first).to_have_text("dots-048.png")
    expect(page.locator(".tile")).to_have_count(48)
    page.locator("#page").fill("99")
    page.keyboard.press("Enter")
    expect(page.locator("#listed")).to_have_text("97 to 100 of 100 pictures")
    page.get_by_label("Filter by name").fill("dots-07")
    expect(page.locator(".tile")).to_have_count(10)
    page.get_by_label("Filter by name").fill("no such name")
    expect(page.locator("#listing")).to_contain_text("No picture fits")


def test_markup_in_ids_and_metadata_stays_text(visit, toy_index, stack):
    index = stack.enter_context(toy_index())
    index.add_image(MARKUP, toys.dotted(1), {MARKUP: MARKUP})
    page = visit(index)
    page.get_by_label("Filter by metadata").select_option(MARKUP)
    button(page, "Apply").click()
    expect(page.locator(".chip")).to_have_text(f"{MARKUP}: {MARKUP}")
    button(page, MARKUP).click()
    search(page)
    button(page, "Right").click()
    page.locator(".card .view").click()
    for place in ("#query-name", ".tile", ".name", "#hit-name"):
        expect(page.locator(place)).to_have_text(MARKUP)
    assert page.locator("#facts").inner_text().count(MARKUP) == 3
    assert page.locator("img[src=x], [onerror]").count() == 0


def test_a_picture_that_cannot_be_read_shows_a_placeholder(visit, toy_index, tmp_path, stack, monkeypatch):
    index = stack.enter_context(toy_index())
    (file,) = toys.write_files(tmp_path, {"gone.png": toys.dotted(1)})
    index.add(file)
    Path(file).unlink()
    monkeypatch.setattr(stored_pictures, "_tiles", lambda *_: None)  # as in format 1
    page = visit(index, refusals=[404])
    expect(page.locator(".tile")).to_contain_text("No preview")
    upload(page, png(toys.dotted(1)))
    search(page)
    expect(page.locator(".card .view")).to_contain_text("No preview")
    page.locator(".card .view").click()
    expect(page.locator("#evidence")).to_contain_text("No preview")


def test_a_hit_says_that_its_file_has_changed(visit, toy_index, tmp_path, stack):
    index = stack.enter_context(toy_index())
    index.add(toys.write_files(tmp_path, {"a.png": toys.dotted(1)}))
    toys.write_files(tmp_path, {"a.png": toys.dotted(2)})
    page = visit(index)
    upload(page, png(toys.dotted(1)))
    search(page)
    expect(page.locator(".card")).to_contain_text("its file has changed")
    page.locator(".card .view").click()
    expect(page.locator("#facts")).to_contain_text("its file has changed")


def test_the_token_is_asked_for_once(visit, two):
    token = "a-token-that-is-long-enough"
    page = visit(two, token=token, refusals=[401])
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#session-error")).to_contain_text("token")
    page.get_by_label("Token", exact=True).fill(token)
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(2)
    page.reload()
    expect(page.locator(".tile img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_late_answer_does_not_replace_a_newer_one(visit, two):
    page = visit(two)
    button(page, "one").click()
    # Holds the next answer back after it has arrived, when cancelling the request no longer stops it.
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = async (...request) => {
            window.fetch = send;
            const answer = await (await send(...request)).json();
            return { ok: true, json: () => new Promise((resolve) => (window.release = () => resolve(answer))) };
        };
    }""")
    with page.expect_response("**/api/search"):
        page.locator("#search").click()
    expect(page.locator("#verdict")).to_have_text("Searching…")
    page.locator("#to-collection").click()
    button(page, "two").click()
    search(page)
    page.evaluate("release()")
    assert names(page, "#hits") == ["two"]


def test_a_failed_search_can_be_tried_again_and_a_partial_one_says_so(visit, two):
    page = visit(two, refusals=[503])
    button(page, "one").click()
    page.route("**/api/search", lambda route: route.fulfill(status=503, json={"error": "It is busy."}), times=1)
    search(page)
    expect(page.locator("#hits")).to_contain_text("It is busy.")
    button(page, "Try again").click()
    answered(page)
    assert names(page, "#hits") == ["one"]
    expect(page.locator("#partial")).to_have_count(0)
    page.route("**/api/search", lambda route: route.fulfill(json={"hits": [], "timings": {}, "missing": ["east"]}))
    search(page)
    expect(page.locator("#partial")).to_have_text("These results are partial. No answer came from east.")
