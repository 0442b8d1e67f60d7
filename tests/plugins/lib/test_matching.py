from collections import Counter
from copy import copy

import numpy as np
import pytest
from gridsearch_plugins.lib.matching.neighbours import nearest_rows
from gridsearch_plugins.lib.matching.pose_support import pose_support
from gridsearch_plugins.scorers.match_information import best_per_row, damp_bursts
from hypothesis import given
from hypothesis import strategies as st
from toys import Red, context_of, dotted, make_index, plugin_of

from gridsearch_core.plugin import Points, Rows, ranges

seeds = st.integers(0, 10_000)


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


@given(seeds, st.integers(1, 40))
def test_neighbours_are_the_nearest_allowed_rows(field, seed, count):
    random, features = np.random.default_rng(seed), 135
    feature = np.sort(random.choice(2 * features, 200, replace=False))  # none, one or two rows each
    rows = Rows(random.integers(0, 4, 200) * 2 + feature % 2, feature // 2, random.integers(0, 256, (200, 1), np.uint8))
    found = nearest_rows(field, rows, features, count, count)
    assert (np.diff(found.picture.astype(int) * features + found.feature) >= 0).all()

    postings, distance, owner = plain_distances(field, rows)
    known = set(zip(owner.tolist(), postings.picture.tolist(), postings.row.tolist(), distance.tolist(), strict=True))
    pairs = list(
        zip(*(part.tolist() for part in (found.feature, found.picture, found.row, found.distance)), strict=True)
    )
    assert len(set(pairs)) == len(pairs)
    assert set(pairs) <= known
    everything = copy(field)
    everything.allowed = np.ones_like(field.allowed)
    unfiltered = nearest_rows(everything, rows, features, count, count)
    all_distances, all_owners = plain_distances(everything, rows)[1:]
    for number in range(features):
        nearest = np.sort(all_distances[all_owners == number])[:count]
        np.testing.assert_array_equal(np.sort(unfiltered.distance[unfiltered.feature == number]), nearest)
        allowed = np.sort(distance[(owner == number) & (distance <= nearest.max(initial=0))])[:count]
        np.testing.assert_array_equal(np.sort(found.distance[found.feature == number]), allowed)


def random_matches(seed):
    random = np.random.default_rng(seed)
    picture, feature = np.divmod(np.sort(random.integers(0, 40, count := random.integers(0, 90), np.int32)), 8)
    return picture, feature, random.integers(0, 12, count, np.int32), random.uniform(0.1, 5, count).astype(np.float32)


@given(seeds)
def test_a_burst_shares_its_weight(seed):
    picture, feature, _, weight = random_matches(seed)
    expected = [
        w * np.sqrt(w / weight[(picture == p) & (feature == f)].sum())
        for p, f, w in zip(picture, feature, weight, strict=True)
    ]
    damp_bursts(picture, feature, weight)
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
