"""`learned` and `thorough` wherever search runs. The model is tiny and random, so it proves only the plumbing."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from films import write_video
from gridsearch_plugins.lib.geometry.fits import overlap_of, same_place
from PIL import Image, ImageOps

from gridsearch_core import Detector, Index, PluginError, QueryError, Stored, compare, search_batch
from gridsearch_core.demo import LOGO_NAMES, draw_logo, draw_scene

SHOWN = [["volpek"], ["marelune"], ["volpek", "orbido"], ["volpek"], [], ["volpek"], ["orbido"], []]
WITH_LOGO = {"0", "2", "3", "5"}
LOGO, BLANK = draw_logo("volpek"), Image.new("RGB", (80, 60), "grey")
BLOB = Image.radial_gradient("L").convert("RGB")


@pytest.fixture(scope="module", params=["learned", "thorough"])
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def scenes():
    return [draw_scene(seed, names) for seed, names in enumerate(SHOWN)]


@pytest.fixture(scope="module")
def index(tiny_learned, scenes, tmp_path_factory):
    index = Index.create(tmp_path_factory.mktemp("learned") / "index", tiny_learned())
    index.add_images((str(number), scene.image, {"odd": number % 2}) for number, scene in enumerate(scenes))
    return index


@pytest.fixture
def small(tiny_learned, tmp_path):
    return Index.create(tmp_path / "small", tiny_learned(size=300))


def matched(hits):
    """Those that keypoints have proved. In the others, a random model errs."""
    return {hit.id for hit in hits if hit.match and hit.pairs is not None and len(hit.pairs) >= 20}


def assert_sound(hits):
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        x0, y0, x1, y1 = hit.box
        assert 0 <= x0 < x1 <= hit.size[0] and 0 <= y0 < y1 <= hit.size[1]
        assert hit.match == (hit.confidence >= 0.5)
    assert not any(a.id == b.id and same_place(a.box, b.box) for a, b in combinations(hits, 2))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mirror": True},
        {"instances": None},
        {"negatives": [draw_logo("orbido"), BLANK]},
        {"top": 1000},
        {"score_maps": True},
        {"query": [BLANK, LOGO, LOGO.rotate(90)]},
    ],
    ids=lambda options: next(iter(options), "plain"),
)
def test_the_options_of_a_search(index, preset, options):
    hits = index.search(**{"query": LOGO} | options, config=preset)
    assert matched(hits) == WITH_LOGO and len({hit.id for hit in hits}) == len(SHOWN)
    assert_sound(hits)
    assert all((hit.score_map is not None) == ("score_maps" in options) for hit in hits)


def test_a_mirror_image_is_found_on_request(index, preset):
    hits = index.search(ImageOps.mirror(draw_logo("orbido")), mirror=True, config=preset)
    assert matched(hits) == {"2", "6"}


def test_no_verdict_depends_on_a_filter(index, preset):
    whole = {hit.id: hit for hit in index.search(LOGO, config=preset)}
    filters = {"0246": {"where": {"odd": 0}}, "1357": {"where": {"odd": 1}}, "": {"where": {"odd": 2}}}
    for wanted, options in (filters | {"45": {"ids": ["4", "5"]}}).items():
        hits = index.search(LOGO, config=preset, **options)
        assert {hit.id for hit in hits} == set(wanted)
        for hit in hits:
            assert (hit.match, hit.confidence) == (
                whole[hit.id].match,
                pytest.approx(whole[hit.id].confidence, abs=0.01),
            )


def test_a_close_up_does_not_raise_what_is_like_a_negative_example(index, scenes, monkeypatch):
    from gridsearch_plugins.rerankers import second_look

    monkeypatch.setattr(second_look, "_NEUTRAL", -10.0)
    monkeypatch.setattr(second_look, "_LEAST_REGION", -10.0)
    monkeypatch.setattr(second_look, "floor_for", lambda area: -1.0)
    monkeypatch.setattr(second_look, "_judged", lambda hit, margin: replace(hit, notes={"margin": margin}))
    other = next(number for number in range(len(scenes)) if str(number) not in WITH_LOGO)
    plain, warned = (
        {hit.id: hit.notes.get("margin") for hit in index.search(LOGO, negatives=negatives, config="thorough")}
        for negatives in ([], [scenes[other].image])
    )
    assert plain[str(other)] > 0 and warned[str(other)] == 0


def test_a_threshold_decides_the_matches(index, preset):
    sure = {hit.id: hit.confidence for hit in index.search(LOGO, config=preset)}
    for least in (1e-6, 0.99):
        hits = index.search(LOGO, min_confidence=least, instances=None, top=1000, config=preset)
        assert hits.complete
        assert {hit.id for hit in hits if hit.match} >= {name for name in sure if sure[name] >= least}
        assert all(hit.match == (hit.confidence >= least) for hit in hits)
        assert not any(a.id == b.id and same_place(a.box, b.box) for a, b in combinations(hits, 2))


def test_a_stored_picture_is_a_query(index, scenes, preset):
    assert matched(index.search(Stored("0"), scenes[0].boxes["volpek"], config=preset)) == WITH_LOGO


def test_a_packet_is_searched_without_the_model(tiny_learned, scenes, tmp_path, preset):
    config = tiny_learned(preset, size=400)
    config["index"]["features"]["sift"] = {"quantizer": {"use": "hash_bits", "table_bits": 8}}
    config["search"] = {"rerankers": ["verification", "region_fusion", "second_look"][: 2 + (preset == "thorough")]}
    index = Index.create(tmp_path / "index", config)
    index.add_images([("logo", LOGO), ("other", scenes[1].image)])
    packet = index.query_encoder().encode(LOGO, max_bytes=8192)
    assert index.search(packet)[0].id == index.search([packet, LOGO])[0].id == "logo"


def test_each_instance_gets_one_box(small, preset):
    wall = Image.new("RGB", (900, 600), "white")
    boxes = [(x, y, x + 240, y + 240) for x in (40, 330, 620) for y in (30, 330)]
    for box in boxes:
        wall.paste(LOGO.resize((240, 240)), box[:2])
    small.add_images([("wall", wall), ("copy", wall), ("other", draw_scene(1, ["orbido"]).image)])
    hits = small.search(LOGO, instances=None, config=preset)
    assert Counter(hit.id for hit in hits if hit.match) == {"wall": 6, "copy": 6}
    assert all(max(overlap_of(hit.box, box) for box in boxes) > 0.6 for hit in hits if hit.match)
    assert_sound(hits)


def test_an_index_may_be_empty_blank_or_of_one_picture(small, preset):
    assert small.search(LOGO, config=preset) == []
    small.add_image("blank", BLANK)
    assert not matched(small.search(LOGO, config=preset))
    small.add_image("logo", LOGO)
    assert matched(small.search(LOGO, config=preset)) == {"logo"}
    small.remove("blank")
    assert [hit.id for hit in small.search(LOGO, config=preset)] == ["logo"]
    small.remove("logo")
    assert small.search(LOGO, config=preset) == []


def test_pictures_and_queries_of_any_shape(small, preset):
    shapes = [(1, 1), (2, 3), (3000, 1), (1, 3000), (3000, 40), (40, 3000)]
    noise = {f"{w}x{h}": np.random.default_rng(0).integers(0, 256, (h, w, 3), np.uint8) for w, h in shapes}
    small.add_images([*noise.items(), ("logo", LOGO)])
    hits = small.search(LOGO, instances=None, config=preset)
    assert matched(hits) == {"logo"}
    assert_sound(hits)
    for name in ("3000x1", "40x3000"):
        assert_sound(small.search(noise[name], config=preset))


def test_the_model_alone_finds_a_query_without_keypoints(small, scenes, preset):
    ramp = Image.linear_gradient("L").convert("RGB")
    small.add_images([("ramp", ramp), ("0", scenes[0].image), ("1", scenes[1].image)])
    hits = small.search(ramp, config=preset)
    assert hits[0].id == "ramp" and len(hits) == 3
    assert_sound(hits)
    with pytest.raises(QueryError, match="too plain"):
        small.search(BLANK, config=preset)


def test_a_query_too_faint_for_any_edge_matches_nothing(index, preset):
    hits = index.search(BLOB.point(lambda level: 100 + level // 50), config=preset)
    assert hits and not matched(hits)
    assert_sound(hits)


def test_top_is_not_bounded_by_the_pictures_that_the_model_looks_at(index, preset):
    config = {"extends": preset, "set": {"region_fusion.top": 2}}
    hits = index.search(LOGO, top=8, config=config)
    assert len(hits) == 8 and matched(hits) == WITH_LOGO
    assert_sound(hits)


def test_a_collection_larger_than_nearest(index, preset):
    config = {"extends": preset, "set": {"region_fusion.nearest": 2}}
    assert matched(index.search(LOGO, config=config)) == WITH_LOGO
    assert matched(index.search(LOGO, config=config, where={"odd": 1})) == {"3", "5"}


def test_a_batch_gives_what_single_searches_give(index, preset):
    report = search_batch(index, {name: draw_logo(name) for name in ("volpek", "orbido")}, config=preset)
    assert {name: matched(hits) for name, hits in report.hits.items()} == {"volpek": WITH_LOGO, "orbido": {"2", "6"}}


def test_a_comparison(tiny_learned, scenes, preset):
    config = tiny_learned(preset)
    assert [compare(LOGO, scenes[number].image, config=config).match for number in (0, 1)] == [True, False]


def test_a_detector_names_only_what_is_there(tiny_learned, scenes, preset):
    detector = Detector({name: draw_logo(name) for name in LOGO_NAMES}, tiny_learned(preset))
    for number in (2, 4):
        found = detector.detect(scenes[number].image)
        assert sorted(hit.name for hit in found) == sorted(SHOWN[number])
    assert not detector.detect(BLANK)


def test_groups_hold_views_of_one_thing_and_not_things_of_a_kind(small, scenes, preset):
    small.add_images([(name, draw_logo(name)) for name in LOGO_NAMES])
    small.add_images([("4", scenes[4].image), ("crop", scenes[4].image.crop((50, 0, 750, 550)))])
    (group,) = small.groups(config=preset)
    assert {member.id for member in group.members} == {"4", "crop"}


def test_a_video_gives_one_hit_for_an_appearance(tiny_learned, scenes, tmp_path, preset):
    frames = [np.asarray(scenes[number].image.reduce(2)) for number in (4, 0, 0, 7) for _ in range(10)]
    index = Index.create(tmp_path / "index", tiny_learned(size=400))
    index.add(write_video(tmp_path / "film.avi", frames))
    (hit,) = (hit for hit in index.search(LOGO, config=preset) if hit.match)
    assert (hit.start, hit.end) == pytest.approx((1, 3), abs=0.6)


def test_a_second_look_reports_its_progress(index):
    steps = []
    index.search(LOGO, config="thorough", progress=steps.append)
    assert steps[0].done == 0 < steps[-1].done == steps[-1].total


def test_a_second_look_refuses_patches_of_another_model(tiny_learned, tiny_siglip, scenes, tmp_path):
    config = tiny_learned("thorough")
    config["index"]["features"]["grid"]["extractor"]["model"] = str(shutil.copytree(tiny_siglip, tmp_path / "other"))
    index = Index.create(tmp_path / "index", config)
    index.add_image("0", scenes[0].image)
    with pytest.raises(PluginError, match="'regions' and 'grid' must be made by one and the same model"):
        index.search(LOGO)


def test_the_command_exports_matches_that_have_no_fit(index, gridsearch, tmp_path):
    Image.linear_gradient("L").save("ramp.png")
    files = {"html": "hits.html", "csv": "hits.csv", "coco": "hits.json", "yolo": "set", "crops": "crops"}
    options = [f"--{kind}={name}" for kind, name in files.items()]
    run = gridsearch("search", "ramp.png", "--index", index.path, "--config=thorough", "--min-confidence=0", *options)
    assert run.code == 0, run.err
    assert len(json.loads((tmp_path / "hits.json").read_text())["annotations"]) == len(SHOWN)
    assert sum(path.suffix in (".jpg", ".png") for path in (tmp_path / "crops").rglob("*")) == len(SHOWN)
