"""Sparse scores, against dense grids."""

from types import SimpleNamespace

import numpy as np
import pytest

from gridsearch_core.plugin import Scores

PICTURES, CELLS = 30, 6


@pytest.mark.parametrize("count", [0, 1, 20, 300])
@pytest.mark.parametrize("kind", [np.int32, np.uint64])
def test_bounds_candidates_and_grids_equal_those_of_dense_grids(count, kind):
    random = np.random.default_rng(count)
    allowed = random.random(PICTURES) < 0.8
    field = SimpleNamespace(alive=np.ones(PICTURES, bool), allowed=allowed, grid_shapes=np.tile([2, 3], (PICTURES, 1)))
    picture, cell, value = random.integers((0, 0, -3), (PICTURES, CELLS, 4), (count, 3)).T
    scores = Scores(field, picture.astype(kind), cell.astype(kind), value.astype(np.float32))
    dense, bounds = np.zeros((PICTURES, CELLS)), np.bincount(picture, value.clip(0), PICTURES)
    np.add.at(dense, (picture, cell), value)
    asked = random.permutation(PICTURES)[:20]
    np.testing.assert_array_equal(scores.bounds, bounds)
    np.testing.assert_array_equal(scores.bounds_of(asked), bounds[asked])
    np.testing.assert_array_equal(scores.grids(asked)[0], dense[asked].ravel())
    assert scores.candidates.tolist() == sorted(set(picture[allowed[picture]]), key=lambda n: (-bounds[n], n))
