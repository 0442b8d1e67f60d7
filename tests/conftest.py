import os
import shutil
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest
import toys
from hypothesis import settings

from gridsearch_core import Index
from gridsearch_core.cli import main
from gridsearch_core.demo import write_collection

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No detector writes to the user's cache, and all share one vocabulary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRIDSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation sets, which are not part of the repository."""
    if not os.environ.get("GRIDSEARCH_DATA"):
        pytest.skip("GRIDSEARCH_DATA is not set")
    return Path(os.environ["GRIDSEARCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def torch():
    return import_module("torch") if os.environ.get("GRIDSEARCH_REQUIRE_ALL") else pytest.importorskip("torch")


@pytest.fixture
def toy_index(tmp_path):
    """Makes an index of the toy pipeline, with the given changes, that holds pictures by id."""
    numbers = count()
    return lambda pictures=(), **changes: toys.make_index(tmp_path / f"toy-{next(numbers)}", pictures, **changes)


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def refusal(self):
        """The one line of a command that failed cleanly."""
        assert self.code == 1
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def gridsearch(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("scenes"), count=6)


@pytest.fixture(scope="session")
def scenes_index(scenes):
    """Shared: tests must not change it."""
    path = scenes.photos.with_suffix(".idx")
    with Index.create(path) as index:
        index.add(scenes.photos)
    return path


@pytest.fixture
def photos(scenes, tmp_path):
    """A folder of two pictures, the first with the volpek logo, that a test may change."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name in ("scene-01.jpg", "scene-04.jpg"):
        shutil.copy(scenes.photos / name, folder)
    return folder


@pytest.fixture
def forget_models(monkeypatch):
    """Makes the next use of a pretrained model load it again. Those loaded before the test are back after it."""
    return lambda: monkeypatch.setattr("gridsearch_plugins.lib.vision.shared_model._process.models", {})


@pytest.fixture(scope="session")
def tiny_siglip(torch, tmp_path_factory):
    """The folder of a SigLIP with random weights, to give as an extractor's `model`. Tests must not change it."""
    from transformers import SiglipConfig, SiglipModel

    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    vision = sizes | {"num_hidden_layers": 6, "image_size": 32, "patch_size": 4}
    text = sizes | {"num_hidden_layers": 1, "vocab_size": 8, "bos_token_id": 0, "eos_token_id": 1}
    torch.manual_seed(0)
    model = SiglipModel(SiglipConfig(vision_config=vision, text_config=text))
    with torch.no_grad():
        for weights in model.parameters():  # biases start at 0 and norms at 1, which would hide a mix-up
            weights += 0.05 * torch.randn_like(weights)
    model.save_pretrained(folder := tmp_path_factory.mktemp("siglip"))
    return folder


@pytest.fixture(scope="session")
def tiny_learned(tiny_siglip):
    """Makes the pipeline of `learned` or `thorough` with the tiny model, and with these changes to its index half."""

    def make(preset="learned", **index):
        features = {name: {"extractor": {"model": str(tiny_siglip)}} for name in ("regions", "grid")}
        return {"extends": preset, "index": {"features": features} | index}

    return make
