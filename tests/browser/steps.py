"""What a user does on the page, and where things land on the screen."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

SCENE = (800, 600)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card(page, name):
    return page.get_by_role("listitem", name=name)


def names(page, section="#matches"):
    return sorted(page.locator(f"{section} .name").all_inner_texts())


def true_box(demo, logo, scene):
    return demo.truth[logo][str((demo.photos / scene).resolve())]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return {"name": "query.png", "mimeType": "image/png", "buffer": file.getvalue()}


def upload(page, file):
    expect(page.locator("#listed")).to_contain_text("picture")
    with page.expect_file_chooser() as chooser:
        page.locator(".choose:visible").click()
    chooser.value.set_files(file)


def search(page):
    page.locator("#search").click()
    answered(page)


def answered(page):
    expect(page.locator("#hits")).to_have_attribute("aria-busy", "false")


def edges(locator):
    x, y, width, height = (locator.bounding_box()[name] for name in ("x", "y", "width", "height"))
    return np.array([x, y, x + width, y + height])


def on_screen(element, points, size=SCENE):
    """Where x, y, x, y, ... of a picture lie when it is centred and fitted in the element."""
    corner, far = edges(element).reshape(2, 2)
    zoom = min((far - corner) / size)
    return ((np.reshape(points, (-1, 2)) - np.divide(size, 2)) * zoom + (corner + far) / 2).ravel()


def drag(page, start_and_end, size=SCENE):
    x0, y0, x1, y1 = on_screen(page.locator("#canvas"), start_and_end, size)
    page.mouse.move(x0, y0)
    page.mouse.down()
    page.mouse.move(x1, y1, steps=3)
    page.mouse.up()


def drawn_box(page):
    return [int(edge) for edge in page.locator("#box-text").input_value().split(",")]
