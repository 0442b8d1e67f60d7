"""What is read from a model's stored codes. The model is tiny and random."""

import numpy as np
import pytest
from gridsearch_plugins.lib.clustering.whitened_codes import (
    code_sums,
    decoded,
    similarities_to,
    unit,
    word_similarities,
)
from gridsearch_plugins.lib.matching.patch_places import Grids
from gridsearch_plugins.lib.matching.region_search import nearest_pictures
from PIL import Image

from gridsearch_core import Index
from gridsearch_core.demo import draw_logo

PLACE = (20, 30, 120, 130)


@pytest.fixture(scope="module")
def fields(tiny_learned, tmp_path_factory):
    """A logo on a flat wall, and then many small pictures in two segments."""
    config = tiny_learned(size=300)
    config["index"]["features"]["regions"]["quantizer"] = {"features_per_word": 1}
    index, wall = (
        Index.create(tmp_path_factory.mktemp("codes") / "index", config),
        Image.new("RGB", (300, 200), "white"),
    )
    wall.paste(draw_logo("volpek").resize((100, 100)), PLACE[:2])
    index.add_image("wall", wall)
    noise = np.random.default_rng(0).integers(0, 256, (44, 2, 2, 3), np.uint8)
    for numbers in (range(40), range(40, 44)):
        index.add_images((str(number), noise[number]) for number in numbers)
    collection = index._latest().collection()
    return collection.fields, next(picture for picture in collection if collection.id(picture) == "wall")


@pytest.mark.parametrize("length", [32, 64, 192])
def test_code_sums_are_the_sums_of_the_decoded_codes(length):
    random = np.random.default_rng(length)
    codes, rows = random.integers(0, 256, (50, length), np.uint8), random.integers(-1, 50, (9, 36))
    rows[3] = -1
    wanted = (decoded(codes)[rows] * (rows >= 0)[..., None]).sum(axis=1)
    np.testing.assert_allclose(code_sums(codes, rows), wanted, atol=1e-5)
    assert code_sums(codes, rows[:0]).shape == (0, 4 * length)


def test_similarities_are_those_of_the_decoded_codes():
    random = np.random.default_rng(0)
    codes, white = random.integers(0, 256, (130, 64), np.uint8), unit(random.standard_normal(256))
    np.testing.assert_allclose(similarities_to(white, codes), decoded(codes) @ white, atol=0.005)


def test_blank_patches_never_hold_a_place(fields):
    (by_name, wall), flat = fields, np.array([[170.0, 20, 290, 190]])
    grids, like_a_blank = Grids(by_name["grid"], np.array([wall])), unit(decoded(np.zeros(64, np.uint8)))
    assert not grids.means(np.array([wall]), flat).any()
    for white in (like_a_blank, *unit(np.random.default_rng(0).standard_normal((5, 256)))):
        _, boxes = grids.places(white, 1.0, np.array([4]))
        assert len(boxes) and (boxes[:, 0] < PLACE[2] + 10).all() and (boxes[:, 1] < PLACE[3] + 10).all()


@pytest.mark.parametrize("most", [1, 5, 28, 100])
def test_the_nearest_pictures_are_those_of_a_plain_scan_of_the_words(fields, most):
    words = fields[0]["region_words"]
    pictures = np.arange(len(words.alive))
    allowed, white = pictures % 3 > 0, unit(np.random.default_rng(most).standard_normal(768))
    assert (words.row_counts == 1).all()
    nearness = word_similarities(white, words.model)[words.terms(pictures, np.zeros_like(pictures))]
    found = nearest_pictures(words, white, allowed, most)
    assert allowed[found].all() and len(set(found.tolist())) == len(found)
    assert sorted(nearness[found]) == sorted(nearness[allowed])[-most:]
