"""Running SigLIP, with a tiny random one."""

import json
import multiprocessing
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gridsearch_plugins.lib.vision import shared_model
from gridsearch_plugins.lib.vision.siglip import Siglip, siglip

from gridsearch_core import Index, PluginError
from gridsearch_core.demo import draw_scene

PATCH = 4


def pictures(patches, count=3):
    return [np.asarray(draw_scene(seed, ["volpek"]).image.resize((PATCH * patches,) * 2)) for seed in range(count)]


def with_model(model):
    extractor = {"use": "siglip", "model": str(model), "patches": 4}
    return {
        "extends": "learned",
        "index": {"features": {name: {"extractor": extractor} for name in ("regions", "grid")}},
    }


@pytest.fixture
def loaded(torch, monkeypatch):
    """Loads a model as on a processor with these abilities and no GPU."""

    def load(folder, *able):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(able, True))
        return Siglip(str(folder))

    return load


@pytest.fixture
def folder(tiny_siglip, tmp_path):
    return shutil.copytree(tiny_siglip, tmp_path / "model")


def change_weights(folder, prefix):
    from safetensors.torch import load, save_file

    weights = load((file := folder / "model.safetensors").read_bytes())
    weights[next(key for key in weights if key.startswith(prefix))] += 0.01
    save_file(weights, file)


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    return child.exitcode


@pytest.mark.parametrize("half_only", [False, True])
@pytest.mark.parametrize("patches", [8, 5, 12])
def test_floats_agree_with_the_plain_model(torch, loaded, tiny_siglip, tmp_path, half_only, patches):
    from transformers import SiglipVisionModel

    plain, given = SiglipVisionModel.from_pretrained(tiny_siglip), pictures(patches)
    plain.save_pretrained(tmp_path)
    values = torch.tensor(np.array(given) / 127.5 - 1, dtype=torch.float32).permute(0, 3, 1, 2)
    with torch.no_grad():
        wanted = plain(values, interpolate_pos_encoding=patches != 8, output_hidden_states=True)
    tokens = torch.nn.functional.layer_norm(wanted.hidden_states[5], (64,), eps=1e-6).view(3, patches, patches, 64)
    seen = loaded(tmp_path if half_only else tiny_siglip).see(given, patches)
    assert np.allclose([each.vector for each in seen], wanted.pooler_output.numpy(), atol=1e-3)
    assert np.allclose([each.patches for each in seen], tokens.numpy(), atol=1e-3)


@pytest.mark.parametrize("able", [["avx512_vnni"], ["avx512_vnni", "avx512_bf16"]], ids=str)
def test_bytes_agree_closely_with_floats(torch, loaded, tiny_siglip, able):
    if not all(map(torch.cpu.get_capabilities().get, able)):
        pytest.skip("this processor never runs the model in that way")
    exact, quick = (loaded(tiny_siglip, *each).see(pictures(12), 12) for each in ([], able))
    for a, b in zip(exact, quick, strict=True):
        assert not np.array_equal(a.vector, b.vector)
        assert cosines(a.vector, b.vector) > 0.999 and cosines(a.patches, b.patches).min() > 0.99


def test_a_result_depends_neither_on_its_batch_nor_on_what_came_before(tiny_siglip):
    given = [*pictures(12), np.zeros((48, 48, 3), np.uint8)]
    together, other = Siglip(str(tiny_siglip)).see(given, 12), Siglip(str(tiny_siglip))
    for pixels, wanted in zip(given[::-1], together[::-1], strict=True):
        (alone,) = other.see([pixels], 12)
        assert np.allclose(alone.vector, wanted.vector, atol=1e-4)
        assert np.allclose(alone.patches, wanted.patches, atol=1e-4)


def test_the_text_half_is_not_read(folder, monkeypatch):
    import safetensors

    before, read = Siglip(str(folder)).identity, []
    change_weights(folder, "text_model.")

    class Watched:
        def __init__(self, *given, opened=safetensors.safe_open):
            self.file = opened(*given)
            self.keys = self.file.keys

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def get_tensor(self, key):
            read.append(key)
            return self.file.get_tensor(key)

    monkeypatch.setattr(safetensors, "safe_open", Watched)
    assert Siglip(str(folder)).identity == before
    assert {key.partition(".")[0] for key in read} == {"vision_model"}


def test_an_index_refuses_other_vision_weights(folder, forget_models, tmp_path):
    index = Index.create(tmp_path / "index", with_model(folder))
    change_weights(folder, "vision_model.head.")
    forget_models()
    with pytest.raises(PluginError, match=r"built with the model .*model \(weights \w+\), but"):
        index.add_image("a", pictures(12, 1)[0])


def pickled(folder, torch):
    from safetensors.torch import load

    torch.save(load((folder / "model.safetensors").read_bytes()), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def sharded(folder, _):
    from transformers import SiglipModel

    SiglipModel.from_pretrained(folder).save_pretrained(other := folder.with_name("other"), max_shard_size="300KB")
    shutil.rmtree(folder)
    other.rename(folder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (pickled, r"No such file.*model\.safetensors"),
        (sharded, r"all weights in one file model\.safetensors: No such file"),
        (lambda folder, _: shutil.rmtree(folder), "there is no such folder"),
        (lambda folder, _: (folder / "config.json").write_text(json.dumps({"model_type": "dinov2"})), "type is dinov2"),
        (lambda folder, _: (folder / "model.safetensors").write_bytes(b"cut off"), "header"),
    ],
    ids=["pickled", "sharded", "missing", "dinov2", "damaged"],
)
def test_an_unusable_model_is_refused_before_any_work(torch, folder, tmp_path, spoil, message):
    spoil(folder, torch)
    with pytest.raises(PluginError, match=f"Cannot use the model .* must be a SigLIP model.*{message}"):
        Index.create(tmp_path / "index", with_model(folder))
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("someone/model", "cannot find the requested files in the local cache"), ("./model", "no such folder")],
)
def test_a_model_that_is_nowhere_is_named(torch, tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(PluginError, match=f"Cannot use the model '.*/model'.*{message}"):
        Index.create("index", with_model(name))


def test_threads_that_ask_at_once_share_one_load(folder):
    together = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: (together.wait(), siglip(str(folder)))[1], range(4)))) == 1


@pytest.mark.parametrize("has_run", [False, True])
def test_a_forked_child_runs_the_model(loaded, torch, tiny_siglip, has_run):
    able = [name for name, has in torch.cpu.get_capabilities().items() if has is True]
    model, other = loaded(tiny_siglip, *able), loaded(tiny_siglip, *able)
    (wanted,) = (model if has_run else other).see(pictures(12, 1), 12)

    def work():
        assert np.allclose(model.see(pictures(12, 1), 12)[0].vector, wanted.vector, atol=1e-4)

    assert in_a_fork(work) == 0


@pytest.fixture
def on_gpu(torch, tiny_siglip, monkeypatch):
    """A model that believes in a GPU. Its tensors go to the device "meta", which has shapes and no values."""
    moved, copied = torch.Tensor.to, torch.Tensor.cpu

    def to(tensor, *given, **options):
        return moved(tensor, *("meta" if isinstance(each, str) else each for each in given), **options)

    monkeypatch.setattr(shared_model._process, "gpu_user", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "to", to)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda own: torch.zeros(own.shape) if own.is_meta else copied(own))
    return Siglip(str(tiny_siglip))


def test_with_a_gpu_no_step_has_a_tensor_on_the_processor(torch, on_gpu):
    devices = {}

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, given=(), options=None):
            devices.setdefault(function.__name__, set()).update(x.device.type for x in given if torch.is_tensor(x))
            return function(*given, **options or {})

    with torch.inference_mode(), Watch():
        seen = list(on_gpu._forward(np.array(pictures(5))))
    assert [each.patches.shape for each in seen] == 3 * [(5, 5, 64)]
    assert devices["linear"] == {"meta"} and {name for name in devices if "cpu" in devices[name]} == {"to", "numpy"}


def test_a_child_of_a_process_that_used_the_gpu_is_told_what_to_do(on_gpu, folder):
    def work():
        for use in (lambda: on_gpu.see(pictures(5, 1), 5), lambda: siglip(str(folder))):
            with pytest.raises(PluginError, match=r"^This process was forked after its parent had used the GPU.*spawn"):
                use()

    assert in_a_fork(work) == 0
    assert on_gpu.see(pictures(5, 1), 5)
