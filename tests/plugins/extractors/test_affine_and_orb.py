import cv2
import numpy as np
import pytest
from gridsearch_plugins.extractors.hessian_affine import HessianAffine
from gridsearch_plugins.extractors.orb import Orb
from gridsearch_plugins.extractors.sift import Sift
from gridsearch_plugins.lib.vision.shape_adaptation import adapted_shapes, warped_patches
from gridsearch_plugins.lib.vision.tilted_views import tilted

from gridsearch_core.demo import LOGO_NAMES, draw_scene


@pytest.fixture(scope="module")
def grey():
    return np.array(draw_scene(0, LOGO_NAMES[:2]).image.convert("L"))


def extracted(extractor, grey, is_query=False, mask=None):
    return extractor.extract(cv2.cvtColor(np.ascontiguousarray(grey), cv2.COLOR_GRAY2RGB), mask, is_query)


def stretch(elongation, angle):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return turn @ np.diag([elongation**0.5, elongation**-0.5]) @ turn.T


def shape_at_centre(image, limit=6.0):
    place, radius = np.full((1, 2), 60, np.float32), np.full(1, 30, np.float32)
    return adapted_shapes(image[None].astype(np.float32), np.zeros(1, int), place, radius, limit)[0]


def blob(shape):
    offsets = np.indices((121, 121))[::-1].reshape(2, -1) - 60
    return 200 * np.exp(-np.square(np.linalg.solve(shape, offsets)).sum(axis=0) / (2 * 8**2)).reshape(121, 121)


@pytest.mark.parametrize(("elongation", "angle"), [(1, 0), (2, 0), (3, 0.6), (4, 2.0)])
def test_an_elliptical_blob_gets_its_own_shape(elongation, angle):
    shape = stretch(elongation, angle)
    found = shape_at_centre(blob(shape))
    np.testing.assert_allclose(np.linalg.solve(shape, found), np.eye(2), atol=0.07)
    assert np.linalg.det(found) == pytest.approx(1, abs=1e-4)


def test_flat_ground_an_edge_and_too_long_a_blob_have_no_shape():
    edge = np.tanh((np.indices((121, 121)).sum(axis=0) - 120) / 5)
    assert np.isnan([shape_at_centre(image, 3.0) for image in (0 * edge, edge, blob(stretch(4, 1)))]).all()


def test_a_patch_is_the_picture_seen_through_the_shape():
    y, x = np.indices((50, 60), np.float32)
    shape = np.array([[[1.5, 0.3], [-0.2, 0.8]]], np.float32)
    place, step = np.array([[55.2, 20.7]], np.float32), np.full(1, 2, np.float32)
    across, down = place.T + 2 * shape[0] @ (np.indices((9, 9))[::-1].reshape(2, -1) - 4)
    patch = warped_patches((x * y + x)[None], np.zeros(1, int), place, step, shape, 9)  # bilinear, so sampled exactly
    np.testing.assert_allclose(patch.ravel(), across.clip(0, 59) * (down + 1), atol=0.05)


def right_matches(extractor, grey, tilt):
    """Where each feature whose nearest vector is at the right place should be in the tilted view, and where it is."""
    view, _, back = tilted(grey, grey, tilt, 0.7, 0)
    original, seen = extracted(extractor, grey), extracted(extractor, view)
    nearest = cv2.batchDistance(seen.vectors, original.vectors, -1, normType=cv2.NORM_L2, K=1)[1][:, 0]
    expected = original.points[nearest].transformed(np.linalg.inv(back))
    right = np.linalg.norm(expected.xy - seen.points.xy, axis=1) < 3
    return expected[right], seen.points[right]


def test_affine_regions_match_under_a_strong_tilt_and_their_frames_follow_it(grey):
    expected, found = right_matches(HessianAffine(max_features=1500), grey, 3)
    assert len(found) > max(40, 3 * len(right_matches(Sift(max_features=1500), grey, 3)[0]))
    errors = np.linalg.solve(expected.frames(), found.frames()) - np.eye(2)
    assert np.median(np.linalg.norm(errors, axis=(1, 2))) < 0.4  # a round frame would be 0.8 off


def test_orb_is_opencvs_and_its_points_turn_with_the_picture(grey):
    features, turned = extracted(Orb(max_features=500), grey), extracted(Orb(max_features=500), grey[::-1, ::-1])
    _, vectors = cv2.ORB.create(500, 1.2, 10, 16, fastThreshold=10).detectAndCompute(grey, None)
    assert sorted(features.vectors.tolist()) == sorted(vectors.tolist())
    distances = np.bitwise_count(features.vectors[:, None] ^ turned.vectors).sum(axis=2)
    twins = turned.points[distances.argmin(axis=1)]
    expected = features.points.transformed(np.array([[-1, 0, grey.shape[1]], [0, -1, grey.shape[0]]]))
    assert np.quantile(np.linalg.norm(twins.xy - expected.xy, axis=1), 0.9) < 0.05
    assert np.quantile(abs(twins.frames() - expected.frames()).max(axis=(1, 2)) / twins.scale, 0.9) < 0.05


@pytest.mark.parametrize("kind", [HessianAffine, Orb])
def test_the_limits_on_features_and_the_mask_hold(grey, kind):
    extractor, mask = kind(max_features=300, query_features=60, query_tilts=(2.0,)), np.zeros(grey.shape, bool)
    mask[:, :200] = True
    assert 250 < len(extracted(extractor, grey)) <= 300
    points = extracted(extractor, grey, True, mask).points
    assert 30 < len(points) <= 60
    assert (points.xy[:, 0] < 201 + 3 * points.scale).all()


@pytest.mark.parametrize("is_query", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (50, 50)])
@pytest.mark.parametrize(("kind", "width"), [(HessianAffine, 128), (Orb, 32)])
def test_a_flat_picture_has_no_features(shape, is_query, kind, width):
    assert extracted(kind(query_tilts=(2.0,)), np.full(shape, 90, np.uint8), is_query).vectors.shape == (0, width)
