from pathlib import Path

import pytest
from browser.steps import button, card, png, search, upload
from playwright.sync_api import expect
from slow_plugin import slow_plugin
from toys import with_words

WORDS = range(1, 25)
QUICK = [f"p{count}" for count in reversed(WORDS)]


@pytest.fixture
def looking(visit, toy_index, stack, tmp_path):
    """A page that shows the quick results, and the slow reranker, which waits and will drop the first of them."""
    slow = slow_plugin(tmp_path, keeps=len(WORDS) - 1)
    index = stack.enter_context(toy_index(plugins=slow.plugins))
    index.add_images((f"p{count}", with_words(*WORDS[:count])) for count in WORDS)
    page = visit(index)
    stack.callback(slow.go.set)
    slow.go.clear()
    upload(page, png(with_words(*WORDS)))
    page.locator("[name=config]").select_option("patient")
    page.locator("[name=top]").fill(str(len(WORDS)))
    search(page)
    expect(page.locator("#looking progress")).to_have_attribute("value", "0.5")
    return page, slow


def listed(page):
    return page.locator("#hits .name").all_inner_texts()


def exported(page):
    with page.expect_download() as download:
        button(page, "CSV").click()
    return [line.split(",")[2] for line in Path(download.value.path()).read_text("utf-8").splitlines()[1:]]


def test_quick_results_are_replaced_and_the_users_work_stays(looking):
    page, slow = looking
    assert listed(page) == exported(page) == QUICK
    expect(page.locator("#summary")).to_contain_text("Quick results")
    button(card(page, "p10"), "Right").click()
    card(page, "p9").locator(".view").click()
    scrolled = page.evaluate("scrollY")
    slow.go.set()
    expect(page.locator("#looking")).to_be_hidden()
    expect(page.locator("#hit")).to_be_visible()
    expect(page.locator("#hit-name")).to_have_text("p9")
    assert page.evaluate("scrollY") == scrolled > 0
    page.keyboard.press("Escape")
    expect(card(page, "p10")).to_have_attribute("data-verdict", "right")
    assert listed(page) == exported(page) == QUICK[:0:-1]
    assert "Quick" not in page.locator("#summary").inner_text()
    assert len(slow.runs) == 1


def test_an_open_hit_that_is_dropped_stays_until_it_is_closed(looking):
    page, slow = looking
    card(page, "p24").locator(".view").click()
    with page.expect_response("**/api/search") as answer:
        slow.go.set()
    answer.value.finished()
    page.wait_for_event("response", lambda response: "api/commit" in response.url)
    expect(page.locator("#hit-name")).to_have_text("p24")
    assert listed(page) == QUICK
    page.keyboard.press("Escape")
    expect(page.locator("#looking")).to_be_hidden()
    assert listed(page) == QUICK[:0:-1]


def test_a_newer_search_stops_the_slow_one(looking):
    page, slow = looking
    page.locator("[name=config]").select_option("")
    expect(page.locator("#summary")).to_contain_text("24 guesses")
    expect(page.locator("#looking")).to_be_hidden()
    assert slow.left.wait(30)
    expect(page.locator("#hits .name")).to_have_text(QUICK)
