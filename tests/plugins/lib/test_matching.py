from collections import Counter
from copy import copy

import numpy as np
import pytest
from gridsearch_plugins.lib.matching.neighbours import nearest_rows
from gridsearch_plugins.lib.matching.pose_support import pose_support
from gridsearch_plugins.scorers.match_information import best_per_row, damp_bursts
from hypothesis import given
from hypothesis import strategies as st
from toys import Red, context_of, dotted, make_index, plugin_of, with_words

from gridsearch_core.plugin import Points, Rows, ranges

seeds = st.integers(0, 10_000)
FEATURES = 135


class Greens(Red):
    def distances(self, payload, lists, model):
        asked = np.repeat(payload[:, 0], lists.stops - lists.starts)
        return abs(lists.payload[ranges(lists.starts, lists.stops), 0] - asked.astype(np.float32)) + 40


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    changes = {"features": {"dots": {"quantizer": "greens"}}}
    pictures = {f"p{seed}": dotted(seed, count=60, words=6) for seed in range(28)}
    index = make_index(
        tmp_path_factory.mktemp("near"), pictures, [plugin_of("quantizer", greens=Greens)], index=changes
    )
    index.remove(["p3", "p25"])
    assert index.info().segments > 1
    return context_of(index, dotted(0)).collection.fields["words"]


def plain_distances(field, rows):
    postings = field.postings(rows.term)
    green = field.codes(postings.picture, postings.row).payload[:, 0]
    return postings, abs(green - rows.payload[postings.asked, 0].astype(float)) + 40, rows.feature[postings.asked]


def random_rows(seed):
    random = np.random.default_rng(seed)
    feature = np.sort(random.choice(2 * FEATURES, 200, replace=False))  # none, one or two rows each
    return Rows(random.integers(0, 4, 200) * 2 + feature % 2, feature // 2, random.integers(0, 256, (200, 1), np.uint8))


def listed(found):
    parts = found.feature, found.picture, found.row, found.distance
    return list(zip(*(part.tolist() for part in parts), strict=True))


def plain_neighbours(field, rows, count):
    """The nearest `count` of each feature, and all that are as near as the last."""
    postings, distance, owner = plain_distances(field, rows)
    last = np.array([np.sort(distance[owner == number])[:count].max(initial=0) for number in range(FEATURES)])
    parts = owner, postings.picture, postings.row, distance
    return set(zip(*(part[distance <= last[owner]].tolist() for part in parts), strict=True))


@given(seeds, st.integers(1, 40))
def test_neighbours_are_the_nearest_rows_that_are_not_removed_with_all_their_ties(field, seed, count):
    found = nearest_rows(field, rows := random_rows(seed), FEATURES, count, 10_000)
    assert (np.diff(found.picture.astype(int) * FEATURES + found.feature) >= 0).all()
    assert sorted(listed(found)) == sorted(plain_neighbours(field, rows, count))
    _, distance, owner = plain_distances(field, rows)
    means = np.bincount(owner, distance, FEATURES) / np.bincount(owner, minlength=FEATURES).clip(1)
    np.testing.assert_allclose(found.typical, means, rtol=1e-6)


@given(seeds, st.integers(1, 40), st.integers(0, 2))
def test_ties_are_thinned_to_the_most_that_is_allowed(field, seed, count, spare):
    found = nearest_rows(field, rows := random_rows(seed), FEATURES, count, count + spare)
    wanted = plain_neighbours(field, rows, count)
    assert len(set(listed(found))) == len(found.row) and set(listed(found)) <= wanted
    for number in range(FEATURES):
        nearest = sorted(distance for feature, _, _, distance in wanted if feature == number)
        assert sorted(found.distance[found.feature == number]) == nearest[: count + spare]


@given(seeds, st.integers(1, 40))
def test_a_filter_only_leaves_neighbours_out_and_among_looks_past_it(field, seed, count):
    filtered, rows = copy(field), random_rows(seed)
    filtered.allowed = field.alive & (np.random.default_rng(seed).random(len(field.alive)) < 0.5)
    wanted = [each for each in plain_neighbours(field, rows, count) if filtered.allowed[each[1]]]
    assert sorted(listed(nearest_rows(filtered, rows, FEATURES, count, 10_000))) == sorted(wanted)
    among = nearest_rows(field, rows, FEATURES, count, 10_000, among=filtered.allowed)
    assert sorted(listed(among)) == sorted(plain_neighbours(filtered, rows, count))


def test_thinning_gives_each_of_many_equal_pictures_its_share(toy_index):
    pictures, changes = {str(n): with_words(1) for n in range(20)}, {"features": {"dots": {"quantizer": "greens"}}}
    index = toy_index(pictures, plugins=[plugin_of("quantizer", greens=Greens)], index=changes)
    rows = Rows(np.ones(200, np.int64), np.arange(200), np.zeros((200, 1), np.uint8))
    found = nearest_rows(context_of(index, with_words(1)).collection.fields["words"], rows, 200, 2, 3)
    assert np.bincount(found.feature).tolist() == [3] * 200
    assert np.bincount(found.picture).tolist() == pytest.approx([30] * 20, abs=3)


def random_matches(seed):
    random = np.random.default_rng(seed)
    picture, feature = np.divmod(np.sort(random.integers(0, 40, count := random.integers(0, 90), np.int32)), 8)
    return picture, feature, random.integers(0, 12, count, np.int32), random.uniform(0.1, 5, count).astype(np.float32)


@given(seeds)
def test_a_burst_shares_its_weight_less_in_a_large_picture_and_down_to_a_sixteenth(seed):
    picture, feature, _, weight = random_matches(seed)
    areas = np.float32([1, 1, 2.5, 1, 12])
    totals = np.array([weight[(picture == p) & (feature == f)].sum() for p, f in zip(picture, feature, strict=True)])
    expected = weight * np.sqrt(np.maximum(weight / (weight + (totals - weight) / areas[picture]), 1 / 16))
    damp_bursts(picture, feature, weight, areas)
    np.testing.assert_allclose(weight, expected, rtol=1e-4)


@given(seeds)
def test_each_row_keeps_its_strongest_match(seed):
    picture, _, row, weight = random_matches(seed)
    expected = [i for i in range(len(row)) if weight[i] == weight[(picture == picture[i]) & (row == row[i])].max()]
    assert best_per_row(picture, row, weight, 12).tolist() == expected


def random_points(random, count, side):
    xy, scale, angle = random.uniform(0, side, (count, 2)), random.uniform(2, 20, count), random.uniform(0, 6.28, count)
    return Points(*(part.astype(np.float32) for part in (xy, scale, angle)), random.random(count) < 0.5)


@given(seeds)
def test_support_is_the_weight_of_the_others_with_the_same_pose(seed):
    random = np.random.default_rng(seed)
    query, zoom, turn = (
        random_points(random, 40, 200),
        np.float32(random.uniform(0.3, 3)),
        np.float32(random.uniform(0, 6.28)),
    )
    linear = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]], np.float32)
    posed = Points(query.xy @ linear.T + 300, query.scale * zoom, query.angle + turn, query.polarity)
    # Ten in each of two pictures, then ten with light and dark swapped, then ten by chance.
    swapped = Points(posed.xy, posed.scale, posed.angle, ~posed.polarity)
    stored = Points.concatenate([posed[:20], swapped[20:30], random_points(random, 10, 800)])
    picture, weight = np.repeat(np.int32([0, 1, 1, 2]), 10), random.uniform(1, 2, 40).astype(np.float32)
    support = pose_support(query, (0, 0, 200, 200), stored, np.arange(40, dtype=np.int32), picture, weight)
    expected = weight.reshape(4, 10).sum(axis=1).repeat(10) - weight
    np.testing.assert_allclose(support[:30], expected[:30], rtol=1e-4)
    assert Counter(support[30:] == 0)[True] >= 6
