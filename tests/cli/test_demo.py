import json

import numpy as np
import pytest

from gridsearch_core.demo import draw_scene, write_collection


def test_the_demo_finds_its_logos_and_can_be_run_again(gridsearch, tmp_path):
    folder = tmp_path / "gridsearch-demo"
    first = gridsearch("demo")
    assert (first.code, first.err) == (0, "")
    assert "30 added" in first.out
    assert "Found in 8 pictures." in first.out
    assert "<h1>Found in 8 pictures.</h1>" in (folder / "results.html").read_text(encoding="utf-8")

    collection = write_collection(folder)
    for name, truth in collection.truth.items():
        run = gridsearch("search", collection.logos[name], "--index", folder / "photos.idx", "--json")
        boxes = {hit["id"]: hit["box"] for hit in json.loads(run.out)["hits"][: len(truth)] if hit["match"]}
        assert boxes.keys() == truth.keys()
        for picture, (x0, y0, x1, y1) in truth.items():
            assert boxes[picture] == pytest.approx([x0, y0, x1, y1], abs=0.1 * max(x1 - x0, y1 - y0))

    collection.logos["orbido"].write_text("mine")
    second = gridsearch("demo")
    assert "0 added, 0 replaced, 30 unchanged" in second.out
    assert "Found in 8 pictures." in second.out
    assert collection.logos["orbido"].read_text() == "mine"


@pytest.mark.parametrize("out", [".", "results.html"])
def test_the_demo_keeps_out_of_what_is_not_its_own(gridsearch, tmp_path, out):
    (tmp_path / "results.html").write_text("mine")
    assert "is not the demo's" in gridsearch("demo", "--out", out).refusal
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_scene_depends_on_its_seed_alone():
    assert draw_scene(1, ["orbido"]) == draw_scene(1, ["orbido"]) != draw_scene(2, ["orbido"])


@pytest.mark.parametrize("seed", range(3))
def test_the_true_box_is_where_the_logo_was_drawn(seed, monkeypatch):
    monkeypatch.setattr("gridsearch_core.demo.scenes._photograph", lambda image, _: image)
    scene = draw_scene(seed, ["volpek"])
    # The logo's pale border brightens the picture, where its shadow only darkens it.
    brighter = (np.asarray(scene.image, dtype=int) > np.asarray(draw_scene(seed).image)).any(axis=2)
    rows, columns = np.nonzero(brighter)
    drawn = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert scene.boxes["volpek"] == pytest.approx(drawn, abs=3)
