import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridsearch_core.base.arrays import ranges, starts_of
from gridsearch_core.store.postings import MAX_PICTURES, MAX_ROWS, InvertedLists

# Few terms in many rows are listed densely, and scattered ones sparsely.
DENSE = st.lists(st.lists(st.sampled_from([0, 2]), min_size=30, max_size=60), min_size=2, max_size=4)
SPARSE = st.lists(st.lists(st.sampled_from([0, 1, 5, 70_000, 2**32 - 1]), max_size=8), min_size=1, max_size=6)


@given(DENSE | SPARSE)
def test_lists_equal_a_dictionary(pictures):
    rows = [(picture, row, term) for picture, terms in enumerate(pictures) for row, term in enumerate(terms)]
    picture, row, term = np.array(rows, np.int64).reshape(-1, 3).T
    starts = starts_of([len(terms) for terms in pictures])
    lists, order = InvertedLists.build(term, starts)
    asked = [5, 0, 1, 2, 3, 0, 70_000, 2**32 - 1]
    for wanted, start, stop in zip(asked, *lists.find(np.array(asked)), strict=True):
        found = [divmod(posting, MAX_ROWS) for posting in lists.postings[start:stop].tolist()]
        assert found == [(p, r) for p, r, t in rows if t == wanted]
    assert order[lists.positions(picture, row, term)].tolist() == list(range(len(rows)))
    assert lists.rows(starts).tolist() == order.tolist()
    assert lists.is_sound(starts)


def test_the_last_row_of_the_last_picture_fits_a_posting():
    term = np.zeros(MAX_ROWS, np.int64)
    term[-1] = 1
    lists, _ = InvertedLists.build(term, starts_of([0] * (MAX_PICTURES - 1) + [MAX_ROWS]))
    (start,), (stop,) = lists.find(np.array([1]))
    assert lists.postings[start:stop].tolist() == [2**32 - 1]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint64])
def test_ranges_can_index_whatever_type_they_came_from(dtype):
    assert np.arange(9)[ranges(np.array([5, 3, 0], dtype), np.array([8, 3, 2], dtype))].tolist() == [5, 6, 7, 0, 1]
