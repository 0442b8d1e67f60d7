import numpy as np
import pytest
from gridsearch_plugins.quantizers.hash_bits import HashBits
from gridsearch_plugins.quantizers.hkm import HierarchicalKMeans
from pydantic import ValidationError

from gridsearch_core.plugin import PostingLists


def clustered(seed, count):
    """Like descriptors, these fill only a few of their 128 dimensions."""
    basis = np.random.default_rng(99).normal(size=(24, 128))
    return (128 + 6 * np.random.default_rng(seed).normal(size=(count, 24)) @ basis).clip(0, 255).astype(np.uint8)


def trained(quantizer, sample):
    return quantizer, quantizer.train(sample, len(sample), map)


def scan(quantizer, model, stored, query):
    """For each pair of rows with one term: the query's feature, the stored feature, and their distance."""
    stored, query = quantizer.encode(stored, model, False), quantizer.encode(query, model, True)
    order = np.argsort(stored.term, kind="stable")
    starts, stops = (stored.term[order].searchsorted(query.term, side) for side in ("left", "right"))
    lists = PostingLists(starts, stops, order.astype(np.uint32), stored.payload[order], 0)
    rows = np.concatenate([order[start:stop] for start, stop in zip(starts, stops, strict=True)])
    features = rows if stored.feature is None else stored.feature[rows]
    return query.feature.repeat(stops - starts), features, quantizer.distances(query.payload, lists, model)


def test_hkm_reaches_a_million_words():
    random = np.random.default_rng(0)
    sample = random.integers(0, 256, (1_000_000, 8), np.uint8)
    quantizer, model = trained(HierarchicalKMeans(words=1_000_000, iterations=1), sample)
    words = quantizer.encode(sample[-20_000:], model, False).term
    assert 990_000 < words.max() < 1_000_000
    # 20,000 draws from a million words repeat about 200 times, and from 100,000 words about 1,900 times.
    assert len(np.unique(words)) > 19_400


@pytest.mark.parametrize(("options", "words"), [({"features_per_word": 24}, 100), ({"max_words": 9}, 9)])
def test_hkm_is_sized_to_the_collection(options, words):
    sample = clustered(0, 2400)
    quantizer, model = trained(HierarchicalKMeans(**options), sample)
    assert set(quantizer.encode(sample, model, False).term.tolist()) == set(range(words))


def test_a_query_looks_in_several_words_and_first_in_its_own():
    quantizer, model = trained(HierarchicalKMeans(words=30, query_words=4), clustered(0, 600))
    query = quantizer.encode(clustered(1, 50), model, True)
    assert query.feature.tolist() == np.arange(50).repeat(4).tolist()
    assert query.term[::4].tolist() == quantizer.encode(clustered(1, 50), model, False).term.tolist()
    assert {len(set(words)) for words in query.term.reshape(50, 4).tolist()} == {4}


@pytest.mark.parametrize(("bits", "error"), [(64, 0.2), (88, 0.15), (128, 0.15), (256, 0.1)])
def test_signatures_estimate_squared_distances(bits, error):
    stored, query = clustered(0, 2000), clustered(1, 100)
    quantizer, model = trained(HierarchicalKMeans(words=16, signature_bits=bits, query_words=2), stored)
    asked, found, estimates = scan(quantizer, model, stored, query)
    true = ((query[asked].astype(float) - stored[found]) ** 2).sum(axis=1)
    assert quantizer.encode(stored, model, False).payload.nbytes == 2000 * bits // 8
    assert np.median(abs(estimates / true - 1)) < error
    assert np.corrcoef(estimates, true)[0, 1] > 0.8
    asked, found, estimates = scan(quantizer, model, stored, stored[:100])
    assert [found[asked == n][estimates[asked == n].argmin()] for n in range(100)] == list(range(100))


@pytest.mark.parametrize(
    "convert", [np.asarray, lambda vectors: vectors[:, :100] / np.float32(99) - 1], ids=["u1", "f4"]
)
def test_decoding_comes_nearer_than_the_word_alone(convert):
    vectors = convert(clustered(0, 2000))
    quantizer, model = trained(HierarchicalKMeans(words=16, signature_bits=128), vectors)
    codes = quantizer.encode(vectors, model, False)
    means = np.array([vectors[codes.term == word].mean(axis=0) for word in range(16)])
    assert ((quantizer.decode(codes, model) - vectors) ** 2).sum() < 0.4 * ((means[codes.term] - vectors) ** 2).sum()


@pytest.mark.parametrize("quantizer", [HierarchicalKMeans(signature_bits=128, query_words=8), HashBits()])
def test_one_vector_is_enough_to_learn_from(quantizer):
    vectors = clustered(0, 20)
    asked, found, distances = scan(*trained(quantizer, vectors[:1]), vectors, vectors)
    assert set(asked[asked == found].tolist()) == set(range(20))
    assert np.isfinite(distances).all()


@pytest.mark.parametrize("bits", [24, 128])
def test_hash_bits_are_signs_about_the_median_of_random_projections(bits):
    vectors = clustered(0, 200)
    quantizer, model = trained(HashBits(bits=bits, tables=3, table_bits=5), vectors)
    projections = vectors.astype(float) @ model["directions"]
    signs = projections > np.median(projections, axis=0)
    codes = quantizer.encode(vectors, model, False)
    assert codes.term.tolist() == [
        32 * table + sum(int(row[5 * table + bit]) << bit for bit in range(5)) for row in signs for table in range(3)
    ]
    np.testing.assert_array_equal(np.unpackbits(codes.payload, axis=1), signs.repeat(3, axis=0))
    asked, found, distances = scan(quantizer, model, vectors, vectors[:30])
    np.testing.assert_array_equal(distances, (signs[asked] != signs[found]).sum(axis=1) ** 2)


def test_hash_tables_must_fit_the_bits():
    with pytest.raises(ValidationError, match="4 tables of 14 bits need more than the 32 bits"):
        HashBits(bits=32)
