"""Asking for every instance in a picture."""

import numpy as np
import pytest
from gridsearch_plugins.lib.geometry.consensus import Tolerances
from gridsearch_plugins.lib.geometry.fits import fit_points
from PIL import Image, ImageEnhance, ImageFilter
from plugins.presets.test_presets import overlap

from gridsearch_core import Index, search_batch
from gridsearch_core.demo import LOGO_NAMES, draw_logo, draw_scene
from gridsearch_core.plugin import Points

LOGO, OTHER = (draw_logo(name).convert("RGB") for name in LOGO_NAMES[:2])
WALL = [(x, y, x + 88, y + 88) for y in range(6, 1000, 100) for x in range(6, 1200, 100)]
SHELF = [(20, 20, 200, 200), *((20 + 90 * n, 300, 84 + 90 * n, 364) for n in range(6))]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    wall, shelf = Image.new("RGB", (1200, 1000), "white"), draw_scene(1).image.copy()
    for x, y, right, _ in WALL:
        wall.paste(LOGO.resize((right - x,) * 2), (x, y))
    dim = ImageEnhance.Contrast(LOGO.filter(ImageFilter.GaussianBlur(2))).enhance(0.6)
    for x, y, right, _ in SHELF:
        shelf.paste(dim.resize((right - x,) * 2), (x, y))
    shelf.paste(OTHER.resize((120, 120)), (300, 40))
    with Index.create(tmp_path_factory.mktemp("instances") / "idx") as index:
        index.add_images([("wall", wall, {}), ("shelf", shelf, {}), ("none", draw_scene(2).image, {})])
        yield index


def test_a_batch_boxes_every_instance_and_nothing_else(index):
    finding = search_batch(index, {"logo": [LOGO]}).queries["logo"]
    assert finding.complete
    assert len(finding.hits) == len(WALL) + len(SHELF)
    for name, wanted in {"wall": WALL, "shelf": SHELF}.items():
        boxes = [hit.box for hit in finding.hits if hit.id == name]
        assert all(max(overlap(box, true) for box in boxes) > 0.6 for true in wanted)


def test_a_number_of_instances_is_a_limit(index):
    assert sorted(hit.id for hit in index.search(LOGO, instances=2) if hit.match) == ["shelf"] * 2 + ["wall"] * 2


def test_a_picture_that_reaches_the_limit_is_not_complete(index, monkeypatch):
    for module in ("search.searcher", "api.reader"):
        monkeypatch.setattr(f"gridsearch_core.{module}.MAX_INSTANCES", 10)
    finding = search_batch(index, {"logo": [LOGO]}).queries["logo"]
    assert (sum(hit.id == "wall" for hit in finding.hits), finding.complete) == (10, False)


def test_fitting_ends_at_chance():
    random = np.random.default_rng(0)
    query = random.uniform(0, 100, (20, 2))
    stored = np.concatenate([query + 1000, query + 2000, random.uniform(0, 900, (60, 2))])
    ours, theirs = (
        Points(xy.astype("f4"), np.full(len(xy), 3, "f4"), np.zeros(len(xy), "f4")) for xy in (query, stored)
    )
    matches = ours, (0, 0, 100, 100), theirs, np.arange(100) % 20, np.ones(100, "f4"), np.array([0, 100])
    tolerances = Tolerances(0.08, 0.4, 1.6, 6, 0.5)
    assert fit_points(*matches, tolerances, 1000).score.shape[1] > 20
    assert fit_points(*matches, tolerances._replace(chance=4.0), 1000).score.shape == (1, 2)
