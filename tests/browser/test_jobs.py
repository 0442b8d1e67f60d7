"""Groups, the overlay, pages of documents and known objects."""

import csv

import numpy as np
import pytest
from browser.steps import answered, button, card, drawn_box, edges, on_screen, png, search, true_box, upload
from PIL import Image
from playwright.sync_api import expect
from source_files import add_file, saved, showing, zipped

from gridsearch_core import Detector, Index


@pytest.fixture(scope="module")
def copies(demo, tmp_path_factory):
    """A scene, a retouched copy, a crop, and two other scenes."""
    folder = tmp_path_factory.mktemp("copies")
    scene = Image.open(demo.photos / "scene-01.jpg")
    scene.save(folder / "first.png")
    scene.crop((200, 100, 800, 600)).save(folder / "part.png")
    scene.paste("red", (100, 100, 160, 160))
    scene.save(folder / "retouched.png")
    with Index.create(folder.with_suffix(".idx")) as index:
        index.add([folder, demo.photos / "scene-02.jpg", demo.photos / "scene-06.jpg"])
        yield index


@pytest.fixture(scope="module")
def detector(demo):
    return Detector({name: demo.logos[name] for name in ("volpek", "marelune")})


def table(page, within):
    with page.expect_download() as download:
        button(page.locator(within), "CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_groups_are_found_overlaid_and_searched_from(visit, copies):
    page = visit(copies)
    expect(page.locator("#listed")).to_contain_text("picture")
    expect(page.locator("#to-objects")).to_be_hidden()
    button(page, "Groups").click()
    button(page, "Find groups").click()
    expect(page.locator("#groups-title")).to_have_text("Found 1 group in 3 pictures")
    assert {row["id"] for row in table(page, "#groups")} == {member.id for member in copies.groups()[0].members}
    button(card(page, "part.png"), "Overlay").click()
    page.locator("#pair-first").select_option(label="first.png")
    page.locator("#pair-second").select_option(label="retouched.png")
    page.reload()
    expect(page.locator("#pair")).to_contain_text("One place differs")
    change = page.locator("#pair .change")
    assert [float(change.get_attribute(name)) for name in "xy"] == pytest.approx([100, 100], abs=12)
    page.keyboard.press("Escape")
    button(card(page, "part.png"), "Search this").click()
    expect(page.locator("#query-name")).to_have_text("part.png")
    expect(page.locator("#verdict")).to_have_text("Found in 2 pictures")
    page.go_back()
    expect(page.locator("#groups-title")).to_be_visible()


def test_a_hit_is_laid_over_its_query(visit, scenes, demo):
    page = visit(scenes)
    upload(page, demo.logos["volpek"])
    search(page)
    card(page, "scene-01.jpg").locator(".view").click()
    button(page.locator("#hit"), "Overlay").click()
    page.get_by_label("How much of the first picture").press("ArrowRight")
    expect(page.locator(".layered")).to_have_css("--split", "50.5%")
    expect(page.locator("#hit-name")).to_have_text("scene-01.jpg")


def test_the_pages_of_a_document_are_stepped_through(toy_index, visit):
    index = toy_index()
    members = {
        name: saved([showing(word) for word in words], "TIFF")
        for name, words in [("a.tif", (1, 2, 3, 4)), ("A.tif", (5, 6))]
    }
    file, _ = add_file(index, "scans.zip", zipped(members))
    index.remove(f"{file}#member=a.tif#page=2")
    page = visit(index)
    button(page, "scans.zip, a.tif, page 1").click()
    expect(page.locator("#query-pages option")).to_have_text(["Page 1", "Page 3", "Page 4"])
    button(page, "Next page of the document").click()
    expect(page.locator("#query-name")).to_have_text("scans.zip, a.tif, page 3")
    search(page)
    card(page, "scans.zip, a.tif, page 3").locator(".view").click()
    dialog = page.locator("#hit")
    button(dialog, "Pages").click()
    expect(dialog.locator(".document .outline")).to_have_count(1)
    button(dialog, "Next page of the document").click()
    assert "page%3D4" in dialog.locator(".document .preview img").get_attribute("src")
    expect(dialog.locator(".document .outline")).to_have_count(0)


def test_objects_are_named_on_a_server_with_no_index(visit, detector, demo):
    page = visit(None, detector=detector, refusals=[400])
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a photo").click()
    chooser.value.set_files(demo.photos / "scene-05.jpg")
    expect(page.locator("#objects-title")).to_have_text("Found 2 objects")
    page.reload()
    for name in ("volpek", "marelune"):
        drawn = edges(page.locator(".labelled > .match", has_text=name))
        assert drawn == pytest.approx(
            on_screen(page.locator(".labelled"), true_box(demo, name, "scene-05.jpg")), abs=20
        )
    assert {(row["query"], row["id"]) for row in table(page, "#objects")} == {
        (name, "scene-05.jpg") for name in detector.names
    }
    page.get_by_text("This server knows 2 objects").click()
    expect(page.locator("#named details .close-up img[src^='api/icon']")).to_have_count(2)
    page.locator("#file").set_input_files(png(np.zeros((90, 120, 3), np.uint8)))
    expect(page.locator("#objects-title")).to_have_text("No known object found")
    page.locator("#file").set_input_files({"name": "notes.png", "mimeType": "image/png", "buffer": b"text"})
    expect(page.get_by_text("notes.png")).to_be_visible()


def test_objects_are_named_in_a_picture_of_the_collection_and_searched_for(visit, scenes, detector, demo):
    page = visit(scenes, detector=detector)
    button(page, "scene-01.jpg").click()
    button(page, "Name objects").click()
    button(card(page.locator("#named-found"), "volpek"), "Search this").click()
    answered(page)
    assert drawn_box(page) == pytest.approx(true_box(demo, "volpek", "scene-01.jpg"), abs=20)
    expect(page.locator("#verdict")).to_have_text("Found in 2 pictures")


def test_members_of_one_name_are_told_apart_and_a_changed_file_is_named(visit, scenes):
    page = visit(scenes)
    common = {"box": [0, 0, 9, 9], "size": [800, 600], "preview": page.locator(".tile img").first.get_attribute("src")}
    members = [common | {"id": "/all/old/a.png", "changed": True}, common | {"id": "/all/new/a.png"}]
    page.route("**/api/groups", lambda route: route.fulfill(json={"groups": [{"members": members}], "current": True}))
    button(page, "Groups").click()
    button(page, "Find groups").click()
    expect(page.locator("#groups .name")).to_have_text(["old/a.png", "new/a.png"])
    expect(page.locator("#groups .card", has_text="its file has changed").locator(".name")).to_have_text("old/a.png")
