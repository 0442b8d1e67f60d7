"""How hits bear on one another's verdicts, on made-up measurements."""

from dataclasses import replace

import numpy as np
import pytest
from gridsearch_plugins.lib.geometry.fits import overlap_of
from gridsearch_plugins.lib.matching.agreement import Agreement
from gridsearch_plugins.lib.matching.likenesses import Likenesses, best_two, of_one_shot
from gridsearch_plugins.lib.matching.sightings import Sightings
from gridsearch_plugins.lib.matching.verdict import judge
from gridsearch_plugins.lib.vision.edge_fields import as_units

LENGTH = 600


def like(random, vector, cosine, count):
    noise = as_units(random.standard_normal((count, LENGTH)))
    return as_units(cosine * vector + (1 - cosine**2) ** 0.5 * noise)


def sightings(random, example, *groups):
    """A group is its hits' descriptors, their prior, and how well their windows agree."""
    counts = [len(group[0]) for group in groups]
    prior, agree = (np.repeat([float(group[part]) for group in groups], counts) for part in (1, 2))
    ones, corners = np.ones(len(prior)), random.uniform(0, 500, (len(prior), 2))
    marks = np.column_stack([corners, corners + 60, 800 * ones, 600 * ones])
    descriptors = np.vstack([example, *(group[0] for group in groups)]).astype(np.float32)
    agreement = Agreement(agree, agree, 0.6 * ones, 0.1 * ones, ones)
    return Sightings(prior, descriptors, agreement, -1.5, 0.3 * ones, 0.03 * ones, 0 * ones, marks, ones > 0, ones > 0)


def with_faint_hits(seed, are_of_one_thing):
    """Twelve proved hits, twenty faint ones that are as like the example either way, and thirty accidents."""
    random = np.random.default_rng(seed)
    (example,) = like(random, 0, 0, 1)
    faint = (
        like(random, like(random, example, 0.6, 1), 0.97, 20) if are_of_one_thing else like(random, example, 0.58, 20)
    )
    groups = (like(random, example, 0.9, 12), 4, 0.7), (faint, -4, 0.45), (like(random, example, 0.2, 30), -6, 0.15)
    return sightings(random, example, *groups)


@pytest.mark.parametrize("seed", range(3))
def test_the_pictures_of_a_look_alike_do_not_vouch_for_one_another(seed):
    views, look_alikes = (judge([with_faint_hits(seed, kind)])[0].odds > 0 for kind in (False, True))
    assert views.tolist() == [True] * 32 + [False] * 30
    assert look_alikes.tolist() == [True] * 12 + [False] * 50


def test_the_frames_of_one_shot_are_not_taken_for_a_look_alike():
    seen = with_faint_hits(0, are_of_one_thing=True)
    seen.marks[12:32] = seen.marks[12] + np.linspace(0, 8, 20)[:, None] * [1, 0, 1, 0, 0, 0]
    assert (judge([seen])[0].odds[:32] > 0).all()


def test_a_copy_of_a_picture_borrows_nothing_from_it():
    seen = with_faint_hits(0, are_of_one_thing=False)
    copied = seen.in_order(np.insert(np.arange(62), 21, 20))
    odds = judge([replace(copied, is_witness=np.arange(63) != 21)])[0].odds
    assert odds[21] == pytest.approx(odds[20], abs=0.05)
    assert np.delete(odds, 21) == pytest.approx(judge([seen])[0].odds, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_cosines_are_those_of_the_descriptors_with_the_shared_part_taken_off(seed):
    random, seen = np.random.default_rng(seed), with_faint_hits(seed, are_of_one_thing=True)
    seen.descriptors[5] = 0  # a flat patch
    seen, weights = replace(seen, is_witness=random.random(62) < 0.7), random.random(62) / 62
    vectors = as_units(seen.descriptors - weights @ seen.descriptors[1:])
    expected = vectors[1:] @ vectors[1:].T
    np.fill_diagonal(expected, np.arange(62) == 4)
    cosines = Likenesses(seen).without(weights)
    np.testing.assert_allclose(cosines.direct, vectors[1:] @ vectors[0], atol=1e-4)
    np.testing.assert_allclose(cosines.mutual, expected[:, seen.is_witness], atol=1e-4)


def test_the_best_two_are_filled_up():
    assert best_two(np.array([[0.9, 0.1, 0.7], [0.8, 0.1, 0.2]]), np.array([0.2, 0.4])) == pytest.approx([0.8, 0.6])
    assert best_two(np.zeros((1, 0)), np.array([0.3])) == pytest.approx([0.3])


def test_one_shot_is_one_place_in_pictures_of_one_shape():
    random = np.random.default_rng(0)
    corners, sizes = random.uniform(0, 0.2, (40, 2)), random.choice([[800, 600], [400, 300], [800, 450]], 40)
    shares = np.hstack([corners, corners + random.uniform(0.3, 0.6, (40, 2))])
    marks, aspects = np.hstack([shares * np.tile(sizes, 2), sizes]), sizes[:, 0] / sizes[:, 1]
    expected = np.array([[overlap_of(a, b) > 0.5 for b in shares] for a in shares]) & np.equal.outer(aspects, aspects)
    assert 0.1 < expected.mean() < 0.9 and (of_one_shot(marks, marks) == expected).all()
