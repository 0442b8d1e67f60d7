import cv2
import numpy as np
import pytest
from gridsearch_plugins.lib.vision import hessian_peaks as module
from gridsearch_plugins.lib.vision.hessian_peaks import hessian_peaks
from gridsearch_plugins.lib.vision.object_area import ObjectArea
from gridsearch_plugins.lib.vision.patch_histograms import histograms, orientations
from gridsearch_plugins.lib.vision.scale_space import Pyramid


def smooth_noise(seed, shape=(90, 110)):
    noise = np.random.default_rng(seed).normal(128, 200, shape).astype(np.float32)
    return cv2.GaussianBlur(noise, (0, 0), 2.5).clip(0, 255)


def point_in(image, x, y):
    """As the kernels take it, with a scale of 1. The image is not the first in its pixels."""
    pixels = np.append(np.full(7, np.nan), image).astype(np.float32)
    return pixels, np.array([[7, *image.shape]]), np.array([[x, y, 1]], np.float32)


def plain_gradients(image, x, y, step, angle, side):
    """Length and direction on a turned square of samples, with the edge of the picture repeated."""
    u, v = np.meshgrid(*[(np.arange(side + 2) - (side + 1) / 2) * step] * 2)
    across = (x + u * np.cos(angle) - v * np.sin(angle)).clip(0, image.shape[1] - 1.001)
    down = (y + u * np.sin(angle) + v * np.cos(angle)).clip(0, image.shape[0] - 1.001)
    left, top = across.astype(int), down.astype(int)
    patch = sum(
        image[top + j, left + i] * (1 - abs(across - left - i)) * (1 - abs(down - top - j))
        for i in (0, 1)
        for j in (0, 1)
    )
    dx, dy = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    return np.hypot(dx, dy), np.arctan2(dy, dx)


@pytest.mark.parametrize("seed", range(8))
def test_a_histogram_is_sifts_trilinear_vote(seed):
    image = smooth_noise(seed)
    x, y, cell, angle = np.random.default_rng(seed).uniform((0, 0, 3, -4), (110, 90, 12, 4)).astype(np.float32)
    length, direction = plain_gradients(image, x, y, 5 * cell / 32, angle, 32)
    expected = np.zeros((4, 4, 8))
    for row, column in np.ndindex(32, 32):
        down, across = (np.array([row, column]) + 0.5) * 5 / 32 - 2.5  # in cells, from the centre
        away = (-direction[row, column] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
        shares = [
            np.maximum(1 - abs(part), 0) for part in (down - np.arange(4) + 1.5, across - np.arange(4) + 1.5, away)
        ]
        expected += np.einsum("i,j,k", *shares) * length[row, column] * np.exp(-(down**2 + across**2) / 8)
    found = histograms(*point_in(image, x, y), float(cell), np.array([angle]))
    np.testing.assert_allclose(found[0], expected.ravel(), atol=0.01 * expected.max())


@pytest.mark.parametrize("degrees", [0, 37, 95, 180, 269, 355])
def test_the_orientation_is_the_gradients(degrees):
    y, x = np.indices((60, 60))
    along = (x - 30) * np.cos(np.radians(degrees)) + (y - 30) * np.sin(np.radians(degrees))

    def of(image):
        return np.degrees(orientations(*point_in(image, 30, 30), 12.0, 0.5)[0])

    first, second = of(along)
    assert abs((first - degrees + 180) % 360 - 180) < 1.5
    assert np.isnan(second)
    # A valley whose far side is less steep has a second direction.
    assert abs((of(np.maximum(along, -0.8 * along)) - [degrees, degrees + 180] + 180) % 360 - 180).max() < 3


@pytest.mark.parametrize("sigma", [1.8, 3.0, 7.0, 15.0])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_blob_is_found_at_its_place_and_size(sigma, sign):
    y, x = np.indices((160, 200))
    image = 128 + sign * 100 * np.exp(-((x - 101.3) ** 2 + (y - 77.6) ** 2) / (2 * sigma**2))
    peaks = hessian_peaks(Pyramid.of(image), 1.5)
    x, y, scale, _, laplacian = peaks[peaks[:, 3].argmax()]
    assert np.hypot(x - 101.3, y - 77.6) < 0.08 * sigma
    assert scale == pytest.approx(sigma, rel=0.1)
    assert np.sign(laplacian) == -sign


@pytest.mark.parametrize("seed", range(3))
def test_peaks_are_the_local_maxima_of_the_response(seed):
    pyramid = Pyramid.of(smooth_noise(seed))
    image = pyramid.octaves[0].astype(float)
    xx, yy = np.diff(image, 2, axis=2)[:, 1:-1], np.diff(image, 2, axis=1)[:, :, 1:-1]
    xy = (image[:, :-2, :-2] - image[:, :-2, 2:] - image[:, 2:, :-2] + image[:, 2:, 2:]) / 4
    response = (xx * yy - xy**2 + 0.3 * (xx + yy) ** 2) * 2 ** (4 * np.arange(6) / 3)[:, None, None]
    around = np.lib.stride_tricks.sliding_window_view(response, (3, 3, 3)).max(axis=(3, 4, 5))
    expected = np.sqrt(around[(around == response[1:-1, 1:-1, 1:-1]) & (around > 4)])
    found = hessian_peaks(Pyramid(pyramid.pixels, pyramid.layout[:1], pyramid.octaves[:1]), 2.0)[:, 3]
    # A few maxima are ridges, on which no place can be fitted.
    assert 0.9 * len(expected) <= len(found) <= len(expected) > 20
    assert abs(found[:, None] - expected).min(axis=1).max() < 1e-2


@pytest.mark.parametrize("shape", [(12, 12), (13, 47), (64, 32), (49, 25), (11, 90)])
def test_each_level_is_a_gaussian_blur_of_the_last(shape):
    given = np.random.default_rng(0).integers(0, 256, shape).astype(np.float32)
    blur, first, octaves = 0.5, 0, Pyramid.of(given).octaves
    for levels in octaves:
        for level in range(first, 6):
            if more := np.sqrt(max(0, (2 ** (level / 3)) ** 2 - blur**2)):
                taps = 2 * int(np.ceil(3 * more)) + 1
                given = cv2.GaussianBlur(given, (taps, taps), more, borderType=cv2.BORDER_REPLICATE)
            np.testing.assert_allclose(levels[level], given, atol=1e-3)
            blur = 2 ** (level / 3)
        given, blur, first = levels[4, ::2, ::2], 2 ** (1 / 3), 1
    assert min(given.shape) < 12


@pytest.mark.parametrize("seed", range(6))
def test_the_peaks_of_an_object_are_all_that_touch_it(seed, monkeypatch):
    pyramid, mask = Pyramid.of(smooth_noise(seed, (150, 170))), np.zeros((150, 170), np.uint8)
    x, y, radius = np.random.default_rng(seed).integers((0, 0, 25), (170, 150, 60)).tolist()
    cv2.circle(mask, (x, y), radius, 1, 5)
    every = hessian_peaks(pyramid, 1.5)
    places = zip(*(every[:, :2] + 0.5).astype(int).T, (1.4 * every[:, 2]).astype(int), strict=True)
    touch = [mask[max(0, y - r) : y + r + 1, max(0, x - r) : x + r + 1].any() for x, y, r in places]
    assert 0 < sum(touch) < len(every)
    monkeypatch.setattr(module, "_PIXELS_A_PEAK", 10**9)  # the first room for them is too small
    np.testing.assert_array_equal(hessian_peaks(pyramid, 1.5, ObjectArea(mask)), every[touch])
