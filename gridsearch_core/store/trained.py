"""The arrays of a vocabulary's file: each quantizer's model, and the pairs that the user gave."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..base.arrays import Array
from .view import View

Models = Mapping[str, Mapping[str, Array]]
"""By the name of the features. Features of which the collection has none yet are absent."""

_TRAINED = ""  # the name of an empty array that marks features as trained; it is as wide as their vectors
_PAIRS = "/pairs/"  # no features have an empty name


class Learned(Mapping[str, Array]):
    """A model that knows the length of the vectors that it is for, or else has 0. It reads no array unasked."""

    def __init__(self, arrays: Mapping[str, Array], length: int = 0, prefix: str = "") -> None:
        self._arrays, self.length = arrays, length
        self._keys = {key.removeprefix(prefix): key for key in arrays if key.startswith(prefix) and key != prefix}

    def __getitem__(self, name: str) -> Array:
        return self._arrays[self._keys[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    # A quantizer's `train` may return a dict, and then expects to be given one.
    def copy(self) -> dict[str, Array]:
        return dict(self)

    def __or__(self, other: Mapping[str, Array]) -> dict[str, Array]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Array]) -> dict[str, Array]:
        return {**other, **self}


def models_of(snapshot: View) -> Models:
    return models_in(snapshot.trained)


def models_in(trained: Mapping[str, Array]) -> Models:
    marks = {key.partition("/")[0] + "/" + _TRAINED: None for key in trained if not key.startswith(_PAIRS)}
    return {mark[:-1]: Learned(trained, trained[mark].shape[-1] if mark in trained else 0, mark) for mark in marks}


def pairs_of(snapshot: View) -> Mapping[str, Array]:
    """Copies, which do not keep the file open: Windows could not delete it."""
    return {name: array.copy() for name, array in Learned(snapshot.trained, prefix=_PAIRS).items()}


def trained_arrays(models: Mapping[str, Learned], pairs: Mapping[str, Array]) -> dict[str, Array]:
    return {
        f"{features}/{name}": array
        for features, model in models.items()
        for name, array in {**model, _TRAINED: np.zeros((0, model.length))}.items()
    } | {_PAIRS + name: array for name, array in pairs.items()}
