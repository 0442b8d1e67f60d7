import numpy as np
import pytest
from gridsearch_plugins.lib.vision.window_layout import levels

from gridsearch_core.store.postings import MAX_ROWS

SIZES = [(1, 1), (800, 3), (411, 410), (800, 600), (1080, 18000), (65000, 490), (821, 38900), (5657, 5657)]


@pytest.mark.parametrize("patches", [4, 12, 32])
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_every_level_covers_the_picture_within_the_row_limit(size, patches):
    layout = list(levels(*size, patches))
    assert layout[-1].boxes(*size).tolist() == [[0, 0, *size]]
    for level in layout:
        boxes, ones = level.boxes(*size), np.ones((patches, patches, 1))
        assert boxes[:, :2].min(axis=0).tolist() == [0, 0] and boxes[:, 2:].max(axis=0).tolist() == list(size)
        seen = level.joined([ones] * len(boxes))
        assert seen.min() >= 1 and seen.size <= MAX_ROWS


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_the_finest_windows_are_as_small_in_any_picture(size):
    boxes = next(levels(*size, 12)).boxes(*size)
    assert (boxes[:, 2:] - boxes[:, :2]).max() < 550


def test_a_windows_patches_lie_under_its_box():
    level = next(levels(1200, 700, 12))
    for box, alone in zip(level.boxes(1200, 700), np.eye(6), strict=True):
        grid = level.joined([np.full((12, 12, 1), each) for each in alone])[..., 0]
        y, x = np.nonzero(grid)
        edges = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])
        assert np.allclose(box, edges * np.tile(np.divide((1200, 700), grid.shape[::-1]), 2))
