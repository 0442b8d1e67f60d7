import numpy as np
import pytest
from gridsearch_plugins.lib.clustering.projections import product
from gridsearch_plugins.lib.clustering.verified_pairs import _votes, verified_pairs
from gridsearch_plugins.quantizers.hash_bits import HashBits
from gridsearch_plugins.quantizers.semi_supervised_hash import SemiSupervisedHash
from gridsearch_plugins.quantizers.sequential_hash import SequentialHash
from gridsearch_plugins.quantizers.spica import Spica, steps_to_nearest

from gridsearch_core import PluginError
from gridsearch_core.plugin import Features, Pairs, Points

SMALL = {"bits": 8, "tables": 1, "table_bits": 8}


def bits_of(quantizer, model, vectors):
    return np.unpackbits(quantizer.compress(vectors, model), axis=1)


def cosines(found, expected):
    return abs(np.sum(found * expected, axis=0)) / np.linalg.norm(found, axis=0) / np.linalg.norm(expected, axis=0)


@pytest.fixture
def labelled():
    """Pairs that are the same agree in their first 10 numbers. The other 8 are louder noise."""
    random = np.random.default_rng(0)
    sample, first, second = random.normal(size=(3, 2000, 18)) * np.r_[np.linspace(1, 2, 10), [2.5] * 8]
    same = np.arange(2000) < 1500
    second[same, :10] = first[same, :10] + 0.2 * random.normal(size=(1500, 10))
    return sample - sample.mean(axis=0), Pairs(first, second, same)


def test_product_is_the_matrix_product_for_any_length():
    left, right = np.random.default_rng(0).normal(size=(2, 7, 7))
    np.testing.assert_allclose(product(left, right), left @ right, atol=1e-5)


def test_random_bits_differ_as_often_as_the_angle_says():
    quantizer = HashBits(bits=1024)
    model = quantizer.train(np.zeros((1, 2)), 1, map)
    angles = np.linspace(0, np.pi, 7)
    bits = bits_of(quantizer, model, np.column_stack([np.cos(angles), np.sin(angles)]))
    np.testing.assert_allclose((bits != bits[0]).mean(axis=1), angles / np.pi, atol=0.05)


@pytest.mark.parametrize("radius", [0, 1, 2])
def test_a_query_probes_each_bucket_within_the_radius_once(radius):
    vectors = np.random.default_rng(0).normal(size=(9, 16))
    quantizer = HashBits(bits=24, tables=3, table_bits=6, query_radius=radius)
    model = quantizer.train(vectors, 9, map)
    own = quantizer.encode(vectors, model, False).term.reshape(9, 3).tolist()
    expected = [
        (feature, term)
        for feature in range(9)
        for term in range(3 << 6)
        if (term ^ own[feature][term >> 6]).bit_count() <= radius
    ]
    for codes in (quantizer.encode(vectors, model, True), quantizer.expand(quantizer.compress(vectors, model), model)):
        assert sorted(zip(codes.feature.tolist(), codes.term.tolist(), strict=True)) == expected


def test_a_packet_prefers_small_central_features_and_one_direction_a_place():
    xy, scale = np.array([[5, 5], [50, 24], [50, 26], [50, 26], [51, 26]], "f4"), np.array([2, 4, 2, 2, 2], "f4")
    features = Features(Points(xy, scale, np.arange(5.0)), np.zeros((5, 4)))
    assert HashBits().worth_sending(features, (0, 0, 100, 50)).tolist() == [2, 4, 1, 0]


def test_spica_unmixes_independent_sources_and_so_fills_buckets_evenly():
    random = np.random.default_rng(0)
    sources = random.laplace(size=(8000, 8))
    vectors = sources @ (random.normal(size=(8, 8)) + 1)
    models = {kind: kind(**SMALL).train(vectors, 8000, map) for kind in (Spica, HashBits)}
    correlations = np.corrcoef(vectors @ models[Spica]["directions"], sources, rowvar=False)[:8, 8:]
    assert abs(correlations).max(axis=0).min() > 0.98
    largest = {kind: np.bincount(kind(**SMALL).encode(vectors, m, False).term).max() for kind, m in models.items()}
    assert largest[Spica] < 2 * 8000 / 256 < largest[HashBits] / 4


def test_spica_keeps_the_directions_in_which_neighbours_agree():
    random = np.random.default_rng(0)
    vectors = np.column_stack([np.tile(random.normal(size=(200, 8)), (5, 1)), 0.1 * random.normal(size=(1000, 6))])
    bits = bits_of(quantizer := Spica(**SMALL), quantizer.train(vectors, 1000, map), vectors)
    assert (bits[:200] == bits[200:400]).mean() > 0.99


def test_steps_lead_to_the_nearest_other_vector():
    vectors = np.random.default_rng(0).normal(size=(50, 6))
    nearest = np.linalg.norm(vectors[:10, None] - vectors, axis=2).argsort(axis=1)[:, 1]
    np.testing.assert_array_equal(steps_to_nearest(vectors, 10), vectors[nearest] - vectors[:10])


def adjusted_covariance(sample, pairs, labels, eta):
    fit = (pairs.first.T * labels) @ pairs.second / len(labels)
    return (fit + fit.T) / 2 + eta * sample.T @ sample / len(sample)


def test_semi_supervised_directions_are_the_top_eigenvectors_of_the_adjusted_covariance(labelled):
    sample, pairs = labelled
    found = SemiSupervisedHash(**SMALL, variance_weight=0.3).train_on_pairs(sample, pairs, map)["directions"]
    expected = np.linalg.eigh(adjusted_covariance(sample, pairs, 2.0 * pairs.same - 1, 0.3))[1][:, ::-1][:, :8]
    assert cosines(found, expected).min() > 0.999


def test_sequential_directions_follow_the_plain_algorithm(labelled):
    sample, pairs = labelled
    found = SequentialHash(**SMALL, variance_weight=0.3, step=20.0).train_on_pairs(sample, pairs, map)["directions"]
    labels, alpha, expected = 2.0 * pairs.same - 1, 20 / np.square(sample).sum(axis=1).mean(), []
    for _ in range(8):
        expected.append(w := np.linalg.eigh(adjusted_covariance(sample, pairs, labels, 0.3))[1][:, -1])
        agreement = (pairs.first @ w) * (pairs.second @ w)
        labels = labels - alpha * np.where(agreement * labels < 0, agreement, 0)
        sample, first, second = (x - np.outer(x @ w, w) for x in (sample, pairs.first, pairs.second))
        pairs = Pairs(first, second, pairs.same)
    assert cosines(found, np.column_stack(expected)).min() > 0.999
    at_once = SemiSupervisedHash(**SMALL, variance_weight=0.3).train_on_pairs(*labelled, map)["directions"]
    assert cosines(found, at_once).min() < 0.9


@pytest.mark.parametrize("kind", [SemiSupervisedHash, SequentialHash])
def test_pairs_teach_bits_that_ignore_the_noise(labelled, kind):
    (sample, pairs), quantizer = labelled, kind(**SMALL)
    taught, untaught = (
        (bits_of(quantizer, model, pairs.first) == bits_of(quantizer, model, pairs.second))[pairs.same].mean()
        for model in (quantizer.train_on_pairs(sample, pairs, map), quantizer.train(sample, len(sample), map))
    )
    assert taught > 0.85 > 0.65 > untaught


@pytest.mark.parametrize("kind", [Spica, SemiSupervisedHash, SequentialHash])
def test_learning_needs_only_one_vector_but_a_dimension_for_each_bit(kind):
    model = kind(**SMALL).train(np.full((1, 9), 7, np.uint8), 1, map)
    assert model["directions"].shape == (9, 8)
    assert all(np.isfinite(array).all() for array in model.values())
    with pytest.raises(PluginError, match="Vectors of 5 numbers give at most as many learned bits, not 8"):
        kind(**SMALL).train(np.ones((3, 5)), 3, map)


def test_votes_go_to_the_picture_with_the_nearest_code():
    codes = np.random.default_rng(0).integers(2**64, size=(2, 60), dtype=np.uint64)
    picture = np.repeat([0, 1, 2], [10, 20, 30])
    distances = np.bitwise_count(codes[:, :, None] ^ codes[:, None]).sum(axis=0, dtype=int)
    expected = np.zeros((3, 3), int)
    np.add.at(expected, (picture, picture[(distances + 999 * (picture[:, None] == picture)).argmin(axis=1)]), 1)
    np.testing.assert_array_equal(_votes(*codes, np.array([0, 10, 30, 60])), expected)


def test_verification_pairs_only_the_features_that_move_together():
    random = np.random.default_rng(0)
    xy, vectors = random.uniform(0, 500, (3, 100, 2)).astype("f4"), random.normal(size=(3, 100, 32)).astype("f4")
    vectors[1] = vectors[0] + 0.05 * random.normal(size=(100, 32))
    xy[1, :60] = xy[0, :60] + 30
    pictures = [Features(Points(xy[n], np.full(100, 4, "f4"), np.zeros(100, "f4")), vectors[n]) for n in range(3)]
    pairs = verified_pairs(pictures, 0)
    found = set(zip(pairs.first[pairs.same, 0], pairs.second[pairs.same, 0], strict=True))
    assert found <= set(zip(vectors[0, :60, 0], vectors[1, :60, 0], strict=True))
    assert len(found) == (~pairs.same).sum() > 50  # points that all but coincide count once
    assert verified_pairs(pictures[1:], 0) is None
