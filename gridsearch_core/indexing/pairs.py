"""The labelled pairs that a user gives. The index keeps a copy beside its vocabulary, for every later relearning."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from functools import partial

import numpy as np

from ..base.arguments import PathSource, resolved
from ..base.arrays import Array
from ..base.errors import InputError
from ..base.parsing import undisturbed
from ..pipeline.stages import Pipeline
from ..plugin import Pairs
from ..store.snapshot import Snapshot

PairsSource = PathSource | Mapping[str, Array]
"""The arrays `first`, `second` and `same`, or an .npz file of them."""

_PARTS = [part.name for part in fields(Pairs)]


def read_pairs(source: PairsSource, pipeline: Pipeline, snapshot: Snapshot) -> dict[str, Array]:
    learners = [name for name, chain in pipeline.features.items() if chain.quantizer.component.learns_from_pairs]
    if len(learners) != 1:
        raise InputError(f"Pairs need exactly one quantizer that learns from them, and the index has {len(learners)}.")
    if not snapshot.feature_count(learners[0]):
        raise InputError("The index has no features to check the pairs against: add pictures first.")
    try:
        if isinstance(source, str | os.PathLike):
            with resolved(source).open("rb") as file:
                source = undisturbed(partial(dict, np.lib.npyio.NpzFile(file, allow_pickle=False)))
        first, second, same = arrays = [np.asarray(source[part]) for part in _PARTS]
    except OSError as error:
        raise InputError(f"Cannot read the pairs in {source}: {error.strerror}.") from error
    except (LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError("Pairs are the arrays 'first', 'second' and 'same', in a mapping or an .npz file.") from None
    if not (first.ndim == 2 and first.shape == second.shape and same.shape == first.shape[:1]):
        shapes = f"{first.shape}, {second.shape} and {same.shape}"
        raise InputError(f"'first', 'second' and 'same' must have the shapes (n, d), (n, d) and (n,), not {shapes}.")
    if same.dtype != bool or not all(each.dtype.kind in "uif" and np.isfinite(each).all() for each in (first, second)):
        raise InputError("'first' and 'second' must hold finite numbers, and 'same' booleans.")
    return dict(zip(_PARTS, arrays, strict=True))
