import os
from importlib import import_module
from itertools import count
from pathlib import Path

import pytest
from engine import toys
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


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
