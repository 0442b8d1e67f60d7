from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from gridsearch_plugins.lib.candidates import changed
from gridsearch_plugins.lib.geometry.confidence import confidence_of
from gridsearch_plugins.lib.matching.lending import borrowed, lent, recurring
from gridsearch_plugins.rerankers.query_expansion import QueryExpansion, _no_surer_than_sources

from gridsearch_core.plugin import Candidate, Codes, Points, Pooled

BOX = 0, 0, 500, 500


def random_points(seed, count, side):
    random = np.random.default_rng(seed)
    xy, scale, angle = random.uniform(0, side, (count, 2)), random.uniform(2, 5, count), random.uniform(0, 1.5, count)
    return Points(*(part.astype(np.float32) for part in (xy, scale, angle)), random.random(count) < 0.5)


class Stored:
    """A field of two pictures, in which a feature's vector is its row."""

    lacks, model, row_counts = frozenset(), None, np.array([30, 30])

    def __init__(self, *pictures):
        self.all, self.quantizer = Points.concatenate(pictures), self

    def points(self, picture, row):
        return self.all[30 * picture + row]

    def feature_numbers(self, picture, row):
        return row

    def codes(self, picture, row):
        return Codes(row)

    def decode(self, codes, model):
        return codes.term[:, None]


def test_each_hit_lends_its_strongest_features_on_the_object_in_the_query_s_frame():
    points, pose = random_points(0, 30, 1000), np.array([[0, -2, 2500], [2, 0, 40], [0, 0, 1.0]])
    field = Stored(points, replace(points.transformed(pose), polarity=~points.polarity))
    sources = [Candidate(0, 1, (), 0.25, transform=np.eye(3)), Candidate(1, 1, (), 0.75, transform=pose, swapped=True)]
    features, trust = borrowed(field, Pooled(np.arange(2), np.ones(2), *lent(field, sources, BOX, 0.2, 6)), BOX, 5, 10)
    rows = np.flatnonzero(points.inside((0, 0, 600, 600)))[:5].tolist() * 2
    assert trust.tolist() == [0.25] * 5 + [0.75] * 5 and features.vectors.ravel().tolist() == rows
    np.testing.assert_allclose(features.points.xy, points.xy[rows], atol=1e-2)
    np.testing.assert_allclose(features.points.axes(), points[rows].axes(), atol=1e-4)
    assert (features.points.polarity == points.polarity[rows]).all()


def test_what_two_hits_show_at_one_spot_is_borrowed_before_their_stronger_backgrounds():
    one = replace(random_points(1, 30, 500), xy=80 * np.indices((6, 5), np.float32).reshape(2, -1).T)
    other = replace(one, scale=2 * one.scale + 8)
    # The first eight are the same features, under the same terms. The last five are the object, under other terms.
    field = Stored(one, Points.concatenate([one[:8], other[8:25], one[:24:-1]]))
    sources = [Candidate(picture, 1, (), 0.25 + picture / 2, transform=np.eye(3)) for picture in range(2)]
    pooled = Pooled(np.arange(2), np.array([2.0, 1.0]), *lent(field, sources, BOX, 0, 30))
    features, trust = borrowed(field, pooled, BOX, 30, 17)
    assert features.vectors[trust == 0.25].ravel().tolist() == [*range(8), 25, 26, 27, 28, 29]
    assert features.vectors[trust == 0.75].ravel().tolist() == [25, 26, 28, 29]


@pytest.mark.parametrize("seed", range(5))
def test_recurring_features_are_those_of_a_comparison_of_all_pairs(seed):
    random, points = np.random.default_rng(seed), random_points(seed, 300, 100)
    source, term = random.integers(4, size=300), random.integers(3, size=300)
    ratio, turn = points.scale[:, None] / points.scale, points.angle[:, None] - points.angle
    agree = (abs(points.xy[:, None] - points.xy).max(axis=2) <= 9) & (ratio < 1.4) & (1 / ratio < 1.4)
    agree &= (np.cos(turn) > 0.9) & (points.polarity[:, None] == points.polarity) & (source[:, None] != source)
    repeats = agree & (source[:, None] > source) & (term[:, None] == term)
    expected = agree.any(axis=1) & ~repeats.any(axis=1)
    assert repeats.any() and 0.2 < expected.mean() < 0.8
    assert recurring(points, source, term, 9).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("least", "area", "count"), [(None, 10, 2), (None, 2000, 2), (None, 200_000, 3), (0.003, 200_000, 2), (0, 10, 4)]
)
def test_less_sure_hits_lend_in_a_larger_collection_unless_the_user_sets_a_limit(least, area, count):
    hits = [
        Candidate(n, 1, (50 * n, 0, 300, 300), sure, transform=np.eye(3))
        for n, sure in enumerate((0.9, 0.004, 0.0004, 0.0002))
    ]
    field = SimpleNamespace(sizes=np.full((4, 2), 800))
    assert QueryExpansion(min_confidence=least)._sources(hits, field, area)[0] == hits[:count]


def test_a_hit_is_as_sure_as_the_best_share_of_its_inliers_and_their_sources():
    random = np.random.default_rng(0)
    xs, trusts = random.random(50), random.choice([0.01, 0.3, 0.99], 50)
    chosen = [random.choice(50, count) for count in random.integers(1, 9, 30)]
    hits = [Candidate(0, 4.0 * len(own), (), random.random(), pairs=np.tile(xs[own, None], 4)) for own in chosen]
    for hit, own, capped in zip(hits, chosen, _no_surer_than_sources(hits, xs, trusts, 100), strict=True):
        proven = np.minimum(np.sort(trusts[own])[::-1], confidence_of(4.0 * np.arange(1, len(own) + 1), 100))
        assert capped.confidence == pytest.approx(min(hit.confidence, max(proven.max(), 0.01)))
        assert capped.match == (capped.confidence >= 0.5)


def test_a_changed_candidate_equals_a_replaced_one():
    candidate = Candidate(1, 2.0, (0, 0, 3, 4), notes={"a": 1})
    assert changed(candidate, score=5.0) == replace(candidate, score=5.0) != candidate
