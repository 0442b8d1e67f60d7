"""`search.trim`: a query on a plain ground is its ink."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from gridsearch_core import Index, read_picture
from gridsearch_core.demo import draw_logo, draw_scene
from gridsearch_core.search.artwork import trimmed

LOGO = draw_logo("volpek").convert("RGBA")
LOGO = LOGO.crop(LOGO.getchannel("A").getbbox())
CLEAR = (0, 0, 0, 0)


def artwork(ground, margin, zoom=1.0):
    """The margin is a share of the logo's size, and the logo is off centre."""
    logo = ImageOps.scale(LOGO, zoom)
    gap = round(margin * max(logo.size))
    canvas = Image.new("RGBA", (logo.width + 3 * gap, logo.height + 2 * gap), ground)
    canvas.alpha_composite(logo, (gap, gap))
    return canvas if ground == CLEAR else canvas.convert("RGB"), (gap, gap, gap + logo.width, gap + logo.height)


def read_trimmed(image):
    return trimmed(lambda box: read_picture(image, longest=(256, 800), box=box, margin=0.2), 0.2, 256)


def full_box(picture):
    return np.array(picture.box) / picture.scale + np.tile(picture.origin, 2)


def overlap(a, b):
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return shared / (sum(np.prod(np.subtract(box[2:], box[:2])) for box in (a, b)) - shared)


@pytest.fixture(scope="module")
def index(scenes_index):
    with Index.open(scenes_index) as index:
        yield index


@pytest.mark.parametrize("ground", [CLEAR, "white", "black", "#30a0e0"])
@pytest.mark.parametrize(("margin", "zoom"), [(0.05, 1), (1.5, 1), (0.5, 0.5), (0.3, 3)])
def test_the_canvas_does_not_matter_and_the_box_follows_the_ink(index, scenes, ground, margin, zoom):
    image, ink = artwork(ground, margin, zoom)
    assert overlap(full_box(read_trimmed(image)), ink) > 0.8
    found, truth = {hit.id: hit.box for hit in index.search(image) if hit.match}, scenes.truth["volpek"]
    assert found.keys() == truth.keys()
    assert all(overlap(found[name], truth[name]) > 0.7 for name in truth)


def test_the_transform_starts_from_the_whole_canvas(index):
    image, (x0, y0, x1, y1) = artwork("white", 1.5)
    hit = index.search(image)[0]
    x, y, w = np.array(hit.transform) @ ((x0 + x1) / 2, (y0 + y1) / 2, 1)
    assert (x / w, y / w) == pytest.approx(np.reshape(hit.box, (2, 2)).mean(axis=0), abs=5)


def test_a_user_s_box_is_left_alone_and_the_option_can_be_turned_off(index):
    image, _ = artwork("white", 0.3)
    untrimmed = index.search(image, config={"search": {"trim": False}})
    assert index.search(image, (0, 0, *image.size)) == untrimmed
    assert overlap(untrimmed[0].box, index.search(image)[0].box) < 0.6


@pytest.mark.parametrize("bars", [(0, 0), (300, 0), (0, 200)])
def test_a_photograph_is_left_alone_even_between_bars(bars):
    image = ImageOps.expand(draw_scene(1).image, bars, "black")
    assert full_box(read_trimmed(image)) == pytest.approx((0, 0, *image.size))


def test_a_blank_canvas_is_left_alone():
    assert full_box(read_trimmed(Image.new("RGB", (300, 200), "white"))) == pytest.approx((0, 0, 300, 200))


@pytest.mark.parametrize("ground", [CLEAR, "white"])
def test_a_speck_is_no_ink(ground):
    image, _ = artwork(ground, 0.5)
    clean = full_box(read_trimmed(image))
    image.paste("black", (image.width - 20, 20, image.width - 17, 23))
    assert full_box(read_trimmed(image)) == pytest.approx(clean, abs=2)


@pytest.mark.parametrize("zoom", [1, 2, 4])
def test_a_drawing_gets_one_size_whatever_it_came_with(zoom):
    box = read_trimmed(artwork("white", 0.3, zoom)[0]).box
    assert max(box[2] - box[0], box[3] - box[1]) == pytest.approx(256, abs=1)


def test_fine_detail_keeps_its_pixels():
    grain = np.random.default_rng(0).integers(0, 200, (600, 600, 3), np.uint8)
    box = read_trimmed(ImageOps.expand(Image.fromarray(grain), 100, "white")).box
    assert box[2] - box[0] > 600
