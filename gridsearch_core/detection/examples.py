"""The examples of known objects, each prepared once: as a query, and as a record that a photograph can look up."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np
import xxhash

from ..base.errors import QueryError
from ..input.decoder import decoding
from ..input.locations import digest_of
from ..pipeline.features import described_record, encoded_record
from ..pipeline.stages import Pipeline
from ..plugin import Features, Points
from ..search.queries import Extracted, Given, extract_example, single_example
from ..store.entries import Entry
from ..store.records import Column, Record
from ..store.trained import Models
from .cache import Arrays, Cache, key_of

_RECORD = "record/"


@dataclass(frozen=True, eq=False)
class Known:
    """One example of an object."""

    name: str
    record: Record
    extracted: Callable[[], Extracted]
    """Features and pixels take far more room than the record, so they stay in the cache until they are needed."""


def pipeline_key(pipeline: Pipeline) -> str:
    """Of all that shapes features and rows."""
    search = pipeline.settings()["search"]
    queries = {key: value for key, value in search.items() if key not in ("scorers", "localizer", "rerankers")}
    return key_of(pipeline.settings()["index"], queries, pipeline.versions(), pipeline.identities(), pipeline.code())


class Preparer:
    def __init__(self, pipeline: Pipeline, models: Models, cache: Cache) -> None:
        self._pipeline, self._models, self._cache = pipeline, models, cache
        learned = [xxhash.xxh3_64_hexdigest(array.tobytes()) for model in models.values() for array in model.values()]
        self._key = key_of(pipeline_key(pipeline), sorted(learned))

    def known(self, name: str, number: int, given: Given, mirrored: bool) -> Known:
        """Raises PictureError or QueryError. What was given in memory is not written to disk."""
        source, box = single_example(given, None, "An example")
        if isinstance(source, str | os.PathLike):
            with decoding(os.fspath(source)):
                digest = digest_of(path := Path(source).absolute())
            key = key_of(self._key, digest, box, mirrored)

            def make_again() -> Arrays:
                arrays = self._arrays((path, box), mirrored)
                with decoding(str(path)):
                    if digest_of(path) != digest:
                        raise QueryError(f"Cannot look for {path}: it has changed since the detector read it.")
                return arrays

            arrays, is_stored = self._cache.fetch(key, make_again, _RECORD)
            if is_stored:
                record = _record(name, arrays)
                return Known(name, record, lambda: _extracted(name, number, self._cache.fetch(key, make_again)[0]))
        else:
            arrays = self._arrays(given, mirrored)
        return Known(name, _record(name, arrays), partial(_extracted, name, number, arrays))

    def _arrays(self, given: Given, mirrored: bool) -> Arrays:
        example = extract_example(self._pipeline, *single_example(given, None, "An example"), mirrored=mirrored)
        assert example.pixels is not None
        record = described_record(self._pipeline, Entry("", (0, 0)), example.pixels, example.features)
        record = encoded_record(self._pipeline, record, self._models)
        if not record.rows_of(Column.TERM):
            raise QueryError(f"There are no features in {example.name}: it is too plain or too small to search for.")
        arrays = {f"{_RECORD}{name}": column for name, column in record.columns.items()}
        arrays |= {_RECORD: np.array(record.working_size), "outline": np.array(example.outline)}
        arrays |= {"pixels": example.pixels.copy(), "to_working": example.to_working}
        for name, found in example.features.items():
            arrays[f"vectors/{name}"] = found.vectors
            arrays |= {f"{part.name}/{name}": getattr(found.points, part.name) for part in fields(Points)}
        return {name: array for name, array in (arrays | {"mask": example.mask}).items() if array is not None}


def _record(name: str, arrays: Arrays) -> Record:
    size = tuple(arrays[_RECORD].tolist())
    columns = {key.removeprefix(_RECORD): arrays[key] for key in arrays if key.startswith(_RECORD) and key != _RECORD}
    return Record(Entry(name, size), size, columns, {})


def _extracted(name: str, number: int, arrays: Arrays) -> Extracted:
    features = {}
    for key in (key.removeprefix("vectors/") for key in arrays if key.startswith("vectors/")):
        parts = {part.name: arrays[stored] for part in fields(Points) if (stored := f"{part.name}/{key}") in arrays}
        features[key] = Features(Points(**parts), arrays[f"vectors/{key}"])
    outline = tuple(arrays["outline"].tolist())
    return Extracted(name, outline, features, arrays["pixels"], arrays["to_working"], number, mask=arrays.get("mask"))
