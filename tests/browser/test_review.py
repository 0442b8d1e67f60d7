"""Reviewing many hits, and exporting what is on the screen."""

import csv
import json
import re
from pathlib import Path

import toys
from browser.steps import answered, button, card, png, search, true_box, upload
from playwright.sync_api import expect


def exported(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_text("utf-8-sig")


def table(page):
    return list(csv.DictReader(exported(page, "CSV").splitlines()))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_exports_are_what_is_on_the_screen(visit, scenes, demo):
    page = visit(scenes)
    upload(page, demo.logos["volpek"])
    search(page)
    first, second, third, guess, *_ = page.locator(".card .name").all_inner_texts()
    press(page, "ArrowRight", "r", "w", "w", "u", "ArrowRight", "r")
    expect(page.locator("#mark-count")).to_have_text("2 right, 1 wrong.")
    rows = table(page)
    shown = page.locator(".card:not([data-verdict=wrong])")
    assert [Path(row["id"]).name for row in rows] == shown.locator(".name").all_inner_texts()
    assert [row["rank"] for row in rows] == shown.locator(".badge").all_inner_texts()
    accepted = [(Path(row["id"]).name, row["decided_by"]) for row in rows if row["match"] == "true"]
    assert accepted == [(first, "person"), (third, "engine"), (guess, "person")]
    images = json.loads(exported(page, "COCO"))["images"]
    assert [Path(image["file_name"]).name for image in images] == [first, third, guess]
    page.get_by_label("Threshold").fill("0")
    expect(page.locator("#threshold-count")).to_have_text(f"0.00 · {len(rows) + 1} above")
    assert {row["match"] for row in table(page)} == {"true"}
    assert second not in exported(page, "CSV")


def test_over_a_hundred_hits_are_counted_reached_accepted_and_kept(visit, toy_index, tmp_path, stack):
    index = stack.enter_context(toy_index())
    files = toys.write_files(tmp_path, {f"copy-{n:03}.png": toys.dotted(1) for n in range(130)})
    index.add(files)
    page = visit(index, refusals=[404])
    upload(page, png(toys.dotted(1)))
    search(page)
    expect(page.locator("#verdict")).to_have_text("Found in 130 pictures")
    while page.locator("#more").is_visible():
        count = page.locator(".card").count()
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.locator(".card")).not_to_have_count(count)
    expect(page.locator(".card")).to_have_count(130)
    button(page, "Accept 130 above").click()
    button(page, "Undo").click()
    button(page, "Accept 130 above").click()
    page.get_by_label("Hits", exact=True).fill("5")
    page.keyboard.press("Enter")
    expect(page.locator("#matches .card")).to_have_count(5)
    page.reload()
    expect(page.locator("#mark-count")).to_have_text("130 right, 0 wrong. A search learns from 20 of them.")
    answered(page)
    assert sorted(row["id"] for row in table(page) if row["decided_by"] == "person") == sorted(map(str, files))
    index.remove(files[:1])
    expect(page.locator("#gone")).to_contain_text("1 mark on pictures that the index no longer has")
    assert len(table(page)) == 129


def test_a_mark_stays_on_an_appearance_whose_best_frame_changes(visit, scenes):
    page = visit(scenes)
    button(page, "scene-05.jpg").click()
    preview = page.locator(".tile img").first.get_attribute("src")

    def answer_with(*appearances):
        common = {"video": "film.avi", "size": [800, 600], "preview": preview, "metadata": {}, "match": True}
        hits = [
            common | {"id": f"film.avi#{time}", "time": time, "start": start, "end": end, "score": 9, "confidence": 0.9}
            | {"box": [20 * time, 0, 20 * time + 15, 50]}
            for start, time, end in appearances
        ]  # fmt: skip
        answer = {"hits": hits, "timings": {}, "complete": True}
        page.route("**/api/search", lambda route: route.fulfill(json=answer), times=1)
        search(page)

    answer_with((0, 0, 4), (10, 12, 14))
    button(card(page, "0:10 to 0:14"), "Wrong").click()
    answer_with((9, 14, 15), (0, 3, 4))
    expect(page.locator(".card")).to_have_count(2)
    expect(card(page, "0:09 to 0:15")).to_have_attribute("data-verdict", "wrong")
    expect(card(page, "0:00 to 0:04")).to_have_attribute("data-verdict", "")


def test_cards_tell_long_and_equal_names_apart(visit, toy_index, stack):
    index = stack.enter_context(toy_index())
    long = [f"{'a-long-name-' * 4}{n}{'-with-a-long-end' * 2}.png" for n in (1, 2)]
    for name in ("shop/north/a.png", "shop/south/a.png", *long):
        index.add_image(name, toys.dotted(1))
    page = visit(index)
    upload(page, png(toys.dotted(1)))
    search(page)
    labels = page.locator(".card .name")
    assert sorted(labels.all_inner_texts()) == [*long, "north/a.png", "south/a.png"]
    assert labels.evaluate_all("all => all.every(name => name.scrollWidth <= name.clientWidth)")


def test_no_count_includes_the_querys_own_picture(visit, scenes, demo):
    page = visit(scenes)
    button(page, "scene-01.jpg").click()
    page.locator("#box-text").fill(",".join(map(str, true_box(demo, "volpek", "scene-01.jpg"))))
    search(page)
    expect(card(page, "scene-01.jpg")).to_contain_text("The query's own picture")
    assert page.locator("#summary").inner_text().startswith("2 matches and")
    expect(page.locator("#threshold-count")).to_have_text("0.50 · 2 above")
    button(page, "Accept 2 above").click()
    expect(page.locator("#mark-count")).to_have_text("2 right, 0 wrong.")


def test_the_keys_still_work_once_the_open_hit_has_gone(visit, toy_index, stack):
    index = stack.enter_context(toy_index())
    for name in "ab":
        index.add_image(name, toys.dotted(1))
    page = visit(index)
    upload(page, png(toys.dotted(1)))
    search(page)
    expect(page).to_have_url(re.compile("searched="))
    page.goto(f"{page.url}&hit=2")
    expect(page).not_to_have_url(re.compile("hit="))
    press(page, "r")
    expect(page.locator("#mark-count")).to_have_text("1 right, 0 wrong.")
