"""What rerankers get from `Collection.crops`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toys

from gridsearch_core import Shards
from gridsearch_core.store import writer
from gridsearch_core.store.snapshot import Snapshot

QUERY = toys.with_words(1)
SHADES = {"memory": 60, "away.png": 140, "third": 220}
# In working pixels, which are half the size of the pictures' own.
PATCH = (48, 16, 80, 48)


def patched(blue):
    pixels = np.zeros((128, 192, 3), np.uint8)
    pixels[32:96, 96:160, 2], pixels[:2, :2, 0] = blue, 1
    return pixels


@pytest.fixture
def index(toy_index, tmp_path):
    index = toy_index({name: patched(blue) for name, blue in SHADES.items() if name != "away.png"})
    index.add(files := toys.write_files(tmp_path, {"away.png": patched(SHADES["away.png"])}))
    Path(files[0]).unlink()
    return index


@pytest.fixture(params=["local", "shards"])
def collection(request, index, tmp_path):
    if request.param == "shards":
        index.split(parts := [tmp_path / "one", tmp_path / "two"])
        index = Shards.open(parts, plugins=toys.PLUGINS)
    return toys.context_of(index, QUERY).collection


def test_each_picture_gives_its_own_pixels_in_the_order_asked(collection):
    pictures = [2, 0, 1, 0, 2]
    for picture, crop in zip(pictures, collection.crops(pictures, [PATCH] * 5, 32), strict=True):
        assert (crop.pixels.shape, crop.box) == ((32, 32, 3), PATCH)
        assert np.median(crop.pixels, (0, 1)) == pytest.approx([0, 0, SHADES[Path(collection.id(picture)).name]], abs=4)


def test_a_box_is_rounded_outwards_and_cut_to_the_picture(collection):
    for crop in collection.crops(list(collection), np.array([(-20, 10.6, 30.2, 500)] * 3), 999, grey=True):
        assert (crop.pixels.shape, crop.box) == ((54, 31), pytest.approx((0, 10, 31, 64)))
    assert collection.crops([], [], 32) == []


def test_a_picture_with_no_stored_pixels_is_read_from_its_file_unless_that_has_changed(toy_index, tmp_path):
    (index := toy_index()).add(toys.write_files(tmp_path, {"a.png": patched(140)}))
    with writer.writing(snapshot := Snapshot.latest(index.path), 0) as writing:
        writing.rewrite([replace(snapshot.record(0), blobs={})])
    collection = toys.context_of(index, QUERY).collection
    assert np.median(collection.crops([0], [PATCH], 32)[0].pixels, (0, 1)) == pytest.approx([0, 0, 140], abs=4)
    toys.write_files(tmp_path, {"a.png": toys.dotted(0)})
    assert collection.crops([0], [PATCH], 32) == [None]


def test_a_large_box_comes_at_from_once_to_twice_the_size_asked_for(toy_index):
    pixels = np.zeros((640, 960, 3), np.uint8)
    pixels[0, 0, 0] = 1
    collection = toys.context_of(toy_index({"large": pixels}, index={"size": 960}), QUERY).collection
    for longest in (100, 170, 333):
        (crop,) = collection.crops([0], [(100, 50, 900, 450)], longest)
        assert longest <= crop.pixels.shape[1] <= 2 * longest + 2
