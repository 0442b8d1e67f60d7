from importlib.util import find_spec

import numpy as np
import pytest

from gridsearch_core import GridSearchError, Index, check_config
from gridsearch_core.demo import LOGO_NAMES, write_collection


def default_with(**chain):
    return {"extends": "default", "index": {"features": {"sift": chain}}}


def with_words(name):
    quantizer = {"use": name, "signature_bits": 128, "iterations": 2}
    return default_with(extractor={"max_features": 1500}, quantizer=quantizer)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("scenes"), count=5)


@pytest.mark.parametrize(
    "config",
    [
        pytest.param("orb", id="orb"),
        pytest.param(default_with(extractor={"use": "hessian_affine", "fold_polarity": True}), id="hessian_affine"),
        pytest.param(with_words("kmeans"), id="kmeans"),
        pytest.param(with_words("kd_forest"), id="kd_forest"),
        pytest.param(
            with_words("annoy"),
            id="annoy",
            marks=pytest.mark.skipif(not find_spec("annoy"), reason="the annoy extra is not installed"),
        ),
    ],
)
def test_a_reopened_index_finds_and_boxes_a_logo(config, scenes, tmp_path):
    with Index.create(tmp_path, config) as index:
        index.add(scenes.photos)
    with Index.open(tmp_path) as index:
        hit = index.search(scenes.logos[LOGO_NAMES[0]])[0]
    box = scenes.truth[LOGO_NAMES[0]][hit.id]
    assert hit.match
    assert abs(np.subtract(hit.box, box)).max() < 0.15 * max(box[2] - box[0], box[3] - box[1])


@pytest.mark.parametrize(
    ("chain", "needed"),
    [({"extractor": {"use": "orb"}}, "euclidean"), ({"quantizer": {"use": "k_majority"}}, "binary")],
)
def test_bits_and_euclidean_vectors_do_not_mix(chain, needed):
    with pytest.raises(GridSearchError, match=f"needs {needed} vectors"):
        check_config(default_with(**chain))
