"""A shard's side: it reads its own segments for a searcher, and trusts nothing in the request."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from ..base.arrays import Array, ranges, starts_of
from ..base.errors import InputError, PictureError, QueryError
from ..base.results import Box
from ..pipeline.sources import Sources
from ..pipeline.stages import Pipeline, Stage
from ..plugin import Model, PostingLists, Quantizer
from ..search.searcher import Searcher
from ..search.stored_pictures import files_changed, read_crops, read_stored
from ..store.records import Column
from ..store.segment import Segment
from ..store.segment_reader import Lookup
from ..store.snapshot import Snapshot
from ..store.trained import Learned, Models
from .messages import pack, unpack
from .served_segment import ServedSegment

# A commit may replace a segment in the middle of a search, so one stays readable for this long after its last use.
_KEPT_SECONDS = 120
_MOST_BYTES = 1 << 30
_ROOM = 27  # bytes for each pixel of a box: three channels, and the widest margin


class _Request(BaseModel, extra="forbid", allow_inf_nan=False):
    ask: Literal["manifest", "vocabulary", "table", "lookup", "take", "payloads", "runs", "picture", "crops", "changed"]
    file: str = ""
    """The name of a segment, or of the vocabulary."""
    name: str = ""
    """Of a field or a column."""
    number: int = Field(0, ge=0)
    box: Box | None = None
    longest: int = Field(1, ge=1, le=1 << 16)
    grey: bool = False
    margin: float = Field(0, ge=0, le=1)


class Answerer:
    def __init__(self, pipeline: Pipeline, latest: Callable[[], Searcher[Snapshot]]) -> None:
        self._pipeline, self._latest = pipeline, latest
        self._kept: dict[str, tuple[float, Segment, Models]] = {}
        self._served: dict[str, ServedSegment] = {}

    def answer(self, message: bytes) -> bytes:
        try:
            head, arrays = unpack(message)
            return self._answer(_Request.model_validate(head), arrays, self._latest())
        except ValidationError as error:
            cause = f"'{error.errors()[0]['loc'][0]}' is wrong" if error.errors()[0]["loc"] else "its head is wrong"
        except KeyError as error:
            cause = f"there is no {error}"
        except (ValueError, IndexError) as error:
            cause = str(error)
        raise InputError(f"This is not a valid request to a shard: {cause}.")

    def _answer(self, request: _Request, arrays: Mapping[str, Array], latest: Searcher[Snapshot]) -> bytes:
        snapshot, now = latest.snapshot, time.monotonic()
        current = {segment.file.stored.name: (now, segment, latest.models) for segment in snapshot.segments}
        if request.ask == "manifest":
            self._kept.update(current)
            for name in [name for name, (used, *_) in self._kept.copy().items() if now - used > _KEPT_SECONDS]:
                self._kept.pop(name, None)
            self._served = {name: served for name, served in self._served.copy().items() if served.latest is snapshot}
            return pack({}, {"text": np.frombuffer(snapshot.text, np.uint8)})
        if request.ask == "vocabulary":
            if not snapshot.vocabulary_file or snapshot.vocabulary_file.stored.name != request.file:
                raise KeyError(request.file)
            return pack({}, snapshot.trained)
        _, segment, models = current.get(request.file) or self._kept[request.file]
        self._kept[request.file] = now, segment, models
        if (served := self._served.get(request.file)) is None or served.latest is not snapshot:
            served = self._served[request.file] = ServedSegment(segment, snapshot)
        if request.ask == "table":
            return pack({}, served.table())
        if request.ask == "changed":
            changed = files_changed(segment, _integers(arrays, "number", len(segment)))
            return pack({}, {"values": np.array(changed, bool)})
        if request.ask == "crops":
            return _crops(request, arrays, self._pipeline.sources, segment, served.withheld)
        if request.ask == "picture":
            if (picture := snapshot.find(segment.entries[request.number].id)) is None:
                return pack({"unreadable": "it has been removed"})
            return _picture(request, self._pipeline.sources, *snapshot.locate(picture))
        if request.ask == "lookup":
            return pack({}, served.shown(_lookup(request.name, arrays, segment, self._pipeline, models))._asdict())
        column = Column.PAYLOAD.of(request.name) if request.ask == "payloads" else request.name
        numbers, values = _integers(arrays, "number", len(segment)), segment.columns[column]
        rows = segment.lengths(column)[numbers].sum() if request.ask == "runs" else len(numbers)
        _check_size(rows * values[:1].nbytes)
        if request.ask == "runs":
            owners = np.repeat(numbers, segment.lengths(column)[numbers])
            return pack({}, {"values": served.blanked(segment.runs(column, numbers), owners)})
        if len(row := _integers(arrays, "row", 1 << PostingLists.ROW_BITS)) != len(numbers):
            raise ValueError("'number' and 'row' differ in length")
        read = segment.payloads if request.ask == "payloads" else segment.take
        return pack({}, {"values": served.blanked(read(request.name, numbers, row), numbers)})


def _integers(arrays: Mapping[str, Array], name: str, below: int) -> Array:
    values = arrays[name]
    if values.ndim != 1 or values.dtype.kind not in "iu" or ((values < 0) | (values >= below)).any():
        raise ValueError(f"'{name}' must be a list of whole numbers below {below}")
    return values.astype(np.int64)


def _check_size(size: int) -> None:
    if size > _MOST_BYTES:
        raise ValueError(f"the answer would have more than {_MOST_BYTES:,} bytes")


def _lookup(field: str, arrays: Mapping[str, Array], segment: Segment, pipeline: Pipeline, models: Models) -> Lookup:
    terms, near = _integers(arrays, "terms", 1 << 32), arrays.get("near")
    starts, stops, postings, payload, _ = segment.lookup(field, terms)
    features = pipeline.fields[field].component.features
    if near is not None and payload is not None and features:
        stage, model = pipeline.features[features].quantizer, models[features]
        if _can_measure(stage, model, near, len(terms)):
            _check_size(16 * (stops - starts).sum())
            with stage.running() as quantizer:
                distances = quantizer.distances(near.copy(), PostingLists(starts, stops, postings, payload, 0), model)
            sent, postings = starts_of(stops - starts), postings[ranges(starts, stops)]
            return Lookup(sent[:-1], sent[1:], postings, None, distances)
    # A list that is asked for twice is sent once, so the answer is never larger than the segment.
    _, first, same = np.unique(terms, return_index=True, return_inverse=True)
    places, sent = ranges(starts[first], stops[first]), starts_of((stops - starts)[first])
    return Lookup(sent[:-1][same], sent[1:][same], postings[places], None if payload is None else payload[places])


def _can_measure(stage: Stage[Quantizer], model: Model, near: Array, terms: int) -> bool:
    """Whether `near` has the form of the quantizer's own query payloads. Kernels do not check bounds."""
    if not ("distances" in stage.words("provides") and isinstance(model, Learned) and model.length):
        return False
    with stage.running() as quantizer:
        usual = quantizer.encode(np.zeros((1, model.length), np.uint8), model, True).payload
    return usual is not None and (near.dtype, near.shape) == (usual.dtype, (terms, usual.shape[1]))


def _crops(
    request: _Request, arrays: Mapping[str, Array], sources: Sources, segment: Segment, withheld: Array
) -> bytes:
    numbers, boxes = _integers(arrays, "number", len(segment)), arrays["boxes"].astype(float)
    if boxes.shape != (len(numbers), 4) or not (abs(boxes) < 1e9).all():
        raise ValueError("'boxes' must have four numbers for each picture")
    _check_size(3 * int(np.minimum(segment.working_sizes[numbers], 2 * request.longest).prod(axis=1).sum()))
    crops = read_crops(sources, segment, numbers, boxes, request.longest, request.grey)
    shown = {str(n): crop for n, crop in enumerate(crops) if crop and not withheld[numbers[n]]}
    return pack({n: crop.box for n, crop in shown.items()}, {n: crop.pixels for n, crop in shown.items()})


def _picture(request: _Request, sources: Sources, segment: Segment, number: int) -> bytes:
    try:
        x0, y0, x1, y1 = request.box or (0, 0, *segment.entries[number].size)
        _check_size(round(_ROOM * request.longest**2 * min(x1 - x0, y1 - y0) / max(x1 - x0, y1 - y0, 1)))
        picture = read_stored(sources, segment, number, request.longest, request.box, request.margin)
    except PictureError as error:
        return pack({"unreadable": error.reason})
    except QueryError as error:
        return pack({"refused": str(error)})
    parts: dict[str, Any] = asdict(picture)
    arrays = {name: parts.pop(name) for name in ("pixels", "mask")}
    return pack(parts, arrays)
