import cv2
import numpy as np
import pytest
from gridsearch_plugins.lib.vision.tilted_views import tilted


@pytest.mark.parametrize(("tilt", "direction"), [(1, 0), (1.7, 0), (1.7, np.pi / 4), (3, np.pi / 2), (1, 2.0)])
@pytest.mark.parametrize("border", [5, 70])
def test_a_view_shows_the_object_and_its_border_and_leads_back_to_it(tilt, direction, border):
    y, x = np.indices((100, 140)) + 0.5
    grey = np.rint(250 * np.exp(-((x - 52) ** 2 + (y - 61) ** 2) / 50)).astype(np.uint8)
    mask = ((abs(x - 52) < 25) & (abs(y - 61) < 20)).astype(np.uint8)
    view, view_mask, back = tilted(grey, mask, tilt, direction, border)
    assert cv2.boundingRect(view_mask) == (border, border, view.shape[1] - 2 * border, view.shape[0] - 2 * border)
    for image, within in ((view, 0.1), (view_mask, 1)):
        moments = cv2.moments(image)
        centre = moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5, 1
        np.testing.assert_allclose(back @ centre, (52, 61, 1), atol=within)


def test_an_object_that_is_squeezed_to_nothing_leaves_the_whole_view():
    view, mask, _ = tilted(np.zeros((3, 8), np.uint8), np.eye(3, 8, dtype=np.uint8)[:, ::-1].copy(), 8, 0, 0)
    assert view.shape == mask.shape == (3, 1)
    assert not mask.any()
