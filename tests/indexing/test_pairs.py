from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from toys import Red, dotted, make_index, plugin_of

from gridsearch_core import Index, InputError
from gridsearch_core.demo.scenes import draw_scene
from gridsearch_core.plugin import Pairs


@pytest.fixture
def lessons():
    """The `same` of the pairs at each training."""
    return []


@pytest.fixture
def index(tmp_path, lessons):
    class Pupil(Red):
        learns_from_pairs: ClassVar[bool] = True

        def sample_size(self, total):
            return total

        def find_pairs(self, pictures):
            vectors = np.array([picture.vectors[0] for picture in pictures])
            return Pairs(vectors, vectors, np.ones(len(vectors), bool))

        def train_on_pairs(self, sample, pairs, parallel):
            lessons.append(pairs.same.tolist())
            return self.train(sample, len(sample), parallel)

    changes = {"features": {"dots": {"quantizer": "pupil"}}}
    return make_index(tmp_path / "index", {"a": dotted(0)}, [plugin_of("quantizer", pupil=Pupil)], index=changes)


def pairs_of(count, length=2):
    return {"first": np.ones((count, length)), "second": np.ones((count, length)), "same": np.zeros(count, bool)}


def test_given_pairs_outlive_their_file_and_serve_every_relearning(index, lessons, tmp_path):
    np.savez(file := tmp_path / "pairs.npz", **pairs_of(2))
    index.retrain(pairs=file)
    file.unlink()
    index.add_image("b", dotted(1))
    index.compact()
    index.retrain()
    index.retrain(pairs=pairs_of(0))
    assert lessons == [[True], *[[False, False]] * 4, [True, True]]
    assert index.search(dotted(1))[0].id == "b"


@pytest.mark.parametrize(
    ("pairs", "problem"),
    [
        ({}, "Pairs are the arrays"),
        (Path(__file__), "Pairs are the arrays"),
        ("absent.npz", "Cannot read the pairs in absent.npz"),
        (pairs_of(2) | {"same": [True]}, "must have the shapes"),
        (pairs_of(2) | {"same": [1, -1]}, "booleans"),
        (pairs_of(2) | {"first": np.full((2, 2), np.nan)}, "finite"),
        (pairs_of(2, length=5), "The pairs have 5 numbers a vector"),
    ],
)
def test_bad_pairs_change_nothing(index, lessons, pairs, problem):
    with pytest.raises(InputError, match=problem):
        index.retrain(pairs=pairs)
    index.retrain()
    assert lessons == [[True], [True]]


def test_pairs_need_a_quantizer_that_learns_from_them(toy_index):
    with pytest.raises(InputError, match="the index has 0"):
        toy_index({"a": dotted(0)}).retrain(pairs=pairs_of(2))


def test_an_index_learns_from_the_pairs_that_verification_finds(tmp_path):
    scene, encoders = draw_scene(1, ("volpek",)).image, []
    for pictures in (0, 2):
        quantizer = {"use": "sequential_hash", "bits": 64, "table_bits": 10, "pictures": pictures}
        config = {"extends": "hash-bits", "index": {"features": {"sift": {"quantizer": quantizer}}}}
        with Index.create(tmp_path / str(pictures), config, threads=1) as index:
            index.add_image("a", scene)
            index.add_image("b", scene.rotate(10))
            assert {hit.id for hit in index.search(scene.rotate(-10)) if hit.match} == {"a", "b"}
            encoders.append(index.query_encoder().encode(scene))
    assert encoders[0] != encoders[1]
