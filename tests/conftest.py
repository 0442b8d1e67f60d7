import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation sets, which are not part of the repository."""
    if not os.environ.get("GRIDSEARCH_DATA"):
        pytest.skip("GRIDSEARCH_DATA is not set")
    return Path(os.environ["GRIDSEARCH_DATA"]).resolve()
