import numpy as np
import pytest
from deep_files import chunk, error, png, scaled, scene, tiff

from gridsearch_core.input.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error")

GREY = scene()[..., 0]


def levels(values):
    return read_picture(tiff(values)).pixels[..., 0].astype(int)


@pytest.mark.parametrize("side", [1, 5, 50])
@pytest.mark.parametrize(
    ("white", "dtype", "odd"),
    [
        *[(white, "u2", 65535) for white in (1023, 4095, 16383)],
        *[(1, "f4", odd) for odd in (1e4, np.inf, -np.inf, np.nan, -9999, -3.4e38)],
        (3000, "f8", 1e300),
        (4095, "i2", -32768),
    ],
)
def test_hot_pixels_and_missing_data_change_nothing_else(white, dtype, odd, side):
    values, expected = scaled(GREY, white, dtype), GREY.copy()
    values[5 : 5 + side, 5 : 5 + side], expected[5 : 5 + side, 5 : 5 + side] = odd, 255 * (odd > 0)
    assert error(tiff(values), expected) < 1


def test_scattered_hot_pixels_in_colour():
    values, hot = scaled(scene(), 4095, "u2"), np.s_[::9, ::11, 1]
    values[hot] = np.random.default_rng(0).integers(5000, 65535, values[hot].shape)
    assert error(values, scene()) < 1


@pytest.mark.parametrize(("white", "dtype", "peak"), [(4095, "u2", 60000), (1, "f4", 500), (900, "f4", 1e6)])
def test_a_highlight_leaves_the_rest_its_contrast(white, dtype, peak):
    values = scaled(np.tile(GREY, (2, 2)), white, dtype)
    values[:12, :12] = np.linspace(peak / 3, peak, 12)
    assert levels(values)[20:].std() > 0.8 * GREY.std()


@pytest.mark.parametrize(("white", "dtype", "radius"), [(1023, "u2", 3), (4095, "u2", 3), (1, "f4", 9), (300, "f4", 9)])
def test_a_highlight_that_fades_out(white, dtype, radius):
    values, (y, x) = scaled(np.tile(GREY, (3, 3)), white, "f8"), np.ogrid[:210, :270]
    values += 60000 * np.exp(-((x - 30) ** 2 + (y - 30) ** 2) / radius**2 / 2)
    assert levels(values.astype(dtype))[70:].std() > 0.6 * GREY.std()


def test_two_markers_of_missing_data():
    values = (290 + GREY / 10).astype("f4")
    values[:5], values[5:10] = 0, -9999
    assert np.abs(levels(values)[10:] - GREY[10:]).max() <= 2


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize("ground", [0.02, 0.95])
@pytest.mark.parametrize(("white", "dtype"), [(4095, "u2"), (65535, "u2"), (1, "f4")])
def test_a_small_logo_on_a_flat_ground_keeps_its_tones(white, dtype, ground, noise):
    shares = np.random.default_rng(0).normal(ground, noise, (400, 400))
    shares[100:112, 100:106], shares[100:112, 106:112] = 0.4, 0.7
    assert np.abs(levels((shares * white).astype(dtype)) - 255 * shares).max() < 1


def test_a_little_ink_on_shaded_paper_stays_as_it_is():
    shares = np.tile(np.linspace(0.9, 0.93, 300), (300, 1))
    shares[100:112, 100:112] = 0.1
    assert np.abs(levels((shares * 65535).astype("u2")) - 255 * shares).max() < 1


@pytest.mark.parametrize(
    ("base", "span", "dtype"), [(29000, 500, "u2"), (290, 10, "f4"), (0, 1e-6, "f4"), (-5, 10, "f4")]
)
def test_measurements_are_spread_over_all_levels(base, span, dtype):
    assert error(tiff((base + GREY / 255 * span).astype(dtype)), GREY) < 1


def test_dark_pictures_stay_dark():
    assert error(scaled(scene(), 0.3 * 65535, "u2"), 0.3 * scene()) < 0.5
    assert error(scaled(GREY, 0.3 * 65535, "u2"), 0.3 * GREY) < 0.5
    assert error((scene() // 20).astype("u2") * 257, scene() // 20) == 0
    assert error(png(scaled(scene(), 0.2 * 65535, "u2"), chunk(b"sRGB", b"\0")), 0.2 * scene()) < 0.5
    night = scaled(scene(), 3000, "u2")
    night[:6, :8] = np.linspace(20000, 65535, 8)[:, None]
    assert error(night, night / 257) < 0.5


@pytest.mark.parametrize(("value", "level"), [(np.nan, 0), (np.inf, 255), (0, 0), (0.2, 51), (-7, 0)])
@pytest.mark.parametrize("side", [1, 20])
def test_a_picture_of_one_value(value, level, side):
    assert (levels(np.full((side, side), value, "f4")) == level).all()
