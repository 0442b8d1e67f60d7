import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from gridsearch_plugins.lib.clustering.model_cache import derived
from gridsearch_plugins.quantizers.annoy import AnnoyForest, check_annoy
from gridsearch_plugins.quantizers.k_majority import KMajority
from gridsearch_plugins.quantizers.kd_forest import KdForest
from gridsearch_plugins.quantizers.kmeans import FlatKMeans

from gridsearch_core import GridSearchError, Index
from gridsearch_core.plugin import PostingLists

with_annoy = pytest.mark.skipif(not find_spec("annoy"), reason="the annoy extra is not installed")
KINDS = [FlatKMeans, KdForest, pytest.param(AnnoyForest, marks=with_annoy)]


def clustered(seed, count):
    basis = np.random.default_rng(99).normal(size=(12, 64))
    return (128 + 8 * np.random.default_rng(seed).normal(size=(count, 12)) @ basis).clip(0, 255).astype(np.uint8)


def squared_distances(points, centres):
    return np.array([np.square(centres - point).sum(axis=1) for point in points.astype(int)])


def hamming(points, others):
    return np.bitwise_count(points[:, None] ^ others).sum(axis=2, dtype=int)


def test_flat_kmeans_is_lloyds_algorithm():
    points = clustered(0, 5000)
    centres = points[:40]
    for iterations in (1, 2, 3):
        labels = squared_distances(points, centres).argmin(axis=1)
        centres = FlatKMeans(words=40, iterations=iterations).train(points, 5000, map)["centres"]
        np.testing.assert_allclose(centres, [points[labels == word].mean(axis=0) for word in range(40)], atol=0.501)


def test_the_exact_search_ranks_all_words():
    points, centres = clustered(0, 50), clustered(1, 4099)  # the last block has fewer words than are asked for
    words, squared = FlatKMeans().searcher(centres)(points, 5, 0)
    plain = squared_distances(points, centres)
    np.testing.assert_array_equal(words, plain.argsort(axis=1, kind="stable")[:, :5])
    np.testing.assert_array_equal(squared, np.sort(plain, axis=1)[:, :5])


@pytest.mark.parametrize(
    ("kind", "bound"), [(KdForest, "bins"), pytest.param(AnnoyForest, "candidates", marks=with_annoy)]
)
def test_a_forest_finds_more_as_its_bound_is_lifted(kind, bound):
    points, centres = clustered(0, 200), clustered(1, 3000)
    plain, model, recalls = squared_distances(points, centres), {"centres": centres}, []
    for limit in (1, 200, 30_000):
        words, squared = kind(query_words=3, **{f"query_{bound}": limit}).nearest(points, model, True)
        np.testing.assert_array_equal(kind(query_words=3, **{bound: limit}).nearest(points, model, True)[0], words)
        np.testing.assert_allclose(squared, np.take_along_axis(plain, words, axis=1), rtol=1e-4)
        assert (np.diff(squared) >= 0).all() and np.diff(np.sort(words)).all()
        recalls.append(np.mean(words[:, 0] == plain.argmin(axis=1)))
    assert recalls[0] < recalls[1] < recalls[2] > 0.99
    assert recalls[0] < 0.6


@pytest.mark.parametrize("kind", KINDS)
def test_approximate_learning_is_nearly_as_good_as_exact(kind):
    points = clustered(0, 2000)
    errors = [
        squared_distances(points, centres).min(axis=1).mean()
        for centres in (each(words=300).train(points, 2000, map)["centres"] for each in (kind, FlatKMeans))
    ]
    assert errors[0] < 1.02 * errors[1] < 0.85 * squared_distances(points, points[:300]).min(axis=1).mean()


@pytest.mark.parametrize(
    "quantizer", [lambda: KdForest(bins=8), pytest.param(lambda: AnnoyForest(candidates=8), marks=with_annoy)]
)
def test_a_rebuilt_forest_gives_the_same_words_in_every_thread(quantizer):
    points, model = clustered(0, 500), {"centres": clustered(1, 2000), "range": np.array([0, 1])}
    first = quantizer().encode(points, model, False).term
    cv2.setRNGSeed(7)
    expected = cv2.randu(np.zeros(4), 0, 1)
    cv2.setRNGSeed(7)
    model["centres"] = model["centres"].copy()
    np.testing.assert_array_equal(quantizer().encode(points, model, False).term, first)
    np.testing.assert_array_equal(cv2.randu(np.zeros(4), 0, 1), expected)  # the host's generator was not touched
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: (quantizer().encode(points, model, False).term == first).all(), range(8)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_searcher_is_built_once_and_goes_with_its_model(kind, monkeypatch):
    built, build = [], kind.searcher

    def noted(self, centres):
        built.append(weakref.ref(search := build(self, centres)))
        return search

    monkeypatch.setattr(kind, "searcher", noted)
    models = [{"centres": clustered(1, 2000), "range": np.array([0, 1])}]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda count: kind(query_words=count).encode(clustered(0, 9), models[0], True), range(1, 9)))
    assert len(built) == 1 and built[0]()
    models.clear()
    gc.collect()
    assert not built[0]()


def test_derived_structures_are_kept_apart_by_array_and_by_key():
    ones, twos = np.ones(3), np.full(3, 2.0)
    assert [derived(ones, "sum", sum), derived(twos, "sum", sum), derived(ones, "max", max)] == [3, 6, 1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("distinct", [1, 30])
def test_a_tiny_or_repetitive_sample_of_floats_gives_sound_words(kind, distinct):
    vectors = np.resize(clustered(0, distinct)[:, :50], (300, 50)) / np.float32(99)
    quantizer = kind(words=distinct * 10, query_words=20, signature_bits=64)
    model = quantizer.train(vectors, 300, map)
    words = quantizer.encode(vectors, model, True).term.reshape(300, -1)
    assert words.shape[1] == min(20, distinct * 10) and words.min() >= 0 and np.diff(np.sort(words)).all()
    np.testing.assert_allclose(quantizer.decode(quantizer.encode(vectors, model, False), model), vectors, atol=0.02)


class BadlyBuilt:
    def __init__(self, *_):
        self.set_seed = self.add_item = self.build = lambda *_, **__: None
        self.get_nns_by_vector = lambda *_, **__: ([], [])


@pytest.mark.parametrize(
    ("module", "advice"),
    [
        (None, r"pip install 'gridsearch-visual\[annoy\]'"),
        (SimpleNamespace(AnnoyIndex=BadlyBuilt), "ANNOY_COMPILER_ARGS"),
    ],
)
def test_a_missing_or_broken_annoy_is_reported_before_any_work(module, advice, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "annoy", module)
    check_annoy.cache_clear()
    config = {"extends": "default", "index": {"features": {"sift": {"quantizer": {"use": "annoy"}}}}}
    with pytest.raises(GridSearchError, match=advice):
        Index.create(tmp_path / "index", config)
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize("width", [32, 11])
def test_k_majority_votes_on_each_bit(width):
    points = np.random.default_rng(0).integers(0, 256, (4500, width), np.uint8)
    centres = points[:70].copy()
    for _ in range(2):
        labels = hamming(points, centres).argmin(axis=1)
        shares = np.array([np.unpackbits(points[labels == word], axis=1).mean(axis=0) for word in range(70)])
        centres = np.packbits(np.where(shares == 0.5, np.unpackbits(centres, axis=1), shares > 0.5), axis=1)
    quantizer = KMajority(words=70, iterations=2, query_words=3)
    model = quantizer.train(points, len(points), map)
    np.testing.assert_array_equal(model["centres"][:, :width], centres)

    ranked = hamming(points, centres).argsort(axis=1, kind="stable")
    stored, query = quantizer.encode(points, model, False), quantizer.encode(points[:5], model, True)
    np.testing.assert_array_equal(stored.term, ranked[:, 0])
    np.testing.assert_array_equal(query.term, ranked[:5, :3].ravel())
    np.testing.assert_array_equal(quantizer.decode(stored, model), points)
    lists = PostingLists(np.full(15, 10), np.full(15, 90), np.arange(4500, dtype=np.uint32), stored.payload, 0)
    expected = hamming(points[query.feature], points[10:90]) ** 2
    np.testing.assert_array_equal(quantizer.distances(query.payload, lists, model), expected.ravel())


def test_k_majority_refuses_bits_that_are_not_packed():
    with pytest.raises(ValueError, match="packed into uint8, not bool"):
        KMajority().train(np.ones((5, 256), bool), 5, map)
