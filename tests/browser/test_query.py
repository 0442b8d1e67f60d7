"""Bringing a picture, and drawing the box."""

import pytest
from browser.steps import (
    answered,
    button,
    card,
    drag,
    drawn_box,
    edges,
    names,
    on_screen,
    search,
    true_box,
    upload,
)
from PIL import ExifTags, Image
from playwright.sync_api import expect

VOLPEK = ["scene-01.jpg", "scene-05.jpg", "scene-08.jpg"]


def assert_box_lands(page, demo, logo, scene):
    hit = card(page, scene)
    expected = on_screen(hit.locator(".view img"), true_box(demo, logo, scene))
    # The box of a turned object is a little loose. The object is about 100 pixels wide on the screen.
    assert edges(hit.locator(".outline")) == pytest.approx(expected, abs=18)


def test_a_box_drawn_with_the_mouse_finds_that_object_and_not_its_neighbour(visit, scenes, demo):
    page = visit(scenes)
    button(page, "scene-05.jpg").click()
    drag(page, true_box(demo, "volpek", "scene-05.jpg"))
    search(page)
    expect(page.locator("#verdict")).to_have_text("Found in 2 pictures")  # besides its own
    assert names(page) == VOLPEK
    assert names(page, "#guesses")
    assert_box_lands(page, demo, "volpek", "scene-05.jpg")
    assert_box_lands(page, demo, "volpek", "scene-08.jpg")


def test_the_box_moves_resizes_and_stays_in_the_picture(visit, scenes):
    page = visit(scenes)
    button(page, "scene-05.jpg").click()
    for gesture, box in [
        ((300, 300, 100, 100), (100, 100, 300, 300)),
        ((200, 200, 300, 250), (200, 150, 400, 350)),
        ((400, 350, 500, 500), (200, 150, 500, 500)),
        ((300, 300, 900, 300), (500, 150, 800, 500)),
        ((50, 50, 52, 52), (500, 150, 800, 500)),
    ]:
        drag(page, gesture)
        assert drawn_box(page) == pytest.approx(box, abs=3)
        assert edges(page.locator("#box")) == pytest.approx(on_screen(page.locator("#canvas"), box), abs=2)
    button(page, "Enlarge the picture").click()
    assert page.locator("#canvas").bounding_box()["width"] > 700
    drag(page, (10, 20, 110, 220))
    button(page, "Done").click()
    expect(page.locator("aside #box")).to_be_visible()
    assert drawn_box(page) == pytest.approx((10, 20, 110, 220), abs=1)


def test_a_large_upload_that_lies_on_its_side_is_boxed_upright(visit, scenes, demo, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    with Image.open(demo.photos / "scene-05.jpg") as scene:
        scene.resize((2400, 1800)).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif)
    page, box = visit(scenes), true_box(demo, "volpek", "scene-05.jpg")
    upload(page, tmp_path / "phone.jpg")
    expect(page.locator("#canvas img")).to_have_js_property("naturalHeight", 1200)
    drag(page, box)
    assert drawn_box(page) == pytest.approx([3 * edge for edge in box], abs=9)
    search(page)
    assert names(page) == VOLPEK
    assert_box_lands(page, demo, "volpek", "scene-05.jpg")


def test_a_picture_can_be_dropped_or_pasted_and_a_bad_one_loses_nothing(visit, scenes, demo):
    page = visit(scenes, refusals=[400])
    expect(page.locator(".tile")).to_have_count(8)
    hand_over = """([kind, name, bytes]) => {
        const files = new DataTransfer();
        files.items.add(new File([new Uint8Array(bytes)], name));
        dispatchEvent(kind === "drop"
            ? new DragEvent(kind, { dataTransfer: files }) : new ClipboardEvent(kind, { clipboardData: files }));
    }"""
    for kind in ("drop", "paste"):
        page.evaluate(hand_over, [kind, f"{kind}.png", list(demo.logos["volpek"].read_bytes())])
        expect(page.locator("#query-name")).to_have_text(f"{kind}.png")
    page.evaluate(hand_over, ["drop", "notes.txt", list(b"not a picture")])
    expect(page.locator("#query-status.error")).to_contain_text("not a picture")
    search(page)
    assert names(page) == VOLPEK


def test_the_keyboard_alone_draws_searches_and_opens_a_hit(visit, scenes):
    page = visit(scenes)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab does not reach it.")

    tab_to(button(page, "scene-05.jpg"))
    press("Enter", "ArrowDown")
    assert drawn_box(page) == [200, 150, 600, 450]
    press(*["ArrowLeft"] * 7, *["ArrowDown"] * 12, *["Shift+ArrowLeft"] * 11, *["Shift+ArrowUp"] * 6)
    assert drawn_box(page) == [88, 294, 312, 522]
    press("Enter")
    answered(page)
    expect(page.locator("#verdict")).to_be_focused()
    assert names(page) == VOLPEK
    first = page.locator(".card .view").first
    tab_to(first)
    press("Enter", "ArrowRight")
    expect(page.get_by_role("dialog")).to_contain_text("2 of ")
    press("Escape")
    expect(first).to_be_focused()


def test_a_finger_draws_the_box_at_a_phones_width(visit, scenes, demo):
    page = visit(scenes, viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    button(page, "scene-05.jpg").tap()
    box = true_box(demo, "volpek", "scene-05.jpg")
    x0, y0, x1, y1 = on_screen(page.locator("#canvas"), box)
    touchscreen = page.context.new_cdp_session(page)
    for kind, points in ("Start", [{"x": x0, "y": y0}]), ("Move", [{"x": x1, "y": y1}]), ("End", []):
        touchscreen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert drawn_box(page) == pytest.approx(box, abs=4)
    search(page)
    expect(page.locator("#verdict")).to_be_in_viewport()
    expect(button(page, "Go to the query")).to_be_in_viewport()
    assert_box_lands(page, demo, "volpek", "scene-08.jpg")
    page.locator(".card .view").first.tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.get_by_role("dialog").evaluate("dialog => dialog.scrollWidth === dialog.clientWidth")
