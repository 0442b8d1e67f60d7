import cv2
import numpy as np
import pytest
from gridsearch_plugins.rerankers.homography import Homography, _through_four
from gridsearch_plugins.rerankers.scale_consistency import ScaleConsistency
from gridsearch_plugins.rerankers.shift_consistency import ShiftConsistency
from plugins.lib.test_matching import random_points
from toys import dotted, with_words

from gridsearch_core.plugin import Points

CORNERS = np.float32([[0, 0], [200, 0], [200, 200], [0, 200]])


def carried(matrix, xy):
    return cv2.perspectiveTransform(xy[None].astype(float), matrix)[0]


def similarity(random, turn):
    zoom, (x, y) = random.uniform(0.5, 2), random.uniform(300, 500, 2)
    return np.array(
        [[zoom * np.cos(turn), -zoom * np.sin(turn), x], [zoom * np.sin(turn), zoom * np.cos(turn), y], [0, 0, 1]]
    )


def perspective(random):
    corners = carried(similarity(random, random.uniform(0, 6.28)), CORNERS + random.uniform(-30, 30, (4, 2)))
    return cv2.getPerspectiveTransform(CORNERS, corners.astype(np.float32))


def fit_planted(check, random, matrix, count):
    """Of 200 matches, `count` follow the matrix, to within half a pixel and 3% of their size."""
    query, order = random_points(random, 200, 200), random.permutation(200)
    zoom = np.sqrt(cv2.contourArea(carried(matrix, CORNERS).astype(np.float32))) / 200 * random.normal(1, 0.03, count)
    xy = carried(matrix, query.xy[:count]) + random.normal(0, 0.5, (count, 2))
    stored = Points.concatenate(
        [Points(xy, query.scale[:count] * zoom, query.angle[:count]), random_points(random, 200 - count, 800)]
    )
    transform, agreeing = check.fit(query[order], stored[order], 200.0)
    error = np.linalg.norm(carried(transform, CORNERS) - carried(matrix, CORNERS), axis=1).max()
    return error / zoom.mean(), np.sum(agreeing & (order < count)), np.sum(agreeing & (order >= count))


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("check", "most_turn"), [(ShiftConsistency(), 0), (ScaleConsistency(), 6.28)])
def test_a_planted_transform_is_found_among_nine_outliers_in_ten(check, most_turn, seed):
    random = np.random.default_rng(seed)
    error, right, wrong = fit_planted(check, random, similarity(random, random.uniform(0, most_turn)), 20)
    assert error < 16
    assert right >= 18
    assert wrong <= 8


@pytest.mark.parametrize("seed", range(25))
def test_a_planted_homography_is_found_among_seven_outliers_in_ten(seed):
    random = np.random.default_rng(seed)
    error, right, wrong = fit_planted(Homography(), random, perspective(random), 60)
    assert error < 3
    assert right >= 54  # close neighbours count once
    assert wrong <= 2


def test_a_turned_object_has_no_consistent_shift():
    random = np.random.default_rng(0)
    assert fit_planted(ShiftConsistency(), random, similarity(random, 2.0), 20)[1] < 4


def test_four_matches_fix_a_homography_unless_they_are_mirrored_or_on_a_line():
    matrix, found, four = perspective(np.random.default_rng(0)), np.zeros((3, 3)), np.arange(4)
    assert _through_four(np.hstack([CORNERS, carried(matrix, CORNERS)]), four, found)
    np.testing.assert_allclose(found / found[2, 2], matrix, rtol=1e-6)
    assert not _through_four(np.hstack([CORNERS, CORNERS * [-1.0, 1.0]]), four, found)
    assert not _through_four(np.arange(16.0).reshape(4, 4), four, found)


@pytest.mark.parametrize("check", ["shift_consistency", "scale_consistency", "ransac", "homography"])
def test_each_check_is_chosen_by_name_and_puts_agreeing_matches_first(toy_index, check):
    query, moved, scattered = dotted(0, 30, shape=(40, 40)), with_words(), dotted(1, 30)
    query[query[..., 0] > 0, 0] = np.arange(1, 31)
    moved[20:50, 50:90] = query[:30]
    scattered[scattered[..., 0] > 0, 0] = np.random.default_rng(0).permutation(30) + 1
    pictures = {"moved": moved, "scattered": scattered, "line": with_words(*range(1, 9)), "one": with_words(1)}
    search = {"scorers": [{"use": "tf_idf", "field": "words"}], "rerankers": [{"use": check, "tolerance": 0.04}]}
    index = toy_index(pictures, search=search)
    assert index.search(query, config={"search": {"rerankers": []}})[0].id == "scattered"
    hits = index.search(query)
    assert [hit.id for hit in hits if hit.match] == ["moved"] == [hits[0].id]
    np.testing.assert_allclose(hits[0].transform, [[1, 0, 50], [0, 1, 20], [0, 0, 1]], atol=0.05)
