import io
from datetime import datetime

import cv2
import numpy as np
import pytest
from deep_files import chunk, error, png, scaled, scene, tiff
from PIL import Image
from source_files import add_file, saved, showing, words_by_place

from gridsearch_core.input.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error")


def pnm(values, most=65535):
    return b"P6 90 70 %d\n" % most + values.astype(">u2").tobytes()


def text_pnm(values):
    return b"P3 90 70 65535\n# remark\n" + " ".join(map(str, values.ravel())).encode()


def jpeg_2000(values):
    return cv2.imencode(".jp2", values[..., ::-1], [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])[1].tobytes()


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("encode", [np.asarray, png, tiff, pnm, text_pnm, jpeg_2000])
def test_colour_of_any_depth_in_sixteen_bits(encode, bits):
    assert error(encode(scaled(scene(), 2**bits - 1, "u2")), scene()) < 0.5


def test_a_pnm_file_states_its_white():
    assert error(pnm(scaled(scene(), 700, "u2"), 700), scene()) < 0.5


@pytest.mark.parametrize("opaque", [4095, 65535])
@pytest.mark.parametrize(("encode", "colours"), [(png, 1), (png, 3), (tiff, 1), (tiff, 3), (np.asarray, 3)])
def test_alpha_has_its_own_depth_and_hides_its_colours(encode, colours, opaque):
    values = np.dstack([scaled(scene()[..., :colours], 4095, "u2"), np.full((70, 90), opaque, "u2")])
    values[:20] = 50000, *values[0, 0, 1:-1], 0
    picture = read_picture(encode(values))
    assert (picture.mask[:20].any(), picture.mask[20:].all()) == (False, True)
    assert np.abs(picture.pixels[20:].astype(int) - scene()[20:, :, :colours]).max() <= 1


@pytest.mark.parametrize("layout", [{}, {"planar": True, "order": ">"}, {"tile": 32}, {"tile": 16, "planar": True}])
@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize(
    ("white", "dtype", "predictor"),
    [(4095, "u2", 2), (1023, "i2", 1), (2**32 - 1, "u4", None), (1, "f2", 3), (1, "f4", 3), (255, "f8", None)],
)
def test_any_tiff_layout(white, dtype, predictor, colours, layout):
    pixels = scene()[..., :colours]
    assert error(tiff(scaled(pixels, white, dtype), predictor=predictor, **layout), pixels) < 0.5


def test_tiff_colour_models():
    deep, grey = scaled(scene(), 65535, "u2"), scene()[..., 0]
    lab = np.frombuffer(Image.fromarray(scene()).convert("LAB").tobytes(), "u1").reshape(70, 90, 3)
    assert error(tiff((np.dstack([65535 - deep, 0 * deep[..., 0]]), {262: 5})), scene()) < 0.5
    assert error(tiff((lab.astype("u2") << 8, {262: 8})), scene()) < 2
    assert error(tiff((65535 - deep[..., 0], {262: 0})), grey) < 0.5
    assert error(tiff((np.dstack([grey] * 7), {262: 1, 338: [0] * 6})), grey) == 0


def test_premultiplied_alpha():
    straight = np.dstack([scaled(scene(), 65535, "u2"), np.full((70, 90), 32768, "u2")])
    premultiplied = np.dstack([straight[..., :3] // 2, straight[..., 3]])
    assert error(tiff((premultiplied, {338: 1})), read_picture(tiff((straight, {338: 2}))).pixels) < 1


def test_twelve_bits_packed():
    bits = np.unpackbits(scaled(scene(), 4095, ">u2")[..., None].view("u1"), axis=-1)[..., 4:]
    rows = np.packbits(bits.reshape(70, -1), axis=1)
    assert error(tiff((rows, {256: 90, 258: [12] * 3, 262: 2, 277: 3})), scene()) < 0.5


def test_orientation_is_applied():
    stored, exif = np.rot90(scaled(scene(), 4095, "u2")), Image.Exif()
    exif[274] = 6
    assert error(tiff((stored, {274: 6})), scene()) < 0.5
    assert error(png(stored, after=chunk(b"eXIf", exif.tobytes()[6:])), scene()) < 0.5


def test_the_time_of_taking_is_kept():
    stored, exif, time = scaled(scene(), 4095, "u2"), Image.Exif(), "2021:05:01 23:30:00"
    exif[36867] = time
    files = (
        png(stored, after=chunk(b"eXIf", exif.tobytes()[6:])),
        saved([Image.fromarray(stored[..., 0])], "TIFF", exif=exif),
    )
    assert [read_picture(file).taken for file in files] == [datetime(2021, 5, 1, 23, 30)] * 2


@pytest.mark.parametrize("encode", [png, tiff])
def test_an_open_image_is_read_as_its_file_each_time(encode):
    image = Image.open(io.BytesIO(encode(scaled(scene(), 4095, "u2"))))
    assert max(error(image, scene()), error(image, scene())) < 0.5


def test_every_deep_page_is_found(toy_index):
    pages = (scaled(np.asarray(showing(word)), *depth) for word, depth in enumerate([(1, "f4"), (65535, "u2")], 1))
    file, skipped = add_file(index := toy_index(), "a.tif", tiff(*pages))
    assert (words_by_place(index, file), skipped) == ({"#page=1": 1, "#page=2": 2}, {})


def test_a_deep_grey_animation_is_not_white(toy_index):
    frames = [Image.fromarray(scaled(scene()[..., channel], 65535, "u2")) for channel in (0, 2)]
    file, _ = add_file(index := toy_index(), "a.png", saved(frames, "PNG"))
    assert np.abs(index.preview(f"{file}#t=0.000", 90).pixels.astype(int) - scene()[..., :1]).mean() < 4
