import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from gridsearch_core import compare
from gridsearch_core.demo import draw_logo, draw_scene

SIZE = (480, 360)
SPOT = (300, 200, 312, 212)
TILT = (1, 0.03, 0, 0, 1.02, 0, 1e-4, 6e-5)
COPIES = {
    "smaller": lambda image: image.resize((320, 240), Image.Resampling.LANCZOS),
    "turned and brighter": lambda image: image.rotate(3, Image.Resampling.BICUBIC).point(lambda v: 18 * v**0.5),
    "tilted": lambda image: image.transform(SIZE, Image.Transform.PERSPECTIVE, TILT, Image.Resampling.BICUBIC),
    "mirrored and grey": lambda image: ImageOps.mirror(image).convert("L"),
}


@pytest.fixture(scope="module")
def original():
    return draw_scene(1, ["orbido"]).image.resize(SIZE)


def compressed(image):
    image.save(file := io.BytesIO(), "JPEG", quality=60)
    return file.getvalue()


def carried(transform, points):
    moved = np.column_stack([points, np.ones(len(points))]) @ np.transpose(transform)
    return moved[:, :2] / moved[:, 2:]


@pytest.mark.parametrize("kind", COPIES)
def test_a_retouch_is_the_only_change_in_a_copy(original, kind):
    retouched = original.copy()
    retouched.paste(original.crop(SPOT).point(lambda value: max(value - 70, 0)), SPOT)
    overlay = compare(original, compressed(COPIES[kind](retouched)), mirror=True).overlay()
    ((x0, y0, x1, y1),), ((x, y),) = overlay.changes, carried(overlay.transform, [(306, 206)])
    assert x0 < x < x1 < x0 + 30 and y0 < y < y1 < y0 + 30
    red, green, _ = overlay.differences.getpixel((int(x - overlay.box[0]), int(y - overlay.box[1])))
    assert red > green + 100
    assert overlay.base.size == overlay.warped.size == overlay.differences.size


def test_perspective_is_found_to_a_share_of_a_pixel(original):
    overlay = compare(original, compressed(COPIES["tilted"](original))).overlay()
    corners, truth = [(0, 0), (480, 0), SIZE, (0, 360)], np.linalg.inv(np.reshape([*TILT, 1], (3, 3)))
    assert carried(overlay.transform, corners) == pytest.approx(carried(truth, corners), abs=0.4)
    assert overlay.changes == []


def test_an_object_is_shown_close_up_and_its_ground_left_out():
    scene = draw_scene(0, ["volpek"])
    overlay = compare(draw_logo("volpek"), scene.image).overlay()
    assert overlay.box == pytest.approx(scene.boxes["volpek"], abs=60)
    assert overlay.warped.getpixel((0, 0))[3] == 0 < overlay.warped.getchannel("A").getextrema()[1]


def test_no_match_has_no_overlay(original):
    assert compare(original, Image.new("RGB", SIZE)).overlay() is None
