"""The default preset on small, filtered and odd collections."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter
from plugins.presets.test_finding import LOGO, pasted
from plugins.presets.test_presets import overlap

from gridsearch_core import Index, InputError
from gridsearch_core.demo import draw_scene


@pytest.mark.parametrize("size", [(48, 48), (640, 480), (12000, 8400)], ids=["tiny", "usual", "100 megapixels"])
def test_an_index_of_one_picture_matches_it(tmp_path, size):
    (picture := LOGO.convert("L").resize(size, Image.Resampling.NEAREST)).save(tmp_path / "only.jpg")
    with Index.create(tmp_path / "index") as index:
        index.add(tmp_path / "only.jpg")
        (hit,) = index.search(picture)  # the file itself would be a match whatever was found
    assert hit.match and not hit.is_query
    assert overlap(hit.box, (0, 0, *size)) > 0.9


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """300 clean pictures of the logo, and one blurred, small one in another shop."""
    folder = tmp_path_factory.mktemp("crowded")
    LOGO.save(folder / "0.png")
    scene, (box,) = pasted(3, (LOGO.filter(ImageFilter.GaussianBlur(2)), 200, 150), width=110)
    with Index.create(folder / "index") as index:
        index.add(folder)
        index.add_image("faint", scene, {"shop": "south"})
        assert index.search(LOGO, where={"shop": "south"})[0].match
        for number in range(1, 300):
            shutil.copy(folder / "0.png", folder / f"{number}.png")
        index.add(folder)
        yield index, box


def test_where_finds_what_hundreds_of_better_hits_hide(crowded):
    index, box = crowded
    assert "faint" not in [hit.id for hit in index.search(LOGO, top=100)]
    hits = index.search(LOGO, where={"shop": "south"})
    assert [(hit.id, hit.match) for hit in hits] == [("faint", True)]
    assert overlap(hits[0].box, box) > 0.7


def test_top_has_no_limit_and_instances_a_stated_one(tmp_path):
    with Index.create(tmp_path) as index:
        index.add_image("logo", LOGO)
        assert index.search(LOGO, top=10**30, instances=100)[0].match
        with pytest.raises(InputError, match="'instances' may be at most 1000,"):
            index.search(LOGO, instances=10**9)


@pytest.mark.parametrize("ink", [0, 255], ids=["black", "white"])
def test_a_logo_on_transparency_is_found_in_dark_and_light_print(tmp_path, ink):
    shape = LOGO.convert("L").point(lambda level: 255 * (level > 128))
    shape.paste(
        0, mask=Image.fromarray(np.pad(np.zeros(np.subtract(shape.size[::-1], 48), bool), 24, constant_values=True))
    )
    query = Image.new("RGBA", shape.size, (ink,) * 3)
    query.putalpha(shape)
    query.save(file := io.BytesIO(), "PNG")
    with Index.create(tmp_path) as index:
        for seed, (paper, printed) in enumerate([("wheat", "navy"), ("darkred", "white")]):
            sign = Image.new("RGB", shape.size, paper)
            sign.paste(printed, mask=shape)
            index.add_image(printed, pasted(seed, (sign, 200, 150))[0])
        index.add_image("without", draw_scene(5).image)
        assert {hit.id for hit in index.search(file.getvalue()) if hit.match} == {"navy", "white"}


def test_boxes_are_in_the_upright_picture_for_every_orientation(data, tmp_path):
    files, box = sorted((data / "formats/exif").glob("Landscape_*.jpg")), (100, 500, 700, 1000)
    with Index.create(tmp_path) as index:
        index.add(files)
        hits = index.search(files[5], box)
    assert [(hit.match, hit.size, overlap(hit.box, box) > 0.9) for hit in hits] == [(True, (1800, 1200), True)] * 8
