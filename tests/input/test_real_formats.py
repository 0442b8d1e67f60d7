"""Files written by other programs."""

import numpy as np
import pytest

from gridsearch_core.input.files import find_files
from gridsearch_core.input.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error")


def test_every_sample_is_read_in_silence(data, tmp_path, capfd):
    folders = [data / "formats" / name for name in ("derived", "pillow", "pngsuite")]
    files = find_files(folders, exclude=tmp_path).files
    assert len(files) > 190
    assert {max(read_picture(path, longest=64).pixels.shape) for path in files} == {64}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        *[(f"exif/Landscape_{n}.jpg", "exif/Landscape_1.jpg") for n in range(2, 9)],
        *[(f"exif/Portrait_{n}.jpg", "exif/Portrait_1.jpg") for n in range(2, 9)],
        *[(f"pillow/hopper.{suffix}", "pillow/hopper.png") for suffix in ("avif", "bmp", "gif", "jpg", "tif", "webp")],
        ("derived/cmyk.jpg", "exif/Landscape_1.jpg"),
        ("derived/progressive.jpg", "exif/Landscape_1.jpg"),
        ("pillow/hopper_orientation_6.webp", "pillow/hopper.png"),
        ("pillow/g4_orientation_6.tif", "pillow/g4_orientation_1.tif"),
        ("pillow/rot1mir0.avif", "pillow/rot0mir0.avif"),
        ("pillow/16bit.MM.cropped.tif", "pillow/16bit.cropped.tif"),
    ],
)
def test_same_picture_in_another_form(data, name, reference):
    picture, expected = (read_picture(data / "formats" / path, longest=64).pixels for path in (name, reference))
    assert picture.shape == expected.shape
    assert np.abs(picture.astype(int) - expected).mean() < 4


@pytest.mark.parametrize("name", ["tbbn2c16", "tbrn2c08", "tbwn0g16", "tbyn3p08"])
def test_transparent_colour_is_the_mask(data, name):
    mask = read_picture(data / "formats" / "pngsuite" / f"{name}.png").mask
    assert (mask[0, 0], mask[16, 16]) == (False, True)


def test_heic_with_its_plugin(data):
    pytest.importorskip("pillow_heif")
    assert read_picture(data / "formats/heic/arrow.heic", longest=64).size == (3024, 4032)
    assert read_picture(data / "formats/heic/RGBA_8__128x128.heif").mask.shape == (128, 128)
