import numpy as np
import pytest
from gridsearch_plugins.lib.clustering.kmeans import byte_range, descend, grow_tree, kmeans, to_bytes
from gridsearch_plugins.lib.simd import centred_dots, centred_square, width_of

from gridsearch_core.plugin import kernel


def random_bytes(seed, count, width=64):
    return np.random.default_rng(seed).integers(0, 256, (count, width), np.uint8)


def squared_distances(points, centres):
    return ((points[:, None].astype(int) - centres) ** 2).sum(axis=2)


@pytest.mark.parametrize("width", [32, 128])
@pytest.mark.parametrize("iterations", [1, 4])
def test_each_iteration_is_a_step_of_lloyds_algorithm(width, iterations):
    points = random_bytes(0, 300, width)
    labels = squared_distances(points, kmeans(points, 7, iterations - 1)).argmin(axis=1)
    means = [points[labels == label].mean(axis=0) for label in range(7)]
    np.testing.assert_allclose(kmeans(points, 7, iterations), means, atol=0.501)


@kernel
def products_of(rows, first, out, width):
    centred_dots(rows, 0, rows, first, out, width)
    return centred_square(rows, 0, width)


@pytest.mark.parametrize("width", [32, 160])
@pytest.mark.parametrize("fill", [None, 0, 127, 255])
def test_products_of_bytes_are_exact_up_to_the_largest(width, fill):
    rows = random_bytes(0, 150, width)
    rows[0], rows[5] = rows[0] if fill is None else fill, 255
    centred = rows[0].astype(int) - 128
    for count in (0, 7, 8, 147):
        out = np.zeros(count + 1, np.int32)
        assert products_of(rows, 3, out[:count], width_of(width)) == centred @ centred
        assert out.tolist() == [*rows[3 : 3 + count] @ centred, 0]


def test_spare_centres_repeat_the_points():
    points = random_bytes(0, 2)
    np.testing.assert_array_equal(kmeans(points, 5, 3), points[[0, 1, 0, 1, 0]])


def test_a_tree_clusters_the_members_of_each_node():
    points = random_bytes(0, 300)
    groups, expected = [points], []
    for _ in range(3):
        level = [kmeans(group, 3, 2) for group in groups]
        labels = [squared_distances(*pair).argmin(axis=1) for pair in zip(groups, level, strict=True)]
        groups = [group[own == child] for group, own in zip(groups, labels, strict=True) for child in range(3)]
        expected += level
    np.testing.assert_array_equal(grow_tree(points, 3, 3, 2, map), np.concatenate(expected))


@pytest.mark.parametrize(("depth", "beam", "count"), [(1, 3, 4), (3, 1, 1), (3, 2, 5), (3, 6, 2), (3, 16, 64)])
def test_descent_equals_a_plain_beam_search(depth, beam, count):
    branching, leaves = 4, 4**depth
    points, centres = random_bytes(0, 40), random_bytes(1, sum(branching**level for level in range(1, depth + 1)))
    centres[-1] = centres[-2]  # a tie, which the lower number wins
    found, distances = descend(points, centres, branching, depth, beam, count, width_of(64))
    for number, squared in enumerate(squared_distances(points, centres)):
        nodes = [-1]
        for keep in [beam] * (depth - 1) + [count]:
            children = [(node + 1) * branching + child for node in nodes for child in range(branching)]
            nodes = [node for _, node in sorted(zip(squared[children], children, strict=True))[:keep]]
        assert found[number].tolist() == [node - (len(centres) - leaves) for node in nodes]
        assert distances[number].tolist() == squared[nodes].tolist()


@pytest.mark.parametrize("count", [1, 5, 16, 17])
@pytest.mark.parametrize("distinct", [3, 150])
def test_the_nearest_of_many_children_are_found_also_among_ties(count, distinct):
    points, centres = random_bytes(0, 40), random_bytes(1, distinct)[np.arange(150) % distinct]
    found, _ = descend(points, centres, 150, 1, 1, count, width_of(64))
    np.testing.assert_array_equal(found, squared_distances(points, centres).argsort(axis=1, kind="stable")[:, :count])


def test_floats_become_padded_bytes_over_the_range_of_the_sample():
    value_range = byte_range(np.array([[-1.0, 1.55]]))
    assert to_bytes(np.array([[-9, -1, 0, 1.55, 9]]), value_range).tolist() == [[0, 0, 100, 255, 255] + [0] * 27]
