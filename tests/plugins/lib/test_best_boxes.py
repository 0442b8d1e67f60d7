import numpy as np
import pytest
from gridsearch_plugins.lib.geometry import best_boxes as module


@pytest.mark.parametrize("by_rows", [False, True])
def test_a_search_that_runs_out_of_room_starts_again(by_rows, monkeypatch):
    grids = np.random.default_rng(0).integers(-8, 9, (7, 30)) / 4
    given = grids.ravel(), 30 * np.arange(8), np.full((7, 2), (5, 6)), grids.clip(0).sum(axis=1), 5, -np.inf, by_rows
    expected = module.best_boxes(*given)
    monkeypatch.setattr(module, "_FIRST_ROOM", 0)
    assert len(expected[0]) == 5
    np.testing.assert_equal(module.best_boxes(*given), expected)
