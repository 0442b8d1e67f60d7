"""The client's half of a search: from a picture to a packet, without the index."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic

from ..base.arguments import PathSource, at_least_one, name_of, resolved
from ..base.errors import InputError, PluginError, QueryError
from ..base.results import Box
from ..input.small_files import read_limited
from ..pipeline.builder import build_pipeline
from ..pipeline.contracts import Contract
from ..pipeline.registry import Registry
from ..pipeline.stages import Pipeline
from ..plugin import Model
from ..search.packets import MAX_FEATURES, Packet, fingerprint_of, packet_length
from ..search.queries import ExampleSource, compact_features, extract_example, single_example

_MAX_FILE_BYTES = 64_000_000


class _Array(pydantic.BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    dtype: Annotated[str, pydantic.Field(pattern=r"^[<>|](b1|[ui][1248]|f[248])$")]
    shape: tuple[pydantic.NonNegativeInt, ...]
    data: bytes


class _File(pydantic.BaseModel):
    gridsearch_encoder: Literal[1]
    fingerprint: str
    pipeline: dict[str, Any]
    versions: dict[str, int]
    code: dict[str, str] = {}
    model: dict[str, _Array]


class QueryEncoder:
    """Makes packets that `Index.search` takes in place of pictures. It holds nothing of the index's pictures."""

    def __init__(self, pipeline: Pipeline, model: Model) -> None:
        """Use `Index.query_encoder` or `load`."""
        self._pipeline = pipeline
        self._features = compact_features(pipeline)[0]
        self._model = {name: array.copy() for name, array in model.items()}
        self._fingerprint = fingerprint_of(model)

    @classmethod
    def load(cls, source: PathSource | bytes, *, plugins: Iterable[object] = ()) -> Self:
        """From what `to_bytes` gave, or a file of it."""
        name = name_of(source, "the encoder")
        content = source if isinstance(source, bytes) else read_limited(resolved(source), _MAX_FILE_BYTES, InputError)
        unusable = InputError(f"Cannot read {name}: it is damaged, or is not an encoder of this version of gridsearch.")
        try:
            file = _File.model_validate_json(content)
            model = {key: np.frombuffer(each.data, each.dtype).reshape(each.shape) for key, each in file.model.items()}
        except ValueError:
            raise unusable from None
        if fingerprint_of(model).hex() != file.fingerprint:
            raise unusable
        pipeline = build_pipeline(file.pipeline, Registry(plugins), name)
        if pipeline.versions() != file.versions:
            raise PluginError(f"Cannot use {name}: it was exported with other versions of its components.")
        pipeline.check_code(file.code, name)
        return cls(pipeline, model)

    def to_bytes(self) -> bytes:
        file = _File(
            gridsearch_encoder=1,
            fingerprint=self._fingerprint.hex(),
            pipeline=self._pipeline.settings(),
            versions=self._pipeline.versions(),
            code=self._pipeline.code(),
            model={key: _Array(dtype=a.dtype.str, shape=a.shape, data=a.tobytes()) for key, a in self._model.items()},
        )
        return file.model_dump_json().encode()

    def encode(self, picture: ExampleSource, box: Box | None = None, *, max_bytes: int = 1024) -> bytes:
        """A packet of the object in `picture`, or in its `box`: with as many features as fit."""
        chain = self._pipeline.features[self._features]
        with chain.quantizer.running() as quantizer:
            width = quantizer.compact_bytes()
        empty, least = packet_length(0, width), packet_length(1, width)
        if at_least_one("max_bytes", max_bytes) < least:
            raise InputError(f"A packet of one feature takes {least} bytes, so {max_bytes} are too few.")
        source, box = single_example(picture, box, "What is encoded")
        example = extract_example(replace(self._pipeline, features={self._features: chain}), source, box)
        if not (features := example.features[self._features]):
            raise QueryError(f"There are no features in {example.name}: it is too plain or too small to search for.")
        contract, room = Contract(chain.quantizer), min(MAX_FEATURES, (max_bytes - empty) // (least - empty))
        with chain.quantizer.running() as quantizer:
            order = quantizer.worth_sending(features, example.outline)
            contract.array(order, "the features worth sending", (None,), "integers", len(features))
            features = features[order[:room]]
            codes = quantizer.compress(features.vectors, self._model)
        contract.array(codes, "compact codes", (len(features), width), "integers")
        contract.expect(codes.dtype == np.uint8 and width < 256, "up to 255 uint8 a feature", f"{width} {codes.dtype}")
        (zoom, _, x), (_, _, y), _ = example.to_working.tolist()
        return Packet(self._fingerprint, example.outline[2:], (zoom, x, y), features.points, codes).to_bytes()
