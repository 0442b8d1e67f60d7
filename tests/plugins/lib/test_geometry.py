import numpy as np
from gridsearch_plugins.lib.geometry.confidence import MATCH, confidence_of, evidence_of
from gridsearch_plugins.lib.geometry.consensus import Tolerances
from gridsearch_plugins.lib.geometry.fits import boxes_under, fit_points
from gridsearch_plugins.lib.geometry.match_table import strongest
from hypothesis import given
from hypothesis import strategies as st
from plugins.lib.test_matching import random_points

from gridsearch_core.plugin import Points, starts_of

OUTLINE = (0, 0, 200, 200)
TOLERANCES = Tolerances(0.08, np.radians(25), 1.6, 200, 0.0)


def planted(random, query):
    turn, zoom = random.uniform(0, 6.28), random.uniform(0.5, 2)
    linear = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ [[1.15, 0.1], [0, 0.9]]
    matrix = np.vstack([np.column_stack([linear, random.uniform(200, 600, 2)]), [0, 0, 1]])
    moved = query.transformed(matrix)
    # A detector sees only a size and a direction, not the stretch.
    return matrix, Points(moved.xy, moved.scale, np.arctan2(*moved.axes()[0, ::-1]), moved.polarity)


@given(st.integers(0, 10_000))
def test_a_planted_transform_is_found_among_nine_outliers_in_ten(seed):
    random = np.random.default_rng(seed)
    query = random_points(random, 200, 200)
    matrix, inliers = planted(random, query[:20])
    order = random.permutation(200)
    stored = Points.concatenate([inliers, random_points(random, 180, 800)])[order]
    fits = fit_points(query, OUTLINE, stored, order, np.ones(200, np.float32), np.array([0, 0, 200]), TOLERANCES, 1)
    assert fits.inliers[0, 0] == 0
    assert 17 <= fits.inliers[1, 0] == fits.score[1, 0] <= 21
    np.testing.assert_allclose(boxes_under(fits.transform[1, 0], OUTLINE), boxes_under(matrix, OUTLINE), atol=8)
    pairs = fits.pairs(1, 0)
    assert np.median(abs(pairs[:, :2] @ matrix[:2, :2].T + matrix[:2, 2] - pairs[:, 2:])) < 0.01


def test_a_point_counts_once_however_often_it_is_matched():
    random = np.random.default_rng(0)
    query = random_points(random, 5, 200)
    feature = np.tile(np.arange(5), 6)
    stored = planted(random, query)[1][feature]
    fits = fit_points(query, OUTLINE, stored, feature, np.ones(30, np.float32), np.array([0, 30]), TOLERANCES, 1)
    assert fits.inliers.tolist() == [[5]]


@given(st.lists(st.lists(st.floats(0, 50, width=32), max_size=30), min_size=1, max_size=5), st.integers(1, 40))
def test_the_strongest_of_each_run_come_first(runs, most):
    values, starts = np.float32([value for run in runs for value in run]), starts_of(list(map(len, runs)))
    chosen, chosen_starts = strongest(values, starts, most)
    for number, run in enumerate(runs):
        own = chosen[chosen_starts[number] : chosen_starts[number + 1]]
        assert len(set(own) & set(range(starts[number], starts[number + 1]))) == min(most, len(run))
        np.testing.assert_allclose(values[own], sorted(run, reverse=True)[:most], atol=max(run, default=0) / 250 + 1e-8)


def test_a_planted_object_is_a_match_and_none_of_a_thousand_accidents_is():
    random = np.random.default_rng(0)
    query, feature = random_points(random, 200, 200), np.tile(np.arange(200), 1001)
    stored = Points.concatenate([planted(random, query[:25])[1], random_points(random, len(feature) - 25, 800)])
    weight, starts = np.ones(len(feature), np.float32), np.arange(0, len(feature) + 1, 200)
    fits = fit_points(query, OUTLINE, stored, feature, weight, starts, TOLERANCES, 1)
    assert np.count_nonzero(fits.inliers) == 1001
    assert np.flatnonzero(confidence_of(evidence_of(fits, OUTLINE)[1], 10) >= MATCH).tolist() == [0]


def test_the_same_evidence_means_less_among_more_pictures():
    def odds(pictures):
        confidence = confidence_of(np.array(25.0), pictures)
        return confidence / (1 - confidence)

    assert odds(10) > odds(1000) > odds(100_000)
