import numpy as np
import pytest
import toys

from gridsearch_core import Index, InputError, QueryError, Stored
from gridsearch_core.demo import draw_logo


@pytest.fixture
def shops(toy_index):
    index = toy_index()
    for number, name in enumerate(["c", "Café", "b", "a", "gone"]):
        index.add_image(name, toys.dotted(number), {"Shop": "north" if number else "south", "floor": 1.0})
    index.remove("gone")
    return index


def names(listing):
    return [picture.id for picture in listing.pictures], listing.total


def test_pictures_are_listed_in_pages(shops):
    assert names(shops.pictures(1, 2)) == (["a", "b"], 4)
    assert names(shops.pictures(9)) == ([], 4)
    assert names(shops.pictures(containing="CAFE\u0301")) == (["Café"], 1)
    assert names(shops.pictures(containing="c", where={"shop": "south"})) == (["c"], 1)
    assert shops.picture("c").size == (toys.SIZE, 64)
    with pytest.raises(InputError, match="'start'"):
        shops.pictures(-1)


def test_metadata_values_are_those_that_a_filter_takes(shops):
    assert list(shops.metadata_values("shop").items()) == [("north", 3), ("south", 1)]
    assert shops.metadata_values("floor") == {"1": 4}
    assert shops.metadata_values("absent") == {}


def test_a_score_map_has_each_vote_in_its_cell(toy_index):
    index = toy_index({"a": toys.with_words(1, 2, 3), "b": toys.with_words(9, 9, 9, 9, 9, 9, 1)})
    assert index.search(toys.with_words(1, 2))[0].score_map is None
    first, second = index.search(toys.with_words(1, 2), score_maps=True)
    assert (first.score_map.cell, first.score_map.values.shape) == (8, (8, 12))
    assert np.argwhere(first.score_map.values).tolist() == [[1, 1]] and first.score_map.values[1, 1] == 2
    assert np.argwhere(second.score_map.values).tolist() == [[1, 2]]


def test_only_presets_that_fit_are_offered(tmp_path):
    assert Index.create(tmp_path / "index").presets() == ["default", "fast", "views"]


def test_a_stored_picture_is_an_example_in_its_full_size_pixels(tmp_path):
    logo = np.asarray(draw_logo("volpek").resize((600, 400)))
    index = Index.create(tmp_path / "index", threads=1)
    for name, (x, y) in {"a": (900, 500), "b": (100, 200)}.items():
        pixels = np.full((1200, 1600, 3), 128, np.uint8)
        pixels[y : y + 400, x : x + 600] = logo
        index.add_image(name, pixels)
    box = (900, 500, 1500, 900)
    hit = next(hit for hit in index.search(Stored("a"), box) if hit.id == "b")
    assert hit.box == pytest.approx((100, 200, 700, 600), abs=20)
    assert np.median(hit.pairs[:, :2] - hit.pairs[:, 2:], axis=0) == pytest.approx((800, 300), abs=5)
    assert index.preview("a", 90, box).pixels.shape == pytest.approx((60, 90, 3), abs=1)
    with pytest.raises(QueryError, match="1600 x 1200"):
        index.search(Stored("a"), (0, 0, 1700, 10))
    with pytest.raises(InputError, match="no picture 'c'"):
        index.search(Stored("c"))
