import cv2
import numpy as np
import pytest
from gridsearch_plugins.extractors.hessian_sift import HessianSift
from gridsearch_plugins.extractors.rootsift import RootSift
from gridsearch_plugins.extractors.sift import Sift

from gridsearch_core.demo import LOGO_NAMES, draw_scene


@pytest.fixture(scope="module")
def pixels():
    """A part of a scene."""
    scene = draw_scene(0, LOGO_NAMES[:1])
    return np.array(scene.image.crop(scene.boxes[LOGO_NAMES[0]]).resize((257, 193)))


def nearest(features, others):
    """For each feature, the other with the most similar vector, and the distance between their vectors."""
    distances = np.linalg.norm(features.vectors[:, None].astype(np.float32) - others.vectors, axis=2)
    return others[distances.argmin(axis=1)], distances.min(axis=1)


def frame_errors(points, others):
    return np.linalg.norm(points.frames() - others.frames(), axis=(1, 2)) / points.scale


def test_sift_is_opencvs_with_points_counted_from_the_corner(pixels):
    features = Sift().extract(pixels, None, False)
    detector = cv2.SIFT.create(enable_precise_upscale=True)
    keypoints, vectors = detector.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    assert len(features) == len(keypoints) > 100
    for keypoint, vector in zip(keypoints, vectors, strict=True):
        own = features.points[(features.vectors == vector).all(axis=1)]
        expected = [*np.add(keypoint.pt, 0.5), keypoint.size / 2, np.radians(keypoint.angle)]
        np.testing.assert_allclose([*own.xy[0], own.scale[0], own.angle[0]], expected, atol=1e-3)


def test_rootsift_is_the_root_of_the_shares(pixels):
    plain, root = (extractor().extract(pixels, None, False).vectors for extractor in (Sift, RootSift))
    np.testing.assert_allclose(root, 512 * np.sqrt(plain / plain.sum(axis=1, keepdims=True)), atol=0.501)


@pytest.mark.parametrize("kind", [Sift, HessianSift])
def test_the_limits_on_features_hold(pixels, kind):
    extractor = kind(max_features=20, query_features=30, query_tilts=(2.0,))
    assert [len(extractor.extract(pixels, None, is_query)) for is_query in (False, True)] == [20, 30]


@pytest.mark.parametrize("is_query", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (50, 50)])
@pytest.mark.parametrize("kind", [RootSift, HessianSift])
def test_a_flat_picture_has_no_features(shape, is_query, kind):
    extractor = kind(fold_polarity=True, query_tilts=(2.0,))
    assert extractor.extract(np.full((*shape, 3), 90, np.uint8), None, is_query).vectors.shape == (0, 128)


@pytest.mark.parametrize("kind", [RootSift, HessianSift])
def test_folding_gives_a_negative_the_same_features_with_the_other_polarity(pixels, kind):
    features, negative = (kind(fold_polarity=True).extract(each, None, False) for each in (pixels, 255 - pixels))
    twins, distances = nearest(features, negative)
    assert np.mean(distances < 30) > 0.9
    assert np.mean(twins.points.polarity != features.points.polarity) > 0.9
    assert np.median(frame_errors(features.points, twins.points)) < 0.02
    assert np.median(nearest(*(RootSift().extract(each, None, False) for each in (pixels, 255 - pixels)))[1]) > 100


@pytest.mark.parametrize(
    ("options", "linear"),
    [
        ({"query_tilts": (2.5,)}, [[0.4, 0], [0, 1]]),
        ({"query_tilts": (2.5,)}, [[0.7, -0.3], [-0.3, 0.7]]),
    ],
    ids=["tilt", "diagonal tilt"],
)
def test_a_view_finds_the_changed_picture_and_maps_back(pixels, options, linear):
    matrix = np.column_stack([linear, [128.5, 96.5] - np.dot(linear, [128.5, 96.5])])
    from_centres = np.column_stack([linear, matrix[:, 2] + np.dot(linear, [0.5, 0.5]) - 0.5])
    smooth = cv2.GaussianBlur(pixels, (0, 0), 0.8)
    changed = cv2.warpAffine(smooth, from_centres, (257, 193), borderMode=cv2.BORDER_REPLICATE)
    stored = RootSift(**options).extract(changed, None, False)

    def matched(extractor):
        twins, distances = nearest(stored, extractor.extract(pixels, None, True))
        return stored.points[distances < 120], twins.points[distances < 120].transformed(matrix)

    points, mapped = matched(RootSift(**options))
    assert len(points) > max(20, 2 * len(matched(RootSift())[0]))
    assert np.median(np.linalg.norm(points.xy - mapped.xy, axis=1)) < 0.3
    assert np.median(frame_errors(points, mapped)) < 0.2


def test_a_mask_keeps_a_querys_features_on_the_object(pixels):
    mask = np.zeros(pixels.shape[:2], bool)
    mask[:, :100] = True
    points = Sift().extract(pixels, mask, True).points
    assert len(points) > 20
    assert (points.xy[:, 0] - 2.2 * points.scale < 101).all()
