"""From pixels to features to rows: the same three stages for a stored picture and for a query."""

import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
from PIL import Image

from ..arrays import Array, narrowest
from ..errors import PluginError
from ..input.pictures import Picture
from ..plugin import Box, Codes, Example, Features, Grid, Model, Points, Rows
from ..plugin.points import pack_points, unpack_points
from ..store.part import Part
from ..store.postings import MAX_ROWS
from ..store.records import Entry, Record
from ..store.view import View
from .contracts import Contract
from .forks import no_forks
from .stages import Pipeline

Models = Mapping[str, Model]
"""By the name of the features. Features of which the collection has none yet are absent."""

PREVIEW = "preview"
PREVIEW_SIZE = 480
_PIXELS = "kept/pixels"
TRAINED = ""  # the name of an empty array that marks features as trained; it is as wide as their vectors
PAIRS = "/pairs/"


class Learned(dict[str, Array]):
    """A model that knows the length of the vectors that it is for."""

    length = 0  # not known


def models_of(snapshot: View[Part]) -> Models:
    models: dict[str, Learned] = defaultdict(Learned)
    for key, array in snapshot.trained.items():
        if not key.startswith(PAIRS):
            features, _, name = key.partition("/")
            if name == TRAINED:
                models[features].length = array.shape[-1]
            else:
                models[features][name] = array
    return dict(models)


def kept_vectors(record: Record, features: str) -> Array:
    return np.asarray(np.load(io.BytesIO(record.blobs[f"kept/vectors/{features}"]()), allow_pickle=False))


def has_descriptors(blob_names: Iterable[str]) -> bool:
    return any(name.startswith("kept/") for name in blob_names)


def without_descriptors(record: Record) -> Record:
    return replace(record, blobs={name: blob for name, blob in record.blobs.items() if not name.startswith("kept/")})


def _blob(save: Callable[[io.BytesIO], object]) -> Callable[[], bytes]:
    save(buffer := io.BytesIO())
    return buffer.getvalue


def extract(pipeline: Pipeline, pixels: Array, mask: Array | None, is_query: bool) -> dict[str, Features]:
    found = {}
    for name, chain in pipeline.features.items():
        with no_forks(), chain.extractor.running() as extractor:
            found[name] = Contract(chain.extractor).features(extractor.extract(pixels, mask, is_query))
    return found


def _quantize(pipeline: Pipeline, name: str, vectors: Array, models: Models, is_query: bool) -> Codes:
    stage = pipeline.features[name].quantizer
    if isinstance(model := models[name], Learned) and model.length:
        Contract(pipeline.features[name].extractor).length(vectors, model.length)
    with stage.running() as quantizer:
        return Contract(stage).codes(quantizer.encode(vectors, models[name], is_query), len(vectors))


def _expand(pipeline: Pipeline, name: str, compact: Array, models: Models) -> Codes:
    stage = pipeline.features[name].quantizer
    with stage.running() as quantizer:
        return Contract(stage).codes(quantizer.expand(compact, models[name]), len(compact))


def _bundle(
    pipeline: Pipeline,
    field: str,
    size: tuple[int, int],
    pixels: Array | None,
    described: tuple[Points, Codes] | None = None,
) -> tuple[Rows, Grid]:
    stage = pipeline.fields[field]
    points, codes = described or (None, None)
    with stage.running() as regional:
        grid = Grid(*size, regional.cell or max(size))
        rows = regional.bundle(pixels if regional.uses_pixels else None, points, codes, grid)
        return Contract(stage).rows(rows, points, grid), grid


def _columns(pipeline: Pipeline, field: str, rows: Rows, grid: Grid, points: Points | None = None) -> dict[str, Array]:
    if len(rows.term) > MAX_ROWS:
        raise PluginError(
            f"The {pipeline.fields[field]} gave {len(rows.term)} rows for one picture; the limit is {MAX_ROWS}."
        )
    cells = grid.cells_of(points.xy[rows.features()]) if points is not None and rows.cell is None else rows.cell
    columns = {
        "term": narrowest(rows.term),
        "payload": rows.payload,
        "feature": None if rows.feature is None else narrowest(rows.feature),
        "cell": None if rows.cell is None else narrowest(rows.cell),
        "weight": None if rows.weight is None else rows.weight.astype(np.float32),
        "mass": narrowest(np.rint(np.bincount(np.asarray(cells, np.int64), rows.weight, len(grid))).astype(np.int64)),
    }
    return {f"{part}/{field}": column for part, column in columns.items() if column is not None}


def extracted_record(pipeline: Pipeline, entry: Entry, picture: Picture) -> Record:
    """All that needs no vocabulary. `encoded_record` does the rest."""
    pixels = picture.pixels
    size = (pixels.shape[1], pixels.shape[0])
    columns, blobs = {}, {}
    for name, features in extract(pipeline, pixels, picture.mask, is_query=False).items():
        columns[f"points/{name}"] = pack_points(features.points, pipeline.size)
        if features.points.shape is not None:
            columns[f"shape/{name}"] = features.points.shape.astype(np.float16)
        blobs[f"kept/vectors/{name}"] = _blob(lambda file: np.save(file, features.vectors))  # noqa: B023
    for field, stage in pipeline.fields.items():
        if stage.component.features is None:
            columns |= _columns(pipeline, field, *_bundle(pipeline, field, size, pixels))
        elif stage.component.uses_pixels and _PIXELS not in blobs:
            blobs[_PIXELS] = _blob(lambda file: Image.fromarray(pixels).save(file, "PNG", compress_level=1))
    if entry.digest is None:
        preview = Image.fromarray(pixels)
        preview.thumbnail((min(PREVIEW_SIZE, max(entry.size)),) * 2)
        blobs[PREVIEW] = _blob(lambda file: preview.save(file, "JPEG", quality=80))
    return Record(entry, size, columns, blobs)


def encoded_record(pipeline: Pipeline, record: Record, models: Models) -> Record:
    """With the rows of every field that rests on features, made anew from the kept descriptors."""
    columns = dict(record.columns)
    pixels = np.asarray(Image.open(io.BytesIO(record.blobs[_PIXELS]()))) if _PIXELS in record.blobs else None
    for name in pipeline.features:
        # The points as they will be read back, so that each falls in the same cell now and then.
        points = unpack_points(columns[f"points/{name}"], columns.get(f"shape/{name}"), pipeline.size)
        codes = _quantize(pipeline, name, kept_vectors(record, name), models, False) if len(points) else None
        for field, stage in pipeline.fields.items():
            if stage.component.features != name:
                continue
            if codes is None:
                cells = len(Grid(*record.working_size, stage.component.cell or pipeline.size))
                columns[f"mass/{field}"] = np.zeros(cells, np.uint8)
            else:
                rows, grid = _bundle(pipeline, field, record.working_size, pixels, (points, codes))
                columns |= _columns(pipeline, field, rows, grid, points)
    return replace(record, columns=columns)


def make_example(
    pipeline: Pipeline,
    models: Models,
    outline: Box,
    features: Mapping[str, Features],
    pixels: Array | None,
    compact: Mapping[str, Array] | None = None,
) -> Example:
    """Only the fields that a scorer reads are filled. `compact` has the codes of features that came quantized."""
    size = (math.ceil(outline[2]), math.ceil(outline[3])) if pixels is None else (pixels.shape[1], pixels.shape[0])
    described: dict[str | None, tuple[Points, Codes] | None] = {None: None}
    rows = {}
    for field in dict.fromkeys(stage.component.field for stage in pipeline.scorers):
        regional = pipeline.fields[field].component
        name = regional.features
        if name is not None and name not in described and name in models and features.get(name):
            if compact and name in compact:
                codes = _expand(pipeline, name, compact[name], models)
            else:
                codes = _quantize(pipeline, name, features[name].vectors, models, True)
            described[name] = features[name].points, codes
        if name in described and (pixels is not None or not regional.uses_pixels):
            bundled, _ = _bundle(pipeline, field, size, pixels, described[name])
            if len(bundled.term):
                rows[field] = bundled
    return Example(outline, features, rows)
