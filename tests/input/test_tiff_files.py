import numpy as np
import pytest
from deep_files import error, scaled, scene, tiff
from PIL import Image
from source_files import add_file, zipped

from gridsearch_core.base.errors import PictureError
from gridsearch_core.input.pictures import pixel_count, read_picture

pytestmark = pytest.mark.filterwarnings("error")

THUMBNAIL = scene()[::8, ::8], {254: 1}
MOSAIC = scaled(scene()[..., 0], 4095, "u2")
RAW_FILES = {
    "dng": tiff((scene(), {50706: 1})),
    "nef": tiff(THUMBNAIL, (MOSAIC, {262: 32803}), hung=True),
    "arw": tiff(scene(), (MOSAIC, {259: 32767}), hung=True),
    "pef": tiff((MOSAIC, {259: 65535}), THUMBNAIL, order=">"),
    "cr2": b"II*\0\x10\0\0\0CR\x02\0" + bytes(99),
    "cr3": b"\0\0\0\x18ftypcrx " + bytes(99),
    "orf": b"IIRO\x08\0\0\0" + bytes(99),
    "rw2": b"IIU\0\x18\0\0\0" + bytes(99),
    "raf": b"FUJIFILMCCD-RAW " + bytes(99),
}


@pytest.mark.parametrize("kind", RAW_FILES)
def test_a_raw_file_is_skipped_as_that_wherever_it_is(toy_index, kind):
    index, content = toy_index(), RAW_FILES[kind]
    assert "raw file" in add_file(index, "renamed.tif", content)[1][""]
    assert "raw file" in add_file(index, "a.zip", zipped({f"a.{kind}": content}))[1][f"#member=a.{kind}"]
    (index.path.parent / "card").mkdir()
    (index.path.parent / "card" / f"A.{kind.upper()}").write_bytes(content)
    assert ["raw file" in skipped.reason for skipped in index.add(index.path.parent / "card").skipped] == [True]
    assert len(index) == 0
    with pytest.raises(PictureError, match="raw file"):
        read_picture(content)


@pytest.mark.parametrize("hung", [False, True])
@pytest.mark.parametrize("values", [scene(), scaled(scene(), 1, "f4")])
def test_a_thumbnail_is_passed_over(values, hung):
    content = tiff(THUMBNAIL, values, hung=hung)
    assert (pixel_count(content), error(content, scene())) == (70 * 90, 0)


def test_the_levels_below_a_picture_do_not_replace_it():
    assert error(tiff(scene(), THUMBNAIL, hung=True), scene()) == 0


def test_a_thumbnail_alone_is_the_picture():
    assert error(tiff(THUMBNAIL), THUMBNAIL[0]) == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tiff((scene(), {259: 34712})), "compression, JPEG 2000, is not supported"),
        (tiff((MOSAIC, {339: 6})), "kind of TIFF pixel is not supported"),
        (b"MM\0+\0\x08" + bytes(99), "big-endian BigTIFF"),
        (b"\xff\xd8\xff\xc1\0\x0b\x0c\0\x08\0\x08\x01\x01\x11\0", "variant of its format.*12-bit"),
        (tiff((np.zeros((9, 9, 3), "f4"), {256: 90000, 257: 90000})), "175 megapixels"),
        (tiff((MOSAIC, {322: 2**20, 323: 2**20}), tile=16), "too large"),
        (tiff((MOSAIC, {273: [10**6] * 5})), "cut off"),
    ],
    ids=range(7),
)
def test_refusal_gives_the_cause(content, cause):
    with pytest.raises(PictureError, match=cause):
        read_picture(content)


def test_a_lowered_limit_counts_pixels(monkeypatch):
    content = tiff(scaled(scene(), 1, "f4"), predictor=1)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 70 * 90)
    assert error(content, scene()) == 0
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(PictureError, match="too large"):
        read_picture(content)
