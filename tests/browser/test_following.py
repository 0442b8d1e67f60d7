"""The page while its index changes and its session ends, and the words that it uses."""

import numpy as np
import pytest
import toys
from browser.steps import button, names, search, upload
from PIL import Image
from playwright.sync_api import expect

TOKEN = "a-token-that-is-long-enough"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for word, name in enumerate(("one.png", "two.png", "update.png"), 1):
        Image.fromarray(toys.with_words(50, word)).save(folder / name)
    return folder


@pytest.fixture
def index(toy_index, folder, stack):
    index = stack.enter_context(toy_index())
    index.add(folder)
    return index


def test_the_page_follows_the_index(visit, index, folder):
    page = visit(index)
    button(page, "one.png").click()
    search(page)
    assert names(page, "#hits") == ["one.png", "two.png", "update.png"]
    Image.fromarray(np.tile(toys.with_words(50), (1, 2, 1))[:, :90]).save(folder / "one.png")
    for name in ("new.png", "newer.png"):
        Image.fromarray(toys.with_words(9)).save(folder / name)
    (folder / "two.png").unlink()
    index.add(folder, prune=True)
    expect(page.locator("#picture-count")).to_have_text("4")
    expect(page.locator("#hits .name")).to_have_count(2)
    expect(page.locator("#editor .preview img")).to_have_js_property("naturalWidth", 90)
    page.locator("#to-collection").click()
    expect(page.locator(".tile")).to_have_text(["new.png", "newer.png", "one.png", "update.png"])
    expect(button(page, "one.png").locator("img")).to_have_js_property("naturalWidth", 90)


def test_a_tile_asks_for_the_token_once_the_session_has_ended(visit, index):
    page = visit(index, token=TOKEN, refusals=[401])
    field = page.get_by_label("Token", exact=True)
    field.fill(TOKEN)
    field.press("Enter")
    expect(page.locator(".tile img").last).to_have_js_property("naturalWidth", 96)
    page.context.clear_cookies()
    button(page, "two.png").click()
    expect(page.locator("#editor .missing")).to_have_count(1)
    field.fill("wrong")
    field.press("Enter")
    expect(page.locator("#session-error")).to_have_text("That is not this server's token. Check it, and try again.")
    field.fill(TOKEN)
    expect(page.locator("#session-error")).to_be_empty()
    field.press("Enter")
    expect(page.locator("#editor .preview img")).to_have_js_property("naturalWidth", 96)
    expect(page.get_by_text("No preview")).to_have_count(0)


def test_names_and_errors_are_in_the_words_on_the_screen(visit, index):
    page = visit(index, refusals=[400])
    for text, name in (("dat", "update.png"), ("TWO ", "two.png")):
        page.get_by_label("Filter by name").fill(text)
        expect(page.locator(".tile")).to_have_text([name])
    upload(page, {"name": "notes.png", "mimeType": "image/png", "buffer": b"no picture"})
    expect(page.locator("#query-status")).to_contain_text("Cannot read notes.png")
    button(page, "two.png").click()
    page.get_by_label("Hits per picture").evaluate("field => field.removeAttribute('max')")
    page.get_by_label("Hits per picture").fill("5000")
    search(page)
    expect(page.locator("#hits")).to_contain_text("Hits per picture may be at most 1000")
