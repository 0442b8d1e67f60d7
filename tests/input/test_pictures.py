import io
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from gridsearch_core.base.errors import QueryError
from gridsearch_core.input import pictures
from gridsearch_core.input.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error")


def ramp(width=240, height=160):
    """Red is x and green is y, so every pixel says where it came from."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x, y, np.full_like(x, 90)]).astype(np.uint8)


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, format, **options)
    return buffer.getvalue()


def difference(first, second):
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - second).mean()


def exif_with(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


def logo(*colours):
    pixels = np.zeros((40, 40, 4), np.uint8)
    pixels[10:30, 10:30] = (*colours[0], 255)
    pixels[20:30, 10:30] = (*colours[-1], 255)
    return pixels


def test_every_kind_of_source_gives_the_same_picture(tmp_path):
    path = tmp_path / "ramp.png"
    path.write_bytes(encoded(ramp()))
    for source in (path, str(path), path.read_bytes(), ramp(), np.asfortranarray(ramp()), Image.fromarray(ramp())):
        picture = read_picture(source)
        assert np.array_equal(picture.pixels, ramp())
        assert picture.pixels.dtype == np.uint8 and picture.pixels.flags.c_contiguous
        assert (picture.mask, picture.size, picture.scale) == (None, (240, 160), 1)
        assert (picture.origin, picture.box) == ((0, 0), (0, 0, 240, 160))


@pytest.mark.parametrize(
    ("longest", "width"), [(60, 60), (480, 480), ((30, 120), 120), ((300, 900), 300), ((30, 900), 240)]
)
def test_longest_side_is_resized_or_clamped(longest, width):
    picture = read_picture(ramp(), longest=longest)
    assert picture.pixels.shape == (width * 2 // 3, width, 3)
    assert (picture.scale, picture.size) == (width / 240, (240, 160))


def test_a_sliver_keeps_one_row():
    assert read_picture(np.zeros((1, 5000), np.uint8), longest=100).pixels.shape == (1, 100, 3)


def test_margin_adds_real_pixels_as_far_as_the_picture_goes():
    picture = read_picture(ramp(), box=(10, 50, 90, 90), margin=0.25)
    assert np.array_equal(picture.pixels, ramp()[30:110, 0:110])
    assert (picture.origin, picture.box) == ((0, 30), (10, 20, 90, 60))


@given(st.floats(0, 100), st.floats(0, 60), st.floats(60, 140), st.floats(60, 100), st.integers(16, 300))
def test_working_coordinates_map_back_to_the_full_picture(x, y, width, height, longest):
    box = (x, y, x + width, y + height)
    picture = read_picture(ramp(), box=box, longest=longest, margin=0.1)
    assert np.tile(picture.origin, 2) + np.array(picture.box) / picture.scale == pytest.approx(box)
    row, column = picture.pixels.shape[0] // 2, picture.pixels.shape[1] // 2
    centre = picture.origin + (np.array([column, row]) + 0.5) / picture.scale
    assert picture.pixels[row, column, :2] + 0.5 == pytest.approx(centre, abs=1 + 0.5 / picture.scale)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_boxes_are_in_the_upright_picture(format, orientation):
    stored = Image.fromarray(ramp(203, 141))
    stored.info["exif"] = exif_with(orientation).tobytes()
    upright = ImageOps.exif_transpose(stored)
    expected = upright.crop((10, 30, 130, 90)).resize((30, 15))
    for source in (encoded(stored, format, exif=exif_with(orientation)), stored):
        picture = read_picture(source, box=(10, 30, 130, 90), longest=30)
        assert picture.size == upright.size
        assert difference(picture.pixels, expected) < 1.5


def test_bands_leave_no_seam(monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (301, 203, 3), np.uint8)
    whole = read_picture(noise, longest=40).pixels
    monkeypatch.setattr(pictures, "_BAND_PIXELS", 2000)
    assert np.array_equal(read_picture(noise, longest=40).pixels, whole)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((1, 2, 3), "four finite"),
        ((0, 0, float("nan"), 9), "four finite"),
        ("1234", "four finite"),
        (7, "four finite"),
        ((50, 0, 10, 9), "reversed"),
        ((5, 5, 5, 50), "empty"),
        ((0.1, 0.1, 0.9, 0.9), "empty"),
        ((0, 0, 243, 100), "outside"),
        ((-9, 0, 20, 100), "outside"),
    ],
)
def test_bad_box_gives_the_cause_and_the_size(box, cause):
    with pytest.raises(QueryError, match=f"{cause}.*240 x 160"):
        read_picture(ramp(), box=box)


def test_small_overshoot_is_clipped():
    assert read_picture(ramp(), box=(-1, -2, 242, 161)).box == (0, 0, 240, 160)


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey[..., None],
        lambda grey: grey / 255,
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: np.dstack([grey.astype(np.uint16) * 16] * 3 + [np.full(grey.shape, 65535, np.uint16)]),
        lambda grey: encoded(grey.astype(np.uint16) * 257),
        lambda grey: encoded(grey.astype(np.uint16) * 16),
        lambda grey: encoded((grey.astype(np.uint16) * 16).astype(">u2"), "TIFF"),
        lambda grey: encoded(grey.astype(np.float32) / 255, "TIFF"),
        lambda grey: encoded(Image.fromarray(grey).convert("CMYK"), "JPEG", quality=95),
        lambda grey: encoded(Image.fromarray(grey).convert("P")),
        lambda grey: encoded(Image.fromarray(grey).convert("LA")),
    ],
)
def test_depths_and_modes_keep_their_tones(convert):
    picture = read_picture(convert(ramp()[..., 0]))
    assert difference(picture.pixels, ramp()[..., [0, 0, 0]]) < 1
    assert picture.mask is None


def test_true_is_white():
    assert read_picture(np.array([[True, False]])).pixels.tolist() == [[[255] * 3, [0] * 3]]


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "PNG"])
def test_first_frame_is_read(format):
    red, blue = (Image.new("RGB", (16, 16), colour) for colour in ("red", "blue"))
    assert difference(read_picture(encoded(red, format, save_all=True, append_images=[blue])).pixels, red) < 2


@pytest.mark.parametrize(
    ("colours", "background"), [([(0, 0, 0)], 255), ([(255, 255, 255)], 0), ([(0, 0, 0), (255, 255, 255)], 128)]
)
@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_logo_stays_visible_and_its_transparency_is_the_mask(format, colours, background):
    picture = read_picture(encoded(logo(*colours), format))
    assert np.array_equal(picture.mask, logo(*colours)[..., 3] > 0)
    assert np.array_equal(picture.pixels[picture.mask], logo(*colours)[picture.mask, :3])
    assert (picture.pixels[~picture.mask] == background).all()


def test_hidden_colours_do_not_bleed_into_edges():
    pixels = logo((0, 0, 0))
    pixels[pixels[..., 3] == 0] = (255, 0, 0, 0)
    resized = read_picture(pixels, longest=13).pixels
    assert np.array_equal(resized[..., 0], resized[..., 1])


def test_wholly_transparent_picture_has_an_empty_mask():
    assert not read_picture(np.zeros((8, 8, 4), np.uint8)).mask.any()


def test_callers_objects_are_left_alone():
    image = Image.open(io.BytesIO(encoded(ramp(), "JPEG", exif=exif_with(6))))
    assert read_picture(image, longest=30).size == (160, 240)
    assert (image.size, image.getexif()[274], np.asarray(image).shape) == ((240, 160), 6, (160, 240, 3))
    array = ramp()
    assert not np.shares_memory(read_picture(array).pixels, array)


def test_damaged_exif_does_not_lose_the_picture():
    for format in ("JPEG", "PNG", "WEBP"):
        assert read_picture(encoded(ramp(), format, exif=b"Exif\0\0nonsense")).size == (240, 160)


def test_hundred_megapixels_are_read_without_a_warning():
    picture = read_picture(encoded(Image.new("L", (12000, 8400), 77), "JPEG"), longest=800)
    assert (picture.size, picture.pixels.shape, picture.pixels[9, 9, 0]) == ((12000, 8400), (560, 800, 3), 77)


def test_threads_leave_the_warning_filters_as_they_were(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 30_000)
    before, content = list(warnings.filters), encoded(ramp())
    with ThreadPoolExecutor(4) as pool:
        assert {picture.size for picture in pool.map(read_picture, [content] * 40)} == {(240, 160)}
    assert warnings.filters == before
