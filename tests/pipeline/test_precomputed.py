from dataclasses import replace

import numpy as np
import pytest

from gridsearch_core import Index, PictureError, Precomputed, QueryError, Stored, compare, search_batch

SIZE, BOX = (2000, 1500), (400, 300, 1000, 900)


def scene(seed, count=500, length=32):
    random = np.random.default_rng(seed)
    return Precomputed(random.random((count, 2)) * SIZE, random.normal(size=(count, length)).astype("f2"), SIZE)


def shrunk(features):
    """A copy at 0.4 times the size, moved by (30, 20)."""
    return replace(features, xy=features.xy * 0.4 + (30, 20), size=(900, 700))


SHRUNK_BOX = (190, 140, 430, 380)


def declaring(**options):
    return {"extends": "precomputed", "index": {"features": {"given": options}}}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("precomputed") / "index", "precomputed", threads=1) as index:
        empty = Precomputed([], [], SIZE)
        items = [("empty", empty), *((f"s{n}", scene(n)) for n in range(4)), ("copy", shrunk(scene(0)))]
        assert not index.add_images(items).skipped
        yield index


def matches(hits):
    return {hit.id: hit.box for hit in hits if hit.match}


@pytest.mark.parametrize("query", [scene(0), Stored("s0")], ids=["given", "stored"])
def test_a_boxed_query_is_found_in_each_pictures_own_pixels(index, query):
    found = matches(hits := index.search(query, BOX))
    assert found == {"s0": pytest.approx(BOX, abs=3), "copy": pytest.approx(SHRUNK_BOX, abs=3)}
    pairs = next(hit.pairs for hit in hits if hit.id == "copy")
    assert np.allclose(pairs[:, :2] * 0.4 + (30, 20), pairs[:, 2:], atol=0.1)


def test_batches_and_comparisons_take_them(index):
    report = search_batch(index, [(scene(0), BOX), scene(2)], threads=1)
    assert [set(matches(hits)) for hits in report.hits.values()] == [{"s0", "copy"}, {"s2"}]
    comparison = compare(scene(0), shrunk(scene(0)), box=BOX, config="precomputed")
    assert comparison.box == pytest.approx(SHRUNK_BOX, abs=3)


def test_examples_at_the_same_points_are_not_taken_for_one(index):
    other = replace(scene(9), xy=scene(1).xy)
    assert set(matches(index.search([other, scene(1)]))) == {"s1"}


def test_upkeep_needs_no_pixels(index, tmp_path):
    index.backup(tmp_path / "copy")
    with Index.open(tmp_path / "copy", threads=1) as copy:
        copy.retrain()
        assert not copy.reindex().replaced
        assert set(matches(copy.search(Stored("s0"), BOX))) == {"s0", "copy"}
        with pytest.raises(PictureError, match="holds no copy"):
            copy.preview("s0")


def test_pixels_are_kept_and_give_the_size(tmp_path):
    with Index.create(tmp_path / "index", "precomputed", threads=1) as index:
        index.add_image("a", replace(shrunk(scene(0)), size=None, picture=np.full((700, 900), 77, np.uint8)))
        assert index.picture("a").size == (900, 700)
        assert (index.preview("a").pixels == 77).all()
        assert matches(index.search(scene(0), BOX)) == {"a": pytest.approx(SHRUNK_BOX, abs=3)}


def test_binary_vectors_with_scales_and_angles(tmp_path):
    random = np.random.default_rng(0)
    frame = {"scale": random.uniform(5, 20, 500), "angle": random.uniform(-3, 3, 500)}
    first = replace(scene(0), vectors=random.integers(0, 256, (500, 32), np.uint8), **frame)
    options = {"extractor": {"scale": True, "angle": True, "binary": True}, "quantizer": "k_majority"}
    config = declaring(**options) | {"search": {"rerankers": ["verification"]}}
    with Index.create(tmp_path / "index", config, threads=1) as index:
        report = index.add_images(
            [
                ("a", first),
                ("copy", replace(shrunk(first), scale=first.scale * 0.4)),
                ("bits", replace(first, vectors=first.vectors > 9)),
                ("bare", replace(first, angle=None)),
            ]
        )
        assert [skipped.reason.split(",")[0] for skipped in report.skipped] == [
            "binary vectors must be uint8",
            "its features lack the 'angle'",
        ]
        assert matches(index.search(Stored("a"), BOX))["copy"] == pytest.approx(SHRUNK_BOX, abs=3)


GOOD = scene(7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vectors": GOOD.vectors.T}, r"shape \(500, length\), not \(32, 500\); transpose them"),
        ({"vectors": GOOD.vectors[:9]}, r"shape \(500, length\), not \(9, 32\)"),
        ({"vectors": GOOD.vectors[:, :16]}, "have 16 numbers each, and those of the index have 32"),
        ({"vectors": GOOD.vectors * np.nan}, "'vectors' has NaN"),
        ({"vectors": "file.h5"}, "'vectors' is not an array of numbers"),
        ({"xy": GOOD.xy.T}, r"'xy' must have the shape \(points, 2\)"),
        ({"xy": [[1, 2], [3]]}, "'xy' is not an array of numbers"),
        ({"xy": GOOD.xy[:, ::-1]}, "lie outside its 2000 x 1500 pixels"),
        ({"xy": GOOD.xy / SIZE}, "not in shares"),
        ({"size": SIZE[::-1]}, "width before height"),
        ({"size": (2000, 1500, 3)}, "'size' must be"),
        ({"size": None}, "need a 'size' or a 'picture'"),
        ({"picture": np.zeros((30, 40), np.uint8)}, "its upright picture is 40 x 30"),
        ({"picture": b"junk"}, "not a picture"),
        ({"scale": np.ones(500)}, "have the 'scale', but the index's extractor 'precomputed' takes none"),
        ({"angle": np.arange(500)}, "must be in radians"),
    ],
)
def test_bad_features_are_refused_with_the_cause(index, changes, message):
    bad = replace(GOOD, **changes)
    for call in (lambda: index.search(bad), lambda: index.add_image("bad", bad)):
        with pytest.raises(PictureError, match=message):
            call()
    assert [skipped.path for skipped in index.add_images([("bad", bad)]).skipped] == ["bad"]


def test_the_first_vectors_of_a_stream_set_the_length(tmp_path):
    with Index.create(tmp_path / "index", "precomputed", threads=1) as index:
        wide = replace(scene(2), vectors=scene(2).vectors.astype(float))
        report = index.add_images([("a", scene(0)), ("b", scene(1, length=16)), ("c", wide)])
        assert (report.added, [skipped.path for skipped in report.skipped]) == (["a", "c"], ["b"])


def test_pictures_and_features_are_not_taken_for_each_other(index, toy_index):
    with pytest.raises(PictureError, match="give `Precomputed`"):
        index.search(np.zeros((50, 50), np.uint8))
    with pytest.raises(PictureError, match="extracts its own features"):
        toy_index().add_image("a", GOOD)
    with pytest.raises(QueryError, match="cannot be mirrored"):
        index.search(GOOD, mirror=True)
