import pytest
from browser.steps import button
from playwright.sync_api import expect
from toys import with_words, write_files


@pytest.fixture
def page(toy_index, tmp_path, visit):
    index = toy_index()
    (tmp_path / "may").mkdir()
    files = write_files(tmp_path, {name: with_words(n) for n, name in enumerate(["a.png", "b.png", "may/c.png"], 1)})
    about = [
        {"price": "9", "day": "2026-04-30", "sku": "AB-1", "tags": ["red", "sale"], "weight": "n/a"},
        {"price": "10", "day": "2026-05-01", "sku": "ab-2", "tags": ["red"], "weight": "3"},
        {"price": "25.5", "day": "2026-06-01", "sku": "CD-3", "tags": ["new"], "weight": "8"},
    ]
    index.add(files, metadata=dict(zip(files, about, strict=True)))
    return visit(index, refusals=[400])


def apply(page, key, test, value):
    page.get_by_label("Filter by metadata").select_option(key)
    expect(page.locator("#filter-choice")).to_be_visible()
    page.get_by_label("Test", exact=True).select_option(label=test)
    if page.locator("#filter-value").is_visible():
        page.locator("#filter-value").select_option(value)
    else:
        page.locator("#filter-text").fill(value)
    button(page, "Apply").click()


def expect_tiles(page, letters):
    expect(page.locator(".tile")).to_have_text([f"{letter}.png" for letter in letters])


def test_each_kind_of_test_narrows_the_collection_and_its_chip_removes_it(page):
    for *condition, letters in [
        ("price", "is below", " 10 ", "a"),
        ("day", "is at most", "2026-05", "ab"),
        ("sku", "starts with", "ab", "ab"),
        ("tags", "is", "sale", "a"),
        ("tags", "is not", "red", "c"),
        ("folder", "is", "may", "c"),
        ("added", "is before", "2001", ""),
        ("taken", "is in", "2021", ""),
    ]:
        apply(page, *condition)
        expect_tiles(page, letters)
        page.locator("#filter-list .chip").click()
        expect_tiles(page, "abc")


def test_a_range_is_in_the_url_and_a_new_bound_replaces_the_old(page):
    for test, value, letters in [("is above", "9", "bc"), ("is at most", "20", "b"), ("is above", "1", "ab")]:
        apply(page, "price", test, value)
        expect_tiles(page, letters)
    page.reload()
    expect(page.locator("#filter-list .chip")).to_have_text(["price is at most 20", "price is above 1"])
    expect_tiles(page, "ab")


def test_a_refused_filter_is_explained_and_changes_nothing(page):
    error = page.locator("#filter-error")
    for *condition, cause in [
        ("price", "is below", "", "Type a value"),
        ("price", "is below", "1,5", "1234.5"),
        ("taken", "is from", "yesterday", "date"),
        ("folder", "is", "nowhere", "nowhere"),
        ("weight", "is below", "5", "leave a value out with “is not”"),
    ]:
        apply(page, *condition)
        expect(error).to_contain_text(cause)
        expect_tiles(page, "abc")
        page.locator("#filter-text").fill("2")
        expect(error).to_be_hidden()
    apply(page, "weight", "is not", "n/a")
    expect_tiles(page, "bc")
    apply(page, "weight", "is below", "5")
    expect_tiles(page, "b")
