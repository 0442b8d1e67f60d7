"""The default pipeline on points whose scales, angles or both have been erased."""

from dataclasses import replace

import numpy as np
import pytest
from gridsearch_plugins.extractors.hessian_sift import HessianSift
from gridsearch_plugins.lib.geometry.pair_poses import Lacks, pair_support
from PIL import Image
from toys import plugin_of

from gridsearch_core import ConfigError, Index, check_config
from gridsearch_core.demo import draw_logo, draw_scene
from gridsearch_core.pipeline.config import load_pipeline
from gridsearch_core.pipeline.features import extract
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.plugin import Points


class Erased(HessianSift):
    without: tuple[str, ...] = ()

    def lacks(self):
        return set(self.without)

    def extract(self, pixels, mask, is_query):
        found = super().extract(pixels, mask, is_query)
        (dx, dy), _ = found.points.axes()
        frame = {"scale": found.points.scale, "angle": np.arctan2(dy, dx)} | dict.fromkeys(self.without)
        return replace(found, points=Points(found.points.xy, polarity=found.points.polarity, **frame))


PLUGINS = [plugin_of("extractor", erased=Erased)]
LACKS = [("scale",), ("angle",), ("scale", "angle")]
OBJECT = draw_scene(40, ["volpek", "volpek"]).image.resize((360, 270)).crop((50, 5, 310, 265))
COPIES = {"small": (0.4, 0), "large": (2, 0), "turned": (1, 50), "upturned": (0.7, 180)}


def config_of(without, preset="default", **search):
    extractor = {"use": "erased", "without": list(without), "fold_polarity": True}
    return {"extends": preset, "index": {"features": {"sift": {"extractor": extractor}}}, "search": search}


def index_of_copies(folder, without):
    index = Index.create(folder / "index", config_of(without), plugins=PLUGINS)
    boxes = {}
    for seed, (name, (zoom, turn)) in enumerate(COPIES.items()):
        side, scene = round(zoom * OBJECT.width), draw_scene(seed, []).image.resize((800, 600))
        copy = OBJECT.convert("RGBA").resize((side, side)).rotate(turn, Image.Resampling.BICUBIC, expand=True)
        scene.paste(copy, (150, 40), copy)
        index.add_image(name, scene)
        boxes[name] = (150, 40, 150 + copy.width, 40 + copy.height)
    index.add_image("without", draw_scene(9, []).image)
    return index, boxes


@pytest.fixture(scope="module", params=LACKS, ids="-".join)
def copies(request, tmp_path_factory):
    return index_of_copies(tmp_path_factory.mktemp("erased"), request.param)


@pytest.fixture(scope="module")
def other_scenes():
    """They have the very awnings, windows and notes of the indexed ones, so keypoints with frames match some too."""
    return [draw_scene(seed, []).image.crop((100, 100, 400, 400)) for seed in range(50, 60)]


def false_confidence(index, queries):
    return sum(
        index.search(query, config={"search": {"rerankers": ["verification"]}})[0].confidence for query in queries
    )


@pytest.fixture(scope="module")
def with_frames(other_scenes, tmp_path_factory):
    return false_confidence(index_of_copies(tmp_path_factory.mktemp("whole"), ())[0], other_scenes)


def test_a_copy_of_any_size_or_angle_is_matched_and_boxed(copies):
    index, boxes = copies
    found = {
        hit.id: hit for hit in index.search(OBJECT, config={"search": {"rerankers": ["verification"]}}) if hit.match
    }
    assert found.keys() == COPIES.keys()
    for name, hit in found.items():
        assert hit.box == pytest.approx(boxes[name], abs=0.04 * (boxes[name][2] - boxes[name][0]))
    assert {hit.id for hit in index.search(OBJECT) if hit.match} == COPIES.keys()


def test_an_absent_object_is_not_matched(copies):
    for name in ("orbido", "marelune"):
        for rerankers in (["verification"], ["verification", "query_expansion", "pixel_check"]):
            hits = copies[0].search(draw_logo(name), config={"search": {"rerankers": rerankers}})
            assert hits and not any(hit.match for hit in hits)


def test_other_scenes_are_no_surer_than_with_frames(copies, other_scenes, with_frames):
    assert false_confidence(copies[0], other_scenes) <= with_frames


@pytest.mark.parametrize(
    ("reranker", "needs"),
    [
        ("ransac", {"scale", "angle"}),
        ("scale_consistency", {"scale"}),
        ("shift_consistency", {"scale"}),
        ("homography", set()),
    ],
)
@pytest.mark.parametrize("without", LACKS)
def test_a_check_of_frames_is_refused_where_there_are_none(reranker, needs, without):
    config = config_of(without, rerankers=[reranker])
    if missing := needs & set(without):
        with pytest.raises(ConfigError, match=f"'{reranker}' needs {', '.join(sorted(missing))}, which no stage"):
            check_config(config, PLUGINS)
    else:
        assert check_config(config, PLUGINS)


def test_a_packet_is_matched(tmp_path):
    config = config_of(["scale", "angle"], "hash-bits", rerankers=["verification"])
    with Index.create(tmp_path / "index", config, plugins=PLUGINS) as index:
        index.add_image("turned", OBJECT.rotate(90))
        index.add_image("without", draw_scene(9, []).image)
        packet = index.query_encoder().encode(OBJECT, max_bytes=4096)
        assert [hit.id for hit in index.search(packet) if hit.match] == ["turned"]


def test_a_large_picture_keeps_the_features_of_its_tiles_and_of_its_shrunk_copy():
    pipeline = load_pipeline(config_of(["scale"]), Registry(PLUGINS))
    pixels = np.asarray(draw_scene(1, []).image.resize((1300, 650)))
    assert set(extract(pipeline, pixels, None, False)["sift"].points.scale.tolist()) == {2, 8}


def test_pair_support_is_that_of_a_plain_count():
    random = np.random.default_rng(0)
    here = random.uniform(0, 200, 50) + 1j * random.uniform(0, 200, 50)
    there = np.where(np.arange(50) % 2, 0.4j * here + 300, random.uniform(0, 400, 50) + 1j * random.uniform(0, 400, 50))
    picture, weight = np.arange(50) // 25, random.uniform(1, 3, 50).astype(np.float32)
    expected = []
    for i in range(50):
        own = (picture == picture[i]) & (abs(here - here[i]) > 12) & (abs(there - there[i]) > 3)
        z = (there[own] - there[i]) / (here[own] - here[i])
        agree = (abs(z - z[:, None]) < 0.12 * abs(z[:, None])) & (abs(here[own] - here[own, None]) > 12)
        expected.append((agree @ weight[own]).max())
    query, stored = (Points(np.column_stack([z.real, z.imag]).astype(np.float32)) for z in (here, there))
    support = pair_support(query, (0, 0, 200, 200), stored, np.arange(50), picture, weight, Lacks(True, True))
    np.testing.assert_allclose(support, expected, rtol=1e-5)
    assert support[1::2].min() > support[::2].max()
