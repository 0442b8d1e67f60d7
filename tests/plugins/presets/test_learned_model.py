"""`learned` and `thorough`, with the real model on a few pictures."""

from statistics import median

import pytest
from gridsearch_plugins.lib.geometry.fits import overlap_of
from gridsearch_plugins.lib.vision.siglip import Siglip
from PIL import Image, ImageDraw, ImageFilter

from gridsearch_core import Index
from gridsearch_core.demo import draw_logo, draw_scene

LOGO, RAMP = draw_logo("volpek"), Image.linear_gradient("L").convert("RGB")
BLOB = Image.new("RGB", (200, 200), "white")
ImageDraw.Draw(BLOB).ellipse((40, 40, 160, 160), "purple")
BLOB = BLOB.filter(ImageFilter.GaussianBlur(14))
PLACE = (250, 180, 450, 380)
both_presets = pytest.mark.parametrize("preset", ["learned", "thorough"])


def pasted(thing, backdrop):
    backdrop.paste(thing.resize((200, 200)), PLACE[:2])
    return backdrop


@pytest.fixture(scope="module")
def truth():
    """Each picture that has the logo, and its box."""
    scenes = {f"scene {seed}": draw_scene(seed, ["volpek"]) for seed in range(4)}
    return {name: (scene.image, scene.boxes["volpek"]) for name, scene in scenes.items()} | {
        "blurred": (pasted(LOGO.filter(ImageFilter.GaussianBlur(9)), draw_scene(30).image), PLACE),
        "on a flat wall": (pasted(LOGO, Image.new("RGB", (800, 600), "white")), PLACE),
    }


@pytest.fixture(scope="module")
def index(torch, truth, tmp_path_factory):
    sibling, painted = LOGO.copy(), truth["scene 0"][0].copy()
    sibling.paste(draw_logo("marelune").crop((20, 20, 300, 228)), (20, 20))
    ImageDraw.Draw(painted).rectangle(truth["scene 0"][1], "grey")
    others = {name: draw_scene(20 + seed, [name]).image for seed, name in enumerate(["marelune", "orbido"])}
    others |= {"sibling": pasted(sibling, draw_scene(34).image), "painted out": painted}
    others |= {"blob": pasted(BLOB, draw_scene(35).image), "ramp": RAMP}
    index = Index.create(tmp_path_factory.mktemp("learned") / "index", "learned")
    index.add_images([*((name, image) for name, (image, _) in truth.items()), *others.items()])
    return index


@both_presets
def test_the_matches_are_the_pictures_with_the_logo(index, truth, preset):
    hits = {hit.id: hit for hit in index.search(LOGO, config=preset)}
    assert {name for name, hit in hits.items() if hit.match} == truth.keys()
    assert max(hits[name].confidence for name in ("sibling", "painted out")) < 0.1
    assert min(overlap_of(hits[name].box, box) for name, (_, box) in truth.items()) > 0.7


@pytest.mark.parametrize("rerankers", [["region_fusion"], ["region_fusion", "second_look"]], ids="+".join)
def test_the_model_alone_boxes_the_whole_object_but_proves_nothing(index, truth, rerankers):
    hits = {hit.id: hit for hit in index.search(LOGO, config={"search": {"rerankers": rerankers}})}
    assert not any(hit.match or hit.transform for hit in hits.values())
    overlaps = {name: overlap_of(hits[name].box, box) for name, (_, box) in truth.items()}
    # The scenes' logos are turned, and with no anchors the model may box only a part of such a one.
    assert min(overlaps["blurred"], overlaps["on a flat wall"], median(overlaps.values())) > 0.5


@both_presets
def test_what_has_no_keypoints_is_found_and_boxed(index, preset):
    blob, ramp = (index.search(query, config=preset)[0] for query in (BLOB, RAMP))
    assert (blob.id, blob.transform, ramp.id) == ("blob", None, "ramp")
    assert overlap_of(blob.box, PLACE) > 0.5 and overlap_of(ramp.box, (0, 0, *RAMP.size)) > 0.5


def test_a_second_thorough_search_runs_the_model_on_no_crop(index, monkeypatch):
    seen, see = [], Siglip.see
    monkeypatch.setattr(
        Siglip, "see", lambda model, pictures, side: seen.extend(pictures) or see(model, pictures, side)
    )
    index.search(query := draw_logo("orbido"))
    seen.clear()
    index.search(query)
    of_the_query = len(seen)
    first = index.search(query, config="thorough")
    assert len(seen) > 2 * of_the_query
    seen.clear()
    assert index.search(query, config="thorough") == first and len(seen) == of_the_query
