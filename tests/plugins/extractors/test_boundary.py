import cmath
import math

import cv2
import numpy as np
import pytest
from gridsearch_plugins.extractors.boundary import Boundary, evenly_spaced, fourier_magnitudes
from gridsearch_plugins.rerankers.boundary import BoundaryReranker
from PIL import Image

from gridsearch_core import ConfigError, Index, QueryError, check_config
from gridsearch_core.plugin import Candidate

BLANK = np.full((90, 120, 3), 128, np.uint8)


def polygon(lobes, zoom=1.0, turn=0.0, centre=(160, 120)):
    angle = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    radius = zoom * (60 + 22 * np.cos(lobes * angle) + 6 * np.sin(2 * angle))
    return np.column_stack([radius * np.cos(angle + turn), radius * np.sin(angle + turn)]) + centre


def scene(*shape, **pose):
    """An orange object on a noisy blue backdrop that darkens to one side, and the object's mask."""
    mask = cv2.fillPoly(np.zeros((240, 320), np.uint8), [np.rint(polygon(*shape, **pose)).astype(np.int32)], 1) > 0
    backdrop = np.linspace(0.5, 1, 320)[:, None] * [70, 90, 220]
    pixels = np.where(mask[..., None], [220, 140, 40], backdrop) + np.random.default_rng(0).normal(0, 4, (240, 320, 3))
    return pixels.clip(0, 255).astype(np.uint8), mask


def vector(pixels, mask=None):
    return Boundary().extract(pixels, mask, False).vectors[0]


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_points_are_equally_far_apart_along_the_outline():
    points = evenly_spaced(np.array([[0, 0], [1, 0], [4, 0], [4, 2], [0, 2]]), 6)
    assert points.tolist() == [[0, 0], [2, 0], [4, 0], [4, 2], [2, 2], [0, 2]]


def test_magnitudes_follow_the_definition():
    points = np.random.default_rng(0).uniform(0, 50, (12, 2))
    distances = [math.dist(point, points.mean(axis=0)) for point in points]
    expected = [
        abs(sum(d / max(distances) * cmath.exp(-2j * math.pi * k * n / 12) for n, d in enumerate(distances))) / 12
        for k in range(7)
    ]
    assert fourier_magnitudes(points) == pytest.approx(expected)


def test_magnitudes_ignore_shift_scale_rotation_and_starting_point():
    moved = np.roll(evenly_spaced(polygon(3, 2.7, 1.1, (-40, 900)), 128), 37, axis=0)
    assert fourier_magnitudes(moved) == pytest.approx(fourier_magnitudes(evenly_spaced(polygon(3), 128)), abs=1e-9)


@pytest.mark.parametrize("pose", [{"centre": (205, 105)}, {"zoom": 0.6}, {"turn": 1.0}, {"zoom": 1.2, "turn": 2.5}])
def test_a_moved_object_stays_far_nearer_than_another_shape(pose):
    own = vector(scene(3)[0])
    assert np.linalg.norm(vector(scene(3, **pose)[0]) - own) < np.linalg.norm(vector(scene(4)[0]) - own) / 3


def test_segmentation_finds_the_object_and_fills_its_holes():
    pixels, mask = scene(5)
    pixels[110:130, 150:170] = pixels[0, 160]
    assert iou(Boundary(size=320).segment(pixels), mask) > 0.97


def test_a_box_chooses_among_objects_and_a_cut_out_is_taken_as_it_is():
    (small, wanted), (large, other) = scene(3, 0.5, centre=(60, 120)), scene(4, centre=(220, 120))
    pixels, box = np.where(other[..., None], large, small), np.zeros_like(wanted)
    box[65:175, 10:115] = True
    assert iou(Boundary(size=320).segment(pixels, box), wanted) > 0.9
    assert iou(Boundary(size=320).segment(np.zeros_like(pixels), other), other) > 0.99


@pytest.mark.parametrize("shape", [(90, 120), (1, 1), (1, 900)])
def test_a_plain_picture_has_no_outline(shape):
    assert Boundary().extract(np.full((*shape, 3), 77, np.uint8), None, False).vectors.shape == (0, 32)


def test_more_frequencies_than_the_samples_have_are_refused():
    with pytest.raises(ConfigError, match="only 9 frequencies"):
        check_config({"extends": "shapes", "index": {"features": {"boundary": {"extractor": {"samples": 16}}}}})


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("shapes") / "index", "shapes", threads=1) as index:
        index.add_image("blank", BLANK)
        for lobes in (3, 4, 5, 6):
            index.add_image(str(lobes), scene(lobes)[0], {"odd": lobes % 2})
        yield index


def test_shapes_preset_ranks_by_distance_between_outlines(shapes):
    query = scene(5, 0.7, 2.0)[0]
    hits = shapes.search(query)
    assert hits[0].id == "5"
    assert {hit.id for hit in hits} == set("3456")
    distance = np.linalg.norm(vector(query) - vector(scene(int(hits[-1].id))[0]))
    assert hits[-1].score == pytest.approx(1 / (1 + (distance / 0.15) ** 2), rel=0.1)
    assert {hit.id for hit in shapes.search(query, where={"odd": 0})} == set("46")
    assert {hit.id for hit in shapes.search([query, scene(3, 0.8)[0]], top=2)} == set("35")
    with pytest.raises(QueryError, match="no features"):
        shapes.search(BLANK)


def test_reranker_reorders_guesses_and_leaves_matches_first(shapes, monkeypatch):
    rerank, seen = BoundaryReranker.rerank, []

    def planted(self, query, candidates, context):
        number = {context.collection.id(picture): picture for picture in context.collection}
        given = [("3", 9.0, True), ("4", 8.9, True), ("6", 2.0, False), ("blank", 1.5, False), ("5", 1.0, False)]
        seen.extend(Candidate(number[name], score, (0, 0, 1, 1), match=match) for name, score, match in given)
        return rerank(self, query, seen[-5:], context)

    monkeypatch.setattr(BoundaryReranker, "rerank", planted)
    for lobes, order in (5, ["3", "4", "5", "6", "blank"]), (4, ["3", "4", "6", "blank", "5"]):
        hits = shapes.search(scene(lobes)[0], config={"search": {"rerankers": [{"use": "boundary", "weight": 2}]}})
        assert [hit.id for hit in hits] == order
        assert {hit.id: hit.score for hit in hits}["blank"] == 1.5


def test_reranker_names_the_field_that_it_lacks(shapes):
    with pytest.raises(ConfigError, match="no field 'edge'"):
        shapes.search(scene(3)[0], config={"search": {"rerankers": [{"use": "boundary", "field": "edge"}]}})


def test_products_is_hash_bits_with_outlines():
    products, hash_bits = check_config("products"), check_config("hash-bits")
    assert products["search"]["rerankers"].pop()["use"] == "boundary"
    del products["index"]["features"]["boundary"], products["search"]["features"]["boundary"]
    del products["index"]["fields"]["outline"]
    assert products == hash_bits


def test_segmentation_agrees_with_the_masks_of_views(data):
    overlaps = []
    for path in sorted((data / "views/images").iterdir())[::5]:
        with Image.open(path) as photo, Image.open(data / "views/masks" / f"{path.stem}.png") as mask:
            overlaps.append(iou(Boundary().segment(np.asarray(photo)), np.asarray(mask)))
    assert np.mean(overlaps) >= 0.8


def test_a_query_in_clutter_has_no_outline_if_contrast_is_demanded():
    clutter = np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8).repeat(10, axis=0).repeat(10, axis=1)
    plain = np.full_like(clutter, 200)
    clutter[30:90, 40:80] = plain[30:90, 40:80] = (255, 0, 0)
    extractor = Boundary(query_contrast=8)
    assert [len(extractor.extract(pixels, None, True)) for pixels in (plain, clutter)] == [1, 0]
    assert len(extractor.extract(clutter, None, False)) == 1
