"""What the default preset promises, on generated pictures."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from plugins.presets.test_presets import overlap
from toys import plugin_of

from gridsearch_core import Index
from gridsearch_core.demo import LOGO_NAMES, draw_logo, draw_scene, write_collection
from gridsearch_core.evaluation import evaluate
from gridsearch_core.plugin import Query, Reranker

LOGO = draw_logo(LOGO_NAMES[0]).convert("RGB")
OTHER = draw_logo(LOGO_NAMES[1]).convert("RGB")


def pasted(seed, *placed, width=170):
    """A scene with each (picture, x, y) in it, and their boxes."""
    scene, boxes = draw_scene(seed).image.copy(), []
    for picture, x, y in placed:
        small = ImageOps.contain(picture, (width, width))
        scene.paste(small, (x, y))
        boxes.append((x, y, x + small.width, y + small.height))
    return scene, boxes


def half_and_half(left, right):
    joined = left.copy()
    joined.paste(right.resize(left.size).crop((left.width // 2, 0, *left.size)), (left.width // 2, 0))
    return joined


CHANGED = {
    "upright": LOGO,
    "quarter turn": LOGO.rotate(90, expand=True),
    "half turn": LOGO.rotate(180),
    "negative": ImageOps.invert(LOGO),
    "mirrored": ImageOps.mirror(OTHER),
}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    pictures = {name: pasted(seed, (logo, 200, 150)) for seed, (name, logo) in enumerate(CHANGED.items())}
    pictures["thrice"] = pasted(6, (LOGO, 20, 20), (LOGO.rotate(180), 400, 60), (LOGO, 150, 260))
    pictures |= {f"empty {seed}": pasted(seed) for seed in range(7, 11)}
    with Index.create(tmp_path_factory.mktemp("finding")) as index:
        for name, (scene, _) in pictures.items():
            index.add_image(name, scene)
        yield index, {name: boxes for name, (_, boxes) in pictures.items()}


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize("degrees", [0, 50])
def test_the_object_is_matched_at_any_turn_and_as_a_negative(scenes, preset, degrees):
    index, truth = scenes
    query = LOGO.convert("RGBA").rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    matches = [hit for hit in index.search(query, config=preset) if hit.match]
    assert sorted(hit.id for hit in matches) == ["half turn", "negative", "quarter turn", "thrice", "upright"]
    assert all(max(overlap(hit.box, box) for box in truth[hit.id]) > (0.2 if degrees else 0.8) for hit in matches)


def test_an_absent_object_matches_nothing(scenes):
    hits = scenes[0].search(draw_logo(LOGO_NAMES[2]))
    assert hits
    assert max(hit.confidence for hit in hits) < 0.5
    assert not any(hit.match for hit in hits)


def test_a_mirror_image_is_found_on_request(scenes):
    index, truth = scenes
    hit = index.search(OTHER, mirror=True)[0]
    assert (hit.id, hit.match, hit.example) == ("mirrored", True, 0)
    assert overlap(hit.box, truth["mirrored"][0]) > 0.8
    matrix = np.array(hit.transform)
    assert np.linalg.det(matrix) < 0
    assert np.median(abs(hit.pairs[:, :2] @ matrix[:2, :2].T + matrix[:2, 2] - hit.pairs[:, 2:])) < 1.5


def test_each_instance_gets_a_box(scenes):
    index, truth = scenes
    hits = [hit for hit in index.search(LOGO, instances=5) if hit.match]
    boxes = [hit.box for hit in hits if hit.id == "thrice"]
    assert (len(hits), len(boxes)) == (7, 3)
    assert all(max(overlap(box, wanted) for box in boxes) > 0.8 for wanted in truth["thrice"])


def test_a_second_example_finds_what_the_first_does_not(scenes):
    hits = {hit.id: hit for hit in scenes[0].search([LOGO, ImageOps.mirror(OTHER)]) if hit.match}
    assert (hits["upright"].example, hits["mirrored"].example) == (0, 1)


def test_a_negative_puts_the_look_alike_behind(tmp_path):
    query = half_and_half(LOGO, OTHER)
    look_alike = half_and_half(LOGO, draw_logo(LOGO_NAMES[2]).convert("RGB"))
    with Index.create(tmp_path) as index:
        index.add_image("small and true", pasted(0, (query, 100, 100), width=70)[0])
        index.add_image("large look-alike", pasted(1, (look_alike, 100, 100), width=300)[0])
        keypoints = {"search": {"rerankers": ["verification", "query_expansion"]}}
        assert index.search(query, config=keypoints)[0].id == "large look-alike"
        assert index.search(query, negatives=[look_alike], config=keypoints)[0].id == "small and true"
        plain, warned = (index.search(query, negatives=negatives) for negatives in ([], [look_alike]))
    assert plain[0].id == warned[0].id == "small and true"
    assert warned[1].score / warned[0].score < plain[1].score / plain[0].score


def test_expansion_reaches_what_only_a_hit_shows(tmp_path):
    def covered(left, right):
        picture = LOGO.copy()
        ImageDraw.Draw(picture).rectangle((left * picture.width, 0, right * picture.width, picture.height), "grey")
        return picture

    with Index.create(tmp_path) as index:
        index.add_image("whole", pasted(0, (LOGO, 100, 100), width=300)[0])
        scene, boxes = pasted(1, (covered(0, 0.6), 150, 120), width=260)
        index.add_image("other half", scene)
        whole = (0, 0, *LOGO.size)  # or the grey would be trimmed off as a backdrop
        direct = index.search(covered(0.45, 1), whole, config={"search": {"rerankers": ["verification"]}})
        rerankers = ["verification", {"use": "query_expansion", "min_confidence": 0.5}]
        expanded = index.search(covered(0.45, 1), whole, config={"search": {"rerankers": rerankers}})
    assert [hit.id for hit in direct if hit.match] == ["whole"]
    assert [hit.id for hit in expanded if hit.match] == ["whole", "other half"]
    assert overlap(expanded[1].box, boxes[0]) > 0.7


def test_expansion_is_no_surer_than_the_hit_that_led_there(tmp_path):
    sample = write_collection(tmp_path / "sample", 8)
    with Index.create(tmp_path / "index") as index:
        index.add(sample.photos)
        # The lettering in this box resembles another logo's in scene 2, and scene 7 shows that other logo too.
        query = sample.photos / "scene-05.jpg", (88, 294, 312, 522)
        hits = index.search(*query, config={"search": {"rerankers": ["verification", "query_expansion"]}})
        checked = {hit.id[-6:-4]: hit.confidence for hit in index.search(*query)}
    sure = {hit.id[-6:-4]: hit.confidence for hit in hits}
    assert sure["07"] <= sure["02"] < 0.9 < sure["08"]
    assert max(checked["07"], checked["02"]) < 0.01 and checked["08"] > 0.9


def test_surroundings_that_put_the_object_outside_the_picture_give_no_fit(tmp_path):
    class Beside(Reranker):
        def rerank(self, query, candidates, context):
            far_away = context.example((2000, 0, 2300, 300), query.positives[0].features)
            return context.search(Query((far_away,)))

    with Index.create(tmp_path, plugins=[plugin_of("reranker", beside=Beside)]) as index:
        index.add_image("scene", pasted(2, (LOGO, 200, 150))[0])
        (hit,) = index.search(LOGO, config={"search": {"rerankers": ["verification", "beside"]}})
    assert hit.transform is None and hit.box[2] > hit.box[0]


def test_the_same_surroundings_without_the_object_are_no_match(tmp_path):
    scene, boxes = pasted(2, (LOGO, 200, 150))
    with Index.create(tmp_path) as index:
        index.add_image("with", scene)
        index.add_image("another in its place", pasted(2, (OTHER.resize(LOGO.size), 200, 150))[0])
        index.add_image("without", pasted(2)[0])
        assert [hit.id for hit in index.search(LOGO) if hit.match] == ["with"]
        assert [hit.id for hit in index.search(scene, boxes[0]) if hit.match] == ["with"]


def test_an_object_that_is_in_every_picture_matches_in_all(tmp_path):
    (tmp_path / "photos").mkdir()
    scene = pasted(0, (LOGO, 200, 150))[0].crop((150, 100, 420, 340))
    for number in range(60):
        scene.save(tmp_path / f"photos/{number}.jpg")
    with Index.create(tmp_path / "index", {"extends": "default", "index": {"size": 270}}) as index:
        index.add(tmp_path / "photos")
        assert sum(hit.match for hit in index.search(LOGO, top=100)) == 60


def test_real_covers_are_found_and_absent_ones_are_not(data):
    figures = evaluate(data / "covers", "default").measurements[0].figures
    assert figures["top1"] >= 0.98
    assert figures["recall"] >= 0.95
    assert figures["false_alarms"] <= 0.04
