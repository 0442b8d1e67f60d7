from itertools import combinations, product

import numpy as np
import pytest
from gridsearch_plugins.localizers.branch_and_bound import BranchAndBound
from hypothesis import given
from hypothesis import strategies as st
from toys import SIZE, context_of, dotted, make_index

from gridsearch_core.plugin import Scores

SHAPES = [(SIZE, SIZE), (10, SIZE), (SIZE, 16), (40, SIZE), (SIZE, 70)] * 3
CELLS = {"fine": 16, "cut short": 40, "whole": None}
# Quarters add up exactly, so ties are real.
VALUES = {"mixed": (-8, 9), "ties": (-1, 2), "negative": (-8, 0), "zero": (0, 1), "mostly negative": (-20, 3)}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    pictures = {str(seed): dotted(seed, shape=shape) for seed, shape in enumerate(SHAPES)}
    fields = {f"cell{cell}": {"use": "visual_words", "features": "dots", "cell": cell} for cell in CELLS.values()}
    index = make_index(tmp_path_factory.mktemp("grids"), pictures, index={"fields": fields})
    index.remove("3")
    return context_of(index, dotted(0)).collection


def best_sum(grid):
    rows, columns = (combinations(range(length + 1), 2) for length in grid.shape)
    return max(grid[top:bottom, left:right].sum() for (top, bottom), (left, right) in product(rows, columns))


@pytest.mark.parametrize("branch", ["edges", "rows"])
@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
@given(
    seed=st.integers(0, 2**32),
    values=st.sampled_from(list(VALUES.values())),
    entries=st.sampled_from([0, 3, 30, 400]),
    background=st.lists(st.integers(-4, 0), max_size=4),
    count=st.sampled_from([1, 2, 3, 5, 100]),
)
def test_it_equals_brute_force(collection, branch, cell, seed, values, entries, background, count):
    random, field, side = np.random.default_rng(seed), collection.fields[f"cell{cell}"], cell or SIZE
    picture = random.integers(0, len(field.grid_shapes), entries)
    cells, value = random.integers(0, field.grid_shapes[picture].prod(axis=1)), random.integers(*values, entries) / 4
    table = np.array(background or [0]) / 4
    grids = {}
    for number in set(picture.tolist()) & set(collection):
        grid = table.take(field.grid_masses(np.array([number])), mode="clip")
        np.add.at(grid, cells[picture == number], value[picture == number])
        grids[number] = grid.reshape(field.grid_shapes[number])

    scores = Scores(field, picture, cells, value, ((field, table),) if background else ())
    found = BranchAndBound(branch=branch).locate(scores, count)

    assert [candidate.score for candidate in found] == sorted(map(best_sum, grids.values()), reverse=True)[:count]
    assert len({candidate.picture for candidate in found}) == len(found)
    for candidate in found:
        left, top, right, bottom = (-(-edge // side) for edge in candidate.box)
        boxed = grids[candidate.picture][top:bottom, left:right]
        assert boxed.size
        assert boxed.sum() == candidate.score
        assert (candidate.box[2:] <= field.sizes[candidate.picture]).all()
