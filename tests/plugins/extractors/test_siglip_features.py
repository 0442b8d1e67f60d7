"""The extractor `siglip`, with a tiny random model."""

import tracemalloc

import numpy as np
import pytest
from gridsearch_plugins.extractors.siglip import Siglip

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(width, height):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.fixture(params=["regions", "patches"])
def extractor(request, tiny_siglip):
    return Siglip(model=str(tiny_siglip), gives=request.param)


@pytest.mark.parametrize("size", [(1, 1), (800, 3), (1, 900), (800, 600), (2500, 40)], ids=str)
def test_a_stored_picture_of_any_shape_has_features_inside_it(extractor, size):
    found = extractor.extract(noise(*size), None, False)
    assert len(found) and ((found.points.xy > 0) & (found.points.xy < size)).all()
    is_blank = size == (1, 1) and extractor.gives == "patches"  # one pixel has no edge
    assert (abs(found.vectors).max(axis=1) == (0 if is_blank else 127)).all()


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((800, 1), None),
        ((1, 800), None),
        ((2, 2), None),
        ((300, 200), (150, 100, 151, 101)),
        ((300, 200), (0, 199, 300, 200)),
        ((300, 200), (297, 0, 300, 3)),
        ((800, 800), (799, 799, 800, 800)),
    ],
    ids=str,
)
def test_an_odd_query_has_features_inside_its_outline(extractor, size, box):
    x0, y0, x1, y1 = box or (0, 0, *size)
    mask = np.zeros(size[::-1], bool)
    mask[y0:y1, x0:x1] = True
    xy = extractor.extract(noise(*size), mask if box else None, True).points.xy
    assert len(xy) and ((xy > (x0, y0)) & (xy < (x1, y1))).all()


@pytest.mark.parametrize("size", [(1, 1), (200, 100)], ids=str)
def test_a_flat_query_has_none(extractor, size):
    found = extractor.extract(np.full((*size, 3), (0, 128, 128), np.uint8), None, True)
    assert found.vectors.shape == (0, 64)


def test_a_picture_is_not_mistaken_for_the_one_before(extractor):
    pixels = noise(60, 40)
    first = extractor.extract(pixels, None, False).vectors
    pixels[:20] = 0
    assert not np.array_equal(extractor.extract(pixels, None, False).vectors, first)


def test_a_query_that_is_transparent_in_its_middle_has_features(extractor):
    xy = extractor.extract(noise(200, 200), abs(np.hypot(*np.indices((200, 200)) - 100) - 80) < 10, True).points.xy
    assert len(xy) and (abs(xy - 100.5) < 90).all()


def test_a_speck_does_not_enlarge_its_whole_picture(extractor):
    pixels, mask = noise(800, 800), np.zeros((800, 800), bool)
    mask[400, 400] = True
    extractor.extract(pixels, None, True)
    tracemalloc.start()
    extractor.extract(pixels, mask, True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * pixels.nbytes
