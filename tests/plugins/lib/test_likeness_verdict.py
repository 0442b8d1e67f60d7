from dataclasses import replace

import numpy as np
from gridsearch_plugins.lib.matching.likeness_verdict import FEWEST_ANCHORS, Standard, is_refused, pull_on
from gridsearch_plugins.lib.matching.order import matches_first, one_to_a_place

from gridsearch_core.plugin import Candidate

ANCHOR = 0.7


def standard_of(anchors, others, refused=(), area=100):
    """The others are given as shares of the anchors' similarity."""
    similarity, slots = ANCHOR * np.array([1] * anchors + [*others, *refused]), np.arange(anchors + len(others))
    is_anchor, is_open = (np.isin(np.arange(len(similarity)), own) for own in np.split(slots, [anchors]))
    return Standard.of(similarity, similarity, is_anchor, is_open, area)


def passes(standard, region, patches=None):
    return standard.margins(ANCHOR * np.array(region), ANCHOR * np.array(region if patches is None else patches)) > 0


def fitted(pairs, confidence=0.0):
    return Candidate(0, 1.0, (0, 0, 9, 9), confidence, transform=np.eye(3), pairs=np.zeros((pairs, 4)))


def test_without_enough_anchors_no_likeness_makes_a_match():
    assert standard_of(0, [1] * 9) is None and standard_of(FEWEST_ANCHORS - 1, [1] * 9) is None
    assert passes(standard_of(FEWEST_ANCHORS, [1]), 1)


def test_look_alikes_pass_only_where_keypoints_are_seen_to_miss_the_object():
    look_alikes = [0.72] * 20
    assert not passes(standard_of(8, look_alikes), 0.72)
    assert not passes(standard_of(8, [1, *look_alikes]), 0.72)
    assert passes(standard_of(8, [1] * 6 + look_alikes), 0.72)
    assert not passes(standard_of(8, [1] * 600), 0.5)


def test_refused_hits_are_no_sign_that_keypoints_miss_the_object():
    assert standard_of(8, [], refused=[1] * 6) == standard_of(8, [])


def test_the_region_and_the_patches_must_both_agree():
    standard = standard_of(8, [])
    assert passes(standard, [1, 1, 0.3], [1, 0.3, 1]).tolist() == [True, False, False]


def test_anchors_that_the_model_hardly_sees_set_no_low_standard():
    faint, is_anchor = np.full(5, 0.05), np.ones(5, bool)
    assert (Standard.of(faint, faint, is_anchor, ~is_anchor, 100).margins(faint, faint) < 0).all()
    assert standard_of(8, [], area=10**6).floor > standard_of(8, []).floor


def test_a_hit_is_refused_only_if_keypoints_had_a_clear_view():
    assert is_refused(fitted(50))
    assert not any(map(is_refused, [fitted(4), fitted(50, 0.3), Candidate(0, 1.0, (0, 0, 9, 9))]))


def test_the_model_moves_the_box_of_a_match_less_the_more_pairs_fix_it():
    few, many = (replace(fitted(pairs, 0.9), match=True) for pairs in (5, 200))
    assert pull_on(Candidate(0, 1.0, (0, 0, 9, 9))) == 1 > pull_on(few) > 0.05 > pull_on(many)
    assert pull_on(fitted(200)) == pull_on(fitted(5)) > 0.5  # the fit of a guess may be an accident


def test_a_place_keeps_its_surest_match_or_else_its_first_guess():
    likely, proved = Candidate(0, 3.0, (0, 0, 9, 9), 0.8, True), Candidate(0, 2.0, (1, 1, 9, 9), 0.99, True)
    first, second = Candidate(1, 5.0, (0, 0, 9, 9)), Candidate(1, 1.0, (2, 2, 5, 5), 0.2)
    beside = Candidate(1, 0.5, (9, 0, 18, 9))
    assert one_to_a_place([likely, proved, first, second, beside], 0.5) == [proved, first, beside]
    assert one_to_a_place([first, second], 0.1) == [second]
    ordered = matches_first([first, likely, proved])
    assert [(hit.confidence, hit.score) for hit in ordered] == [(0.8, 2 + 3 / 4), (0.99, 2 + 2 / 3), (0, 5 / 6)]


def test_a_likeness_does_not_hide_a_proved_match_of_its_picture():
    likely, other = Candidate(0, 3.0, (20, 20, 29, 29), 0.9, True), Candidate(1, 2.0, (0, 0, 9, 9), 0.9, True)
    ordered = matches_first([likely, other, replace(fitted(50, 0.99), match=True)])
    assert [(hit.picture, hit.confidence) for hit in ordered] == [(0, 0.99), (1, 0.9), (0, 0.9)]
    assert [hit.score for hit in ordered] == [2 + 3 / 4, 2 + 2 / 3, 2 + 1 / 2]
