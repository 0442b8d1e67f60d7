"""Searches, batches, comparisons and the encoder take the same pictures."""

import io
import json
import pickle

import numpy as np
import pytest
from PIL import Image
from toys import dotted

from gridsearch_core import Index, InputError, Stored, compare, read_picture, search_batch
from gridsearch_core.report.batch_page import render_batch


@pytest.fixture(scope="module")
def index(scenes, tmp_path_factory):
    """With a pipeline that takes packets."""
    with Index.create(tmp_path_factory.mktemp("arguments"), "hash-bits") as index:
        index.add(scenes.photos)
        yield index


@pytest.fixture(scope="module")
def place(scenes):
    """A scene, and the box of the logo in it."""
    return next(iter(scenes.truth["volpek"].items()))


def matches(hits):
    return {hit.id for hit in hits if hit.match}


def test_a_batch_takes_every_kind_of_example_and_reports_on_it(index, scenes, place):
    logo, (scene, box) = scenes.logos["volpek"], place
    image = Image.open(logo)
    queries = {
        "image": image,
        "same image": [image],
        "bytes": logo.read_bytes(),
        "array": np.asarray(Image.open(logo)),
        "pair": (scene, box),
        "stored": (Stored(scene), box),
        "preview": index.preview(scene, box=box),
        "margin": read_picture(scene, box=box, margin=1, longest=200),
        "generator": logo.parent.glob(logo.name),
        "mixed": [b"junk", logo, Stored("nothing"), 7],
        "packet": index.query_encoder().encode(logo, max_bytes=4096),
    }
    report = search_batch(index, queries)
    for name in queries:
        assert matches(report.hits[name]) == scenes.truth["volpek"].keys(), name
    assert [each.path for each in report.skipped] == ["mixed, example 1", "mixed, example 4", "nothing"]
    examples = {each["name"]: each["examples"] for each in json.loads(json.dumps(report.to_json()))["queries"]}
    assert [examples[name] for name in ("image", "stored", "mixed")] == [["image, example 1"], [scene], [str(logo)]]
    assert pickle.loads(pickle.dumps(report)) == report
    assert render_batch(index, report, "logos").count('alt="The query"') == 2 * (len(queries) - 1)


def test_each_of_a_list_of_examples_is_a_query(toy_index, tmp_path):
    Image.fromarray(dotted(1)).save(file := tmp_path / "fox.png")
    index = toy_index({"a": dotted(1)})
    report = search_batch(index, [file, dotted(1), (file, (0, 0, 60, 60)), Stored("a")])
    assert list(report.queries) == ["fox #1", "query 2", "fox #3", "a"]
    assert list(search_batch(index, Image.open(file)).queries) == ["query 1"]


def test_a_comparison_takes_several_examples_and_a_box_to_look_in(scenes, place):
    (scene, box), examples = place, [scenes.logos["orbido"], read_picture(scenes.logos["volpek"])]
    width, height = Image.open(scene).size
    around = np.clip(np.add(box, [-30, -30, 30, 30]), 0, [width, height] * 2)
    whole, part = compare(examples, scene), compare(examples, (scene, around))
    assert (whole.match, whole.example, part.match, part.example) == (True, 1, True, 1)
    assert part.box == pytest.approx(whole.box, abs=6)
    carried = np.column_stack([part.pairs[:, :2], np.ones(len(part.pairs))]) @ np.transpose(part.transform)
    assert np.median(abs(carried[:, :2] / carried[:, 2:] - part.pairs[:, 2:])) < 3


def test_a_picture_is_its_own_pixels_with_their_mask(toy_index):
    rgba = np.dstack([dotted(1), np.full((64, 96), 255, np.uint8)])
    rgba[:, 48:, 3] = 0
    picture = read_picture(rgba, box=(10, 10, 90, 60))
    again = read_picture(picture)
    assert np.array_equal(again.pixels, picture.pixels)
    assert np.array_equal(again.mask, picture.mask)
    (index := toy_index()).add_image("a", picture)
    assert index.picture("a").size == (80, 50)


def test_a_box_on_a_picture_is_in_its_pixels_and_its_own_is_the_default(index, place):
    picture = read_picture(place[0], box=place[1], margin=0.5, longest=150)
    encode = index.query_encoder().encode
    assert encode(picture) == encode((picture.pixels, picture.box)) != encode(picture.pixels)
    assert encode(picture, (0, 0, 200, 200)) == encode(picture.pixels, (0, 0, 200, 200))
    whole = index.preview(place[0], 333)
    assert encode(whole) == encode(whole.pixels)


WRONG = [None, 7, object(), {"a": 1}, io.BytesIO(b"x"), [[]], [], Stored(7), Stored("nothing"), (dotted(1), (1, 2))]


@pytest.mark.parametrize("wrong", WRONG, ids=lambda wrong: type(wrong).__name__)
def test_what_is_no_picture_gets_a_clear_error(index, wrong):
    good = dotted(1)
    for call in (
        index.search,
        index.query_encoder().encode,
        read_picture,
        lambda given: compare(given, good),
        lambda given: compare(good, given),
    ):
        with pytest.raises(InputError):
            call(wrong)
    try:
        report = search_batch(index, {"fox": wrong})
    except InputError:
        assert wrong == Stored(7)
    else:
        assert (report.queries, len(report.skipped)) == ({}, 1)


def test_what_needs_an_index_says_so(index, scenes, place):
    logo = scenes.logos["volpek"]
    with pytest.raises(InputError, match=r"index\.preview"):
        compare(Stored(place[0]), logo)
    with pytest.raises(InputError, match="it is a packet"):
        compare(index.query_encoder().encode(logo), logo)
    with pytest.raises(InputError, match="must be one picture"):
        compare(logo, [logo, logo])
    with pytest.raises(InputError, match="no option 'mirrored'"):
        search_batch(index, [logo], mirrored=True)
    with pytest.raises(InputError, match="open Index"):
        search_batch("photos.idx", [logo])
