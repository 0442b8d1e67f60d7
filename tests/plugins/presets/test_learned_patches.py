"""The preset `learned-patches`, with the real model on a few pictures."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import wait

import numpy as np
import pytest
from gridsearch_plugins.extractors.learned_patches import LearnedPatches
from gridsearch_plugins.lib.vision.transformer import transformer
from PIL import Image

from gridsearch_core import ConfigError, Index, PluginError, QueryError
from gridsearch_core.demo import draw_logo, draw_scene

MODEL = "facebook/dinov2-small"
SHOWN = [["volpek"], ["marelune"], ["volpek", "orbido"], ["orbido"], [], [], ["marelune"], []]
PATCHES_ALONE = {
    "search": {"scorers": [{"use": "patch_similarity", "field": "patch_words"}], "rerankers": ["patch_fusion"]}
}


def with_model(model):
    return {"extends": "learned-patches", "index": {"features": {"patches": {"extractor": {"model": str(model)}}}}}


@pytest.fixture(scope="module")
def scenes():
    return [draw_scene(seed, names) for seed, names in enumerate(SHOWN)]


@pytest.fixture(scope="module")
def index(torch, scenes, tmp_path_factory):
    index = Index.create(tmp_path_factory.mktemp("learned") / "index", "learned-patches")
    index.add_images((str(number), scene.image, {"half": number % 2}) for number, scene in enumerate(scenes))
    return index


def overlap(a, b):
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return shared / (np.prod(np.subtract(a[2:], a[:2])) + np.prod(np.subtract(b[2:], b[:2])) - shared)


@pytest.mark.parametrize("name", ["volpek", "marelune", "orbido"])
def test_the_matches_are_the_pictures_with_the_logo(index, scenes, name):
    hits = index.search(draw_logo(name))
    wanted = {str(number) for number, names in enumerate(SHOWN) if name in names}
    assert {hit.id for hit in hits if hit.match} == wanted
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(overlap(hit.box, scenes[int(hit.id)].boxes[name]) > 0.8 for hit in hits[:2])


def test_patches_alone_rank_box_and_judge(index, scenes):
    hits = index.search(draw_logo("volpek"), config=PATCHES_ALONE)
    assert {hit.id for hit in hits[:2]} == {"0", "2"}
    assert all(overlap(hit.box, scenes[int(hit.id)].boxes["volpek"]) > 0.5 for hit in hits[:2])
    assert hits[0].confidence > 0.001 > max(hit.confidence for hit in hits[2:])
    assert not any(hit.match for hit in hits[2:])


def test_filters_and_negatives_reach_the_patches(index):
    assert {hit.id for hit in index.search(draw_logo("volpek"), where={"half": 1})} == {"1", "3", "5", "7"}
    untrimmed = {"search": PATCHES_ALONE["search"] | {"trim": False}}

    def scores(name, negatives):
        """As the patches gave them, before they were pressed between -1 and 1 to stay below any match."""
        hits = index.search(draw_logo(name), negatives=negatives, config=untrimmed)
        return {hit.id: hit.score / (1 - abs(hit.score)) for hit in hits}

    plain, unwanted, warned = scores("marelune", []), scores("volpek", []), scores("marelune", draw_logo("volpek"))
    assert unwanted["0"] > 1.2 * plain["0"] and unwanted["1"] < plain["1"]
    # A picture loses as much as it is more like the negative than like the query.
    assert warned == pytest.approx({id: own - max(unwanted[id] - own, 0) for id, own in plain.items()}, abs=1e-4)


def test_a_flat_query_has_no_features(index):
    with pytest.raises(QueryError, match="too plain"):
        index.search(Image.new("RGB", (200, 200), "teal"))


def test_a_forked_child_runs_the_model(index):
    child = multiprocessing.get_context("fork").Process(target=index.search, args=[draw_logo("volpek")], daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_batches_agree_with_the_plain_model(torch, scenes, monkeypatch):
    from transformers import AutoModel

    shared, plain, sizes = transformer(MODEL), AutoModel.from_pretrained(MODEL), []
    forward = shared._forward
    monkeypatch.setattr(shared, "_forward", lambda batch: (sizes.append(len(batch)), forward(batch))[1])
    pictures = [np.asarray(scene.image.resize((84, 56 + 14 * (n % 2)))) for n, scene in enumerate(scenes)]
    futures = shared._thread.submit(lambda: shared.submit(pictures)).result()
    wait(futures)
    assert sizes == [4, 4]
    for pixels, future in zip(pictures, futures, strict=True):
        values = torch.tensor((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225), dtype=torch.float32)
        wanted = plain(values.permute(2, 0, 1)[None]).last_hidden_state[0, 1:].detach().numpy()
        assert np.corrcoef(wanted.ravel(), future.result().ravel())[0, 1] > 0.995


@pytest.fixture
def saved(torch, tmp_path, forget_models):
    """Saves a tiny model of DINOv2's kind with these seeded weights."""
    from transformers import Dinov2Config, Dinov2Model

    def save(seed):
        torch.manual_seed(seed)
        config = Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=1, patch_size=8)
        Dinov2Model(config).save_pretrained(folder := tmp_path / "model")
        (folder / "preprocessor_config.json").write_text('{"image_mean": [0.5, 0.5, 0.5], "image_std": [1, 1, 1]}')
        forget_models()
        return folder

    return save


def test_an_index_refuses_another_model(saved, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(saved(0).parent)
    Index.create("index", with_model("model")).add_image("a", scenes[0].image)
    monkeypatch.chdir("/")
    index = Index.open(tmp_path / "index")
    assert index.search(draw_logo("volpek"))[0].match
    with pytest.raises(ConfigError, match=f"model is {tmp_path}/model, not {MODEL}"):
        Index.open_or_create(index.path, "learned-patches")
    saved(1)
    with pytest.raises(PluginError, match=rf"built with the model {tmp_path}/model \(weights \w+\), but"):
        index.search(draw_logo("volpek"))
    assert index.search(draw_logo("volpek"), config="default")[0].match


def test_pickled_weights_are_refused_before_any_work(saved, torch, tmp_path):
    from safetensors.torch import load_file

    weights = saved(0) / "model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    with pytest.raises(PluginError, match=r"Cannot use the model .*model\.safetensors"):
        Index.create(tmp_path / "index", with_model(weights.parent))
    assert not (tmp_path / "index").exists()


def test_a_stored_picture_has_a_whole_grid(torch):
    found = LearnedPatches(patches=8).extract(np.zeros((300, 400, 3), np.uint8), None, False)
    assert found.vectors.shape == (6 * 8, 384) and found.points.xy[-1].tolist() == [375, 275]


def test_a_missing_extra_is_named_before_any_work(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from gridsearch_core.cli import main; main()"
    command = [sys.executable, "-c", script, "index", tmp_path, "--index", tmp_path / "index"]
    command += ["--config", "learned-patches"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "gridsearch-visual[learned]" in done.stderr
    assert not (tmp_path / "index").exists()


def test_the_scales_of_a_tiny_object_share_one_run_of_the_model(torch, monkeypatch):
    shared, runs, mask = transformer(MODEL), [], np.zeros((10, 640), bool)
    submit, mask[5, 305] = shared.submit, True
    monkeypatch.setattr(shared, "submit", lambda pictures: runs.extend(pictures) or submit(pictures))
    found = LearnedPatches().extract(np.random.default_rng(0).integers(0, 256, (10, 640, 3), np.uint8), mask, True)
    assert (len(runs), len(found)) == (1, 3)
