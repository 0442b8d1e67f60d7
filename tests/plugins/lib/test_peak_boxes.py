import cv2
import numpy as np
import pytest
from gridsearch_plugins.lib.geometry import peak_boxes as module
from gridsearch_plugins.lib.geometry.fits import overlap_of
from gridsearch_plugins.lib.geometry.peak_boxes import FINER, peak_boxes


def boxes_of(maps, aspect=1.0, wanted=1):
    cells, shapes = np.concatenate([each.ravel() for each in maps]), np.array([each.shape for each in maps])
    return peak_boxes(cells.astype(np.float32), shapes, shapes[:, ::-1], aspect, np.full(len(maps), wanted))


def plain_values(cells, aspect):
    """Of every box that holds the peak, by its edges on the finer grid."""
    fine = cv2.resize(cells.astype(np.float32), None, fx=FINER, fy=FINER, interpolation=cv2.INTER_LINEAR)
    (rows, columns), (y, x) = fine.shape, np.unravel_index(fine.argmax(), fine.shape)
    gains, values = np.minimum(fine / fine.max(), module._ENOUGH) - module._COST, {}
    for x0, y0, right, down in np.ndindex(x + 1, y + 1, columns - x, rows - y):
        x1, y1 = x + 1 + right, y + 1 + down
        shape = np.exp(-module._SHAPE * np.log((x1 - x0) / (y1 - y0) / aspect) ** 2)
        value = gains[y0:y1, x0:x1].sum() / np.sqrt((x1 - x0) * (y1 - y0)) * shape
        values[x0, y0, x1, y1] = value
    return values


@pytest.mark.parametrize("seed", range(8))
def test_the_box_is_nearly_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    (height, width), (y, x), cells = random.integers(2, 5, 2), random.integers(0, 4, 2), random.uniform(0, 0.1, (7, 9))
    cells[y : y + height, x : x + width] = random.uniform(0.5, 1, (height, width))
    values, (_, (box,)) = plain_values(cells, width / height), boxes_of([cells], width / height)
    assert values[tuple(np.rint(box * [9, 7, 9, 7] * FINER))] > 0.97 * max(values.values())
    assert overlap_of(box, (x / 9, y / 7, (x + width) / 9, (y + height) / 7)) > 0.5


def test_each_peak_gives_one_box_and_an_empty_map_none():
    cells = np.zeros((6, 12))
    cells[1:4, 1:4], cells[2:5, 8:11] = 0.6, 0.9
    owners, boxes = boxes_of([np.zeros((3, 3)), cells, np.ones((1, 1))], wanted=5)
    assert owners.tolist() == [1, 1, 2]
    np.testing.assert_allclose(boxes[:2] * [12, 6, 12, 6], [(8, 2, 11, 5), (1, 1, 4, 4)], atol=0.5)
    assert boxes[2].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (2, 2)])
@pytest.mark.parametrize("aspect", [1e-4, 1, 1e4])
def test_a_box_has_an_area_inside_any_map(shape, aspect):
    _, boxes = boxes_of([np.random.default_rng(0).uniform(size=shape)], aspect, wanted=3)
    assert (
        len(boxes) and (boxes[:, :2] >= 0).all() and (boxes[:, 2:] <= 1).all() and (boxes[:, :2] < boxes[:, 2:]).all()
    )
