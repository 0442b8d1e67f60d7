"""Zooming and panning, and boxes at every zoom."""

import io

import numpy as np
import pytest
from browser.steps import SCENE, button, card, drawn_box, edges, on_screen, search, upload
from PIL import ExifTags, Image
from playwright.sync_api import expect

from gridsearch_core import Index

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
LARGE = (4000, 3000)
STRIPES = (2501, 903, 2521, 919)


def at(within, points, size=SCENE):
    """Where points of the picture are on the screen, at any zoom."""
    return on_screen(within.locator(".plane").last, points, size)


def middle(locator):
    return edges(locator).reshape(2, 2).mean(axis=0)


def mouse_drag(page, ends, **options):
    page.mouse.move(*ends[:2])
    page.mouse.down(**options)
    page.mouse.move(*ends[2:], steps=2)
    page.mouse.up(**options)


def swipe(page, *fingers):
    """Each finger goes from one point of the screen to another."""
    screen = page.context.new_cdp_session(page)
    for kind, share in ("Start", 0), ("Move", 0.5), ("Move", 1):
        places = [np.add(start, share * np.subtract(end, start)) for start, end in fingers]
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(places)]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def type_box(field, text):
    field.fill(text)
    field.press("Tab")


@pytest.fixture(scope="module")
def striped(tmp_path_factory):
    """A photo of 12 megapixels, stored on its side, with stripes one pixel wide that no preview shows."""
    pixels = np.full(LARGE[::-1], 128, np.uint8)
    x0, y0, x1, y1 = STRIPES
    pixels[y0:y1, x0:x1] = np.arange(x1 - x0) % 2 * 255
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    file = tmp_path_factory.mktemp("striped") / "stripes.jpg"
    Image.fromarray(pixels).transpose(Image.Transpose.ROTATE_90).save(file, exif=exif, quality=98)
    return file


@pytest.mark.parametrize("stored", [False, True])
def test_the_wheel_zooms_to_single_pixels_and_a_box_drawn_there_is_exact(visit, demo, striped, tmp_path, stack, stored):
    index = stack.enter_context(Index.create(tmp_path / "index", "fast"))
    index.add([demo.photos / "scene-01.jpg", *[striped] * stored])
    page = visit(index)
    button(page, "stripes.jpg").click() if stored else upload(page, striped)
    editor = page.locator("#editor")
    expect(editor.locator(".preview img")).to_have_js_property("naturalWidth", 1600)
    level = editor.locator(".level")
    for _ in range(7):
        before = level.inner_text()
        page.mouse.move(*at(editor, (2511, 911), LARGE))
        page.mouse.wheel(0, -240)
        expect(level).not_to_have_text(before)
    page.wait_for_function("""() => {
        const part = document.querySelector("#editor .detail");
        return part.firstChild?.naturalWidth === Math.round(parseFloat(part.style.width) * 40);
    }""")
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"))
    columns = at(editor, [(x + 0.5, 911) for x in range(STRIPES[0], STRIPES[2])], LARGE).reshape(-1, 2).astype(int)
    assert screen[columns[:, 1], columns[:, 0]].tolist() == pytest.approx([0, 255] * 10, abs=25)

    mouse_drag(page, [*at(editor, (2511, 911), LARGE), *middle(page.locator("#canvas"))], button="middle")
    mouse_drag(page, at(editor, STRIPES, LARGE))
    assert drawn_box(page) == list(STRIPES)
    page.keyboard.press("ArrowRight")
    assert drawn_box(page) == [2502, 903, 2522, 919]
    for key in "-", "+", "0":
        page.keyboard.press(key)
        assert edges(page.locator("#box")) == pytest.approx(at(editor, drawn_box(page), LARGE), abs=0.1)
    expect(editor.locator(".detail img")).to_have_count(0)


def test_a_typed_box_is_read_kindly_and_a_bad_one_stops_the_search(visit, scenes):
    page, searches = visit(scenes), []
    page.on("request", lambda request: request.url.endswith("/search") and searches.append(request))
    button(page, "scene-05.jpg").click()
    field, message = page.locator("#box-text"), page.locator("#box-text-error")
    for text in " [10, 20, 300, 400] ", "10;20;300;400;", "(10,20),(300,400)", "10\t20 300 400", "10,2;19,8;300;400":
        type_box(field, text)
        expect(field).to_have_value("10,20,300,400")
    for text, cause in [
        ("265,124,134,136", "right edge, 134, must be greater than its left edge, 265"),
        ("10,20,30,20", "bottom edge"),
        ("a,b,c,d", "four numbers"),
        ("10,,20,300,400", "four numbers"),
        ("0x10,20,300,400", "four numbers"),
        ("10,20,900,400", "outside the picture, which is 800 \N{MULTIPLICATION SIGN} 600"),
        ("-50,20,300,400", "outside"),
        ("0.1,0.2,0.8,0.9", "pixels"),
    ]:
        field.fill(text)
        page.locator("#search").click()
        expect(message).to_contain_text(cause)
        expect(field).to_have_value(text)
    page.locator("#canvas").press("Enter")
    button(page, "Clear").click()
    expect(message).to_be_hidden()
    assert searches == []
    search(page)
    assert len(searches) == 1


def test_fingers_enlarge_pinch_and_handle_a_small_box(visit, scenes):
    page = visit(scenes, **PHONE)
    button(page, "scene-05.jpg").tap()
    editor, box = page.locator("#editor"), page.locator("#box")
    type_box(page.locator("#box-text"), "400,300,416,312")
    width = editor.locator(".plane").bounding_box()["width"]
    step = np.array([40, 20]) * width / SCENE[0]
    swipe(page, (middle(box) + 8, middle(box) + 8 + step))
    assert drawn_box(page) == [440, 320, 456, 332]
    handle = middle(box.locator("[data-edges=se]"))
    swipe(page, (handle, handle + step))
    assert drawn_box(page) == [440, 320, 496, 352]

    button(page, "Enlarge the picture").tap()
    assert editor.locator(".plane").bounding_box()["width"] > 1.9 * width
    before, spread = edges(box), np.array([30, 0])
    start, end = middle(box), middle(box) + np.array([20, 0])
    swipe(page, (start - spread, end - 3 * spread), (start + spread, end + 3 * spread))
    assert np.diff(edges(box)[::2]) == pytest.approx(3 * np.diff(before[::2]), rel=0.02)
    assert middle(box)[0] == pytest.approx(end[0], abs=2)
    assert drawn_box(page) == [440, 320, 496, 352]
    button(page, "Drag the picture instead of the box").tap()
    swipe(page, (middle(box), (150, 300)))
    assert middle(box) == pytest.approx((150, 300), abs=1)
    assert drawn_box(page) == [440, 320, 496, 352]


def test_a_hit_zooms_and_its_box_is_corrected_kept_and_restored(visit, scenes, demo):
    page = visit(scenes)
    upload(page, demo.logos["volpek"])
    search(page)
    card(page, "scene-08.jpg").locator(".view").click()
    dialog, field = page.locator("#hit"), page.locator("#hit-box")
    button(dialog, "Correct the box").click()
    found = field.input_value()
    button(dialog, "Zoom in").click()
    level = dialog.locator(".level").inner_text()
    type_box(field, "380,280,420,320")
    mouse_drag(page, at(dialog, (420, 320, 450, 340)))
    expect(field).to_have_value("380,280,450,340")
    expect(dialog.locator(".level")).to_have_text(level)
    expect(button(dialog, "Right")).to_have_attribute("aria-pressed", "true")
    page.reload()
    expect(dialog.locator("#facts")).to_contain_text("Corrected box380,280,450,340")
    button(dialog, "Restore the box").click()
    expect(field).to_have_value(found)
    page.keyboard.press("w")
    button(dialog, "Previous hit").click()
    expect(button(dialog, "Wrong")).to_have_attribute("aria-pressed", "true")
