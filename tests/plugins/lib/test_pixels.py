"""The kernels that compare pixels, against plain NumPy, and the alignment that rests on them."""

import cv2
import numpy as np
import pytest
from gridsearch_plugins.lib.matching.agreement import agreement_of, shading_of
from gridsearch_plugins.lib.matching.alignment import Frame, _fit_shifts, align
from gridsearch_plugins.lib.matching.warping import warped
from gridsearch_plugins.lib.matching.windows import CELL, best_shifts, window_sums
from gridsearch_plugins.lib.vision.edge_fields import PAD, _histograms, descriptors_of, edges_of

from gridsearch_core.demo import draw_logo, draw_scene
from gridsearch_core.plugin import Crop, Example

LOGO = np.asarray(draw_logo("volpek"))
EXAMPLE = Example((0, 0, 320, 320), {}, {}, pixels=LOGO)
CORNERS = np.array([(0, 0, 1), (320, 0, 1), (320, 320, 1), (0, 320, 1)])
POSE = np.array([[0.6, -0.2, 200], [0.2, 0.6, 60], [0, 0, 1]])
shapes = pytest.mark.parametrize("shape", [(1, 16, 16), (3, 24, 40), (19, 32, 16), (2, 16, 24)], ids=str)


def random_patches(count, height, width, seed=0):
    patches = np.random.default_rng(seed).integers(0, 256, (count, height + 2 * PAD, width + 2 * PAD), np.uint8)
    patches[1:2] = 77
    return patches


def windows_of(height, width):
    """The top and left of each in a padded patch."""
    return [(PAD + y, PAD + x) for y in range(0, height - CELL, CELL) for x in range(0, width - CELL, CELL)]


def window(array, top, left):
    return array[..., top : top + 2 * CELL, left : left + 2 * CELL].astype(float)


@shapes
def test_edges_are_sobel_s_gradient_and_its_doubled_angle(shape):
    patches = random_patches(*shape)
    for patch, edges in zip(patches, edges_of(patches), strict=True):
        gx, gy = (np.pad(cv2.Sobel(patch, cv2.CV_64F, *order)[1:-1, 1:-1] / 8, 1) for order in ((1, 0), (0, 1)))
        length = np.hypot(gx, gy)
        doubled = (gx + 1j * gy) ** 2 / (length + 1e-3) / np.sqrt(length + length.mean() + 1)
        np.testing.assert_allclose(edges, [gx, gy, doubled.real, doubled.imag], atol=1e-4)


def test_warps_are_opencv_s_after_a_blur_that_follows_the_zoom():
    random = np.random.default_rng(0)
    shapes, zooms = [(40, 57), (1, 1), (90, 16), (3, 70), (200, 230)], [0.5, 1, 1.4, 3, 20]
    crops = [Crop(random.integers(0, 256, (h, w), np.uint8), (10, 20, 10 + 2 * w, 20 + 2 * h)) for h, w in shapes]
    moves = np.array([[[0.8 * zoom, -0.6 * zoom, 3.3], [0.6 * zoom, 0.8 * zoom, -2.1]] for zoom in zooms])
    patches = warped(crops, 2 * moves + [[0, 0, 10], [0, 0, 20]], (24, 16))
    for patch, crop, move, zoom in zip(patches, crops, moves, zooms, strict=True):
        pixels, blur = crop.pixels.astype(np.float32), 0.55 * np.clip(zoom**2 - 0.3, 0, 100) ** 0.5
        if blur > 0.4:
            pixels = cv2.GaussianBlur(pixels, (2 * round(2 * blur) + 1,) * 2, blur, borderType=cv2.BORDER_REPLICATE)
        move[:, 2] += move[:, :2].sum(axis=1) / 2 - 0.5
        expected = cv2.warpAffine(
            pixels, move, (24, 16), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        )
        np.testing.assert_allclose(patch, expected, atol=0.6)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -1e30, 1e300])
def test_a_wild_transform_reads_only_its_own_crop(wild):
    crops = [Crop(np.full((9, 9), grey, np.uint8), (0, 0, 9, 9)) for grey in (10, 200)]
    with np.errstate(all="ignore"):
        patches = warped(crops, np.array([[[wild, 1, 0], [1, -wild, wild]]] * 2), (24, 16))
    assert np.ptp(patches, axis=(1, 2)).tolist() == [0, 0] and patches[:, 0, 0].tolist() == [10, 200]


@shapes
def test_each_pixel_votes_for_the_directions_near_its_own(shape):
    count, height, width = shape
    edges = edges_of(random_patches(*shape))
    gradient = (edges[:, :1] + 1j * edges[:, 1:2].astype(float))[..., PAD:-PAD, PAD:-PAD]
    near = np.cos(2 * np.angle(gradient) - np.arange(8)[:, None, None] * np.pi / 4).clip(0)
    expected = (abs(gradient) * near**4).reshape(count, 8, height // 4, 4, width // 4, 4).sum(axis=(3, 5))
    np.testing.assert_allclose(_histograms(edges), expected, rtol=1e-4, atol=1e-2)


@shapes
@pytest.mark.parametrize("reach", [2, 3])
def test_every_window_is_correlated_at_every_shift(shape, reach):
    example, fields = edges_of(random_patches(1, *shape[1:], seed=1))[0, 2:], edges_of(random_patches(*shape))[:, 2:]
    places, steps = windows_of(*shape[1:]), range(-reach, reach + 1)
    faint = 0.05 * np.mean([(window(example, *place) ** 2).sum() for place in places])

    def correlation(ours, theirs):
        energies = ((ours**2).sum() + faint) * ((theirs**2).sum(axis=(1, 2, 3)) + faint)
        return (ours * theirs).sum(axis=(1, 2, 3)) / np.sqrt(energies)

    expected = [
        [correlation(window(example, y, x), window(fields, y + dy, x + dx)) for y, x in places]
        for dy in steps
        for dx in steps
    ]
    shifts = np.array([(dx, dy) for dy in steps for dx in steps])
    merit = np.array(expected).T - 0.045 * (shifts**2).sum(axis=1) / reach**2
    weight = np.exp((merit - merit.max(axis=-1, keepdims=True)) / 0.03)
    found = best_shifts(edges_of(random_patches(1, *shape[1:], seed=1))[0], edges_of(random_patches(*shape)), reach)
    np.testing.assert_allclose(found[0], merit.max(axis=-1), atol=1e-5)
    np.testing.assert_allclose(found[1], weight @ shifts / weight.sum(axis=-1, keepdims=True), atol=1e-3)


def test_shifts_are_fitted_by_least_squares_and_again_without_the_outliers():
    random = np.random.default_rng(0)
    roots, at = random.normal(size=(20, 2, 2)), np.column_stack([random.uniform(-1, 1, (20, 2)), np.ones(20)])
    across, shifts = roots @ roots.mT, random.normal(size=(3, 20, 2))
    trusts = random.uniform(-0.3, 1, (3, 20)).clip(0)
    design = np.array([np.kron(np.eye(2), place) for place in at])
    for found, shift, trust in zip(_fit_shifts(across, at, shifts, trusts), shifts, trusts, strict=True):
        weight = trust
        for _ in range(2):
            pull = design.mT @ across * weight[:, None, None]
            system = (pull @ design).sum(axis=0) + 0.01 * (weight.sum() + 0.02 * 20) * np.eye(6)
            change = np.linalg.solve(system, np.einsum("kia,ka->i", pull, shift))
            left = shift - design @ change
            weight = trust / (1 + np.einsum("ka,kab,kb->k", left, across, left) / 0.7)
        np.testing.assert_allclose(found.ravel(), change, atol=1e-9)


@shapes
def test_windows_are_summed_at_their_own_shifts(shape):
    patches, places = random_patches(*shape), windows_of(*shape[1:])
    example, edges = edges_of(random_patches(1, *shape[1:], seed=1))[0], edges_of(patches)
    shifts = np.random.default_rng(2).integers(-3, 4, (len(patches), len(places), 2))
    sums = window_sums(example, edges, patches, shifts)
    for n, k in np.ndindex(shifts.shape[:2]):
        moved = places[k] + shifts[n, k, ::-1]
        ours, theirs = window(example[:2], *places[k]).reshape(2, -1), window(edges[n, :2], *moved).reshape(2, -1)
        grey = window(patches[n], *moved)
        expected = [*(ours @ theirs.T).flat, *(theirs @ theirs.T).flat, grey.mean(), grey.min(), grey.max()]
        np.testing.assert_allclose(sums[n, k], expected, rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize("shift", [(0, 0), (2, -1), (-3, 3)])
def test_the_best_shift_is_the_true_one(shift):
    patch = random_patches(1, 32, 40)
    correlation, shifts = best_shifts(edges_of(patch)[0], edges_of(np.roll(patch, shift, (2, 1))), 3)
    np.testing.assert_allclose(shifts[0], [shift] * 12, atol=0.05)
    assert correlation.min() > 0.8


def test_a_descriptor_is_the_same_for_a_negative_and_unlike_another_object_s():
    other = Example((0, 0, 320, 320), {}, {}, pixels=np.asarray(draw_logo("marelune")))
    own = Frame(EXAMPLE, 64).patch
    vectors = descriptors_of(edges_of(np.concatenate([own, 255 - own, Frame(other, 64).patch, 0 * own])))
    same, negative, unlike, flat = vectors @ vectors[0]
    assert (same, negative, flat) == pytest.approx((1, 1, 0), abs=1e-3)
    assert unlike < 0.5


def test_lettering_has_less_shading_than_a_scene():
    grey = np.asarray(draw_scene(0).image.convert("L"))
    assert shading_of(np.uint8(grey > 128) * 255) < -3 < shading_of(grey)


def placed(width=500):
    """The logo under POSE, in a picture of this width."""
    centred = POSE @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]] - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
    return cv2.warpAffine(cv2.cvtColor(LOGO, cv2.COLOR_RGB2GRAY), centred[:2], (width, 400), borderValue=200)


def aligned(frame, pixels, transform, reach=2):
    size = pixels.shape[::-1]
    return align(frame, [Crop(pixels, (0, 0, *size))], transform[None], np.array([size]), reach)


@pytest.mark.parametrize("is_negative", [False, True])
@pytest.mark.parametrize(
    "error",
    [
        [[0, 0, 14], [0, 0, -10]],
        [[0.08, 0, -13], [0, -0.06, 10]],
        [[0, -0.07, 11], [0.07, 0, -11]],
        [[0, 0.08, -5], [0, 0, 6]],
    ],
    ids=["shift", "stretch", "turn", "shear"],
)
def test_alignment_removes_a_small_affine_error(error, is_negative):
    def worst(transform):
        return np.linalg.norm(CORNERS @ (transform - POSE).T, axis=1).max()

    pixels, wrong = 255 - placed() if is_negative else placed(), POSE @ (np.eye(3) + np.pad(error, ((0, 1), (0, 0))))
    rough = aligned(Frame(EXAMPLE, 32), pixels, wrong, 3).transforms[0]
    assert worst(wrong) > 9
    assert worst(aligned(Frame(EXAMPLE, 64), pixels, rough).transforms[0]) < 1.5


def test_alignment_leaves_a_transform_alone_where_there_is_nothing_to_see():
    found = aligned(Frame(EXAMPLE, 64), np.full((400, 500), 90, np.uint8), POSE)
    np.testing.assert_allclose(found.transforms[0], POSE, atol=1e-6)


def test_what_lies_outside_the_picture_does_not_count_against_the_object():
    frame, blanked = Frame(EXAMPLE, 64), placed()
    blanked[:, 264:] = 128
    whole, cut, hidden = (agreement_of(frame, aligned(frame, each, POSE)) for each in (placed(), placed(264), blanked))
    assert (whole.visible[0], cut.visible[0], hidden.visible[0]) == pytest.approx((1, 0.5, 1), abs=0.1)
    assert whole.detail[0] > 0.95 and cut.detail[0] > 0.8 > hidden.detail[0]
