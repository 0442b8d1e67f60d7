"""The arrays of a vocabulary's file: each quantizer's model, and the pairs that the user gave."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..base.arrays import Array
from .segment_reader import SegmentReader
from .view import View

Models = Mapping[str, Mapping[str, Array]]
"""By the name of the features. Features of which the collection has none yet are absent."""

_TRAINED = ""  # the name of an empty array that marks features as trained; it is as wide as their vectors
_PAIRS = "/pairs/"  # no features have an empty name


class Learned(dict[str, Array]):
    """A model that knows the length of the vectors that it is for."""

    length = 0  # not known


def models_of(snapshot: View[SegmentReader]) -> Models:
    return models_in(snapshot.trained)


def models_in(trained: Mapping[str, Array]) -> Models:
    models: dict[str, Learned] = defaultdict(Learned)
    for key, array in trained.items():
        if not key.startswith(_PAIRS):
            features, _, name = key.partition("/")
            if name == _TRAINED:
                models[features].length = array.shape[-1]
            else:
                models[features][name] = array
    return dict(models)


def pairs_of(snapshot: View[SegmentReader]) -> dict[str, Array]:
    return {key.removeprefix(_PAIRS): array for key, array in snapshot.trained.items() if key.startswith(_PAIRS)}


def trained_arrays(models: Mapping[str, Learned], pairs: Mapping[str, Array]) -> dict[str, Array]:
    return {
        f"{features}/{name}": array
        for features, model in models.items()
        for name, array in {**model, _TRAINED: np.zeros((0, model.length))}.items()
    } | {_PAIRS + name: array for name, array in pairs.items()}
