from itertools import combinations

from gridsearch_core.grouping.links import End, Link
from gridsearch_core.grouping.scenes import scenes, trusted

WHOLE, LEFT, RIGHT = (0, 0, 100, 100), (0, 0, 50, 100), (50, 0, 100, 100)
A, B = (1, 2, 3), (4, 5, 6)


def alike(a, b, strength=50):
    return Link(End(a, WHOLE, 1), End(b, WHOLE, 1), strength)


def inside(part, holder, box, strength=50):
    return Link(End(part, WHOLE, 1), End(holder, box, 0.5), strength)


def members(links):
    return sorted(tuple(sorted(group)) for group in scenes(links))


TWO_GROUPS = [alike(*pair) for group in (A, B) for pair in combinations(group, 2)]


def unbacked(a, b):
    return alike(a, b)._replace(is_backed=False)


def test_unbacked_links_found_no_group():
    assert members(trusted([unbacked(7, 8), *(unbacked(*pair) for pair in combinations(A, 2))])) == []


def test_unbacked_links_bring_a_view_only_to_the_one_group_that_it_resembles():
    links = [*TWO_GROUPS, unbacked(7, 1), unbacked(7, 2), unbacked(8, 3), unbacked(8, 4)]
    assert members(trusted(links)) == [(*A, 7), B]


def test_one_weak_link_joins_nothing():
    assert members([*TWO_GROUPS, alike(3, 4, strength=10)]) == [A, B]


def test_links_through_one_picture_do_not_join_two_groups():
    groups = members([*TWO_GROUPS, *(alike(9, other, strength=40) for other in A + B)])
    assert groups == [(*A, 9), (*B, 9)]


def test_two_links_with_no_common_end_join_two_groups():
    assert members([*TWO_GROUPS, alike(3, 4, 10), alike(2, 5, 10)]) == [A + B]


def test_a_collage_is_in_both_groups_with_a_box_for_each():
    links = [*TWO_GROUPS, *(inside(a, 9, LEFT, 500) for a in A), *(inside(b, 9, RIGHT, 500) for b in B)]
    assert [(sorted(group), group[9]) for group in scenes(links)] == [([*A, 9], LEFT), ([*B, 9], RIGHT)]


def test_views_of_a_collage_do_not_join_its_parts():
    links = [alike(8, 9), *(inside(part, n, box) for part, box in ((1, LEFT), (2, RIGHT)) for n in (8, 9))]
    assert members(links) == [(1, 8, 9), (2, 8, 9)]


def test_a_run_of_frames_is_one_group():
    assert members([alike(n, n + step) for n in range(2000) for step in (1, 2)]) == [tuple(range(2002))]


def test_the_order_of_links_decides_nothing():
    links = [*TWO_GROUPS, alike(3, 4), inside(7, 1, LEFT), inside(7, 2, LEFT), inside(7, 5, RIGHT)]
    assert scenes(links) == scenes(links[::-1])
