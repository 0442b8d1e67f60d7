import os
import shutil
from pathlib import Path

import pytest
from faults.changes import NAMES, make_change
from faults.harness import contents, create

from gridsearch_core.indexing import intake


@pytest.fixture(scope="session", autouse=True)
def kernels_loaded(tmp_path_factory):
    """Once here, and not again in every forked child."""
    with create(tmp_path_factory.mktemp("warm"), range(20)) as index:
        index.set_metadata({"p0": {}})
        contents(index)


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    """Only a power cut could tell. `test_format.py` checks the order of the flushes."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(params=NAMES)
def change(request, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "BATCH_PICTURES", 3)
    return make_change(request.param, tmp_path)


@pytest.fixture
def index(tmp_path):
    """Pictures p0 to p12, in two segments."""
    with create(tmp_path / "index", range(13)) as index:
        assert index.info().segments == 2
        yield index


@pytest.fixture
def stored_default(tmp_path):
    """A copy of the committed index of the `default` preset."""
    return shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", tmp_path / "stored")
