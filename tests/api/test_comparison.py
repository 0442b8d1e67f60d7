import tempfile

import numpy as np
import pytest
import toys
from PIL import Image, ImageOps

from gridsearch_core import Hit, Index, PictureError, QueryError, compare
from gridsearch_core.demo import draw_logo, draw_scene

BLANK = np.full((60, 80, 3), 128, np.uint8)
OUTLINE = (0x2B, 0xF5, 0x9A)


@pytest.fixture(scope="module")
def scene():
    return draw_scene(0, ["volpek"])


def carried(transform, points):
    moved = np.column_stack([points, np.ones(len(points))]) @ np.transpose(transform)
    return moved[:, :2] / moved[:, 2:]


def test_a_logo_is_found_in_a_scene(scene):
    found = compare(draw_logo("volpek"), scene.image)
    assert (found.match, found.mirrored) == (True, False)
    assert found.confidence >= 0.5
    assert found.box == pytest.approx(scene.boxes["volpek"], abs=20)


def test_the_transform_and_pairs_are_in_full_size_pixels(scene):
    x0, y0, x1, y1 = box = scene.boxes["volpek"]
    turned = scene.image.resize((1600, 1200)).transpose(Image.Transpose.ROTATE_90)
    truth = [(0, 2, 0), (-2, 0, 1600), (0, 0, 1)]
    found = compare(scene.image, turned, box=box)
    corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
    assert carried(found.transform, corners) == pytest.approx(carried(truth, corners), abs=8)
    assert len(found.pairs) >= 20
    assert np.median(np.abs(carried(truth, found.pairs[:, :2]) - found.pairs[:, 2:])) < 3


def test_a_mirror_image_is_found_on_request():
    # This logo has no symmetry that would let it match unmirrored.
    scene = draw_scene(1, ["orbido"])
    x0, y0, x1, y1 = scene.boxes["orbido"]
    found = compare(draw_logo("orbido"), ImageOps.mirror(scene.image), mirror=True)
    assert (found.match, found.mirrored) == (True, True)
    assert found.box == pytest.approx((800 - x1, y0, 800 - x0, y1), abs=20)


def test_a_guess_is_not_presented_as_found(scene):
    found = compare(draw_logo("orbido"), scene.image).to_json()
    assert found.pop("confidence") < 0.5
    assert found == {"match": False, "box": None, "transform": None, "mirrored": False, "pairs": []}


def test_a_featureless_second_picture_is_no_match():
    found = compare(draw_logo("volpek"), BLANK)
    assert (found.match, found.confidence, found.box, found.pairs.shape) == (False, 0, None, (0, 4))
    assert not (np.asarray(found.picture()) == OUTLINE).all(axis=2).any()


def test_a_plugin_pipeline_that_fits_no_transform():
    config = {"extends": toys.PIPELINE, "search": {"rerankers": ["worst_first"]}}
    found = compare(toys.dotted(0), toys.dotted(0), config=config, plugins=toys.PLUGINS)
    assert (found.match, found.box, found.transform) == (True, (0, 0, 96, 64), None)
    assert found.picture().mode == "RGB"


def test_the_picture_carries_the_outline_into_the_second(monkeypatch):
    hit = Hit("b", 1, (300, 100, 500, 200), True, 1, (800, 600), transform=((10, 0, 200), (0, 10, 0), (0, 0, 1)))
    monkeypatch.setattr(Index, "search", lambda *_, **__: [hit])
    white = np.full((600, 800, 3), 255, np.uint8)
    pixels = np.asarray(compare(BLANK, white, box=(10, 10, 30, 20)).picture())
    top, left = np.argwhere((pixels == 255).all(axis=2)).min(axis=0)
    outline = np.argwhere((pixels[top:, left:] == OUTLINE).all(axis=2))[:, ::-1]
    assert (*outline.min(axis=0), *outline.max(axis=0)) == pytest.approx(hit.box, abs=2)


def test_errors_name_the_picture_and_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(PictureError, match="Cannot read the first picture"):
        compare(b"text", BLANK)
    with pytest.raises(PictureError, match="Cannot read the second picture"):
        compare(BLANK, b"text")
    with pytest.raises(QueryError, match="no features"):
        compare(BLANK, BLANK)
    assert not any(tmp_path.iterdir())
