"""From pixels to features to rows: the same three stages for a stored picture and for a query."""

import io
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from ..base.arrays import Array, narrowest
from ..base.errors import PluginError
from ..base.forks import no_forks
from ..base.parsing import saved_array
from ..input.pictures import Picture
from ..plugin import Box, Codes, Example, Extractor, Features, Grid, Points, Rows
from ..plugin.points import NOMINAL_SCALE, pack_points, unpack_points
from ..store.entries import Entry
from ..store.pixel_tiles import encode_tiles
from ..store.postings import MAX_ROWS
from ..store.records import KEPT_PIXELS, PIXELS, Column, Record, vectors_blob
from ..store.trained import Learned, Models
from .contracts import Contract
from .precomputed import Checked
from .promises import promised_features, promised_rows
from .resolution import USUAL_SIDE, fine_features, in_shrunk_copy, in_tiles
from .stages import Pipeline, Stage

# A shrunk copy has few features below this scale, in its own pixels.
_FINEST = 1.5


def kept_vectors(record: Record, features: str) -> Array:
    return _widened(saved_array(record.blobs[vectors_blob(features)]()))


def _widened(vectors: Array) -> Array:
    """Kernels cannot compute in float16."""
    return vectors.astype(np.float32) if vectors.dtype == np.float16 else vectors


def stored_points(record: Record, features: str) -> Points:
    size = max(record.working_size)
    return unpack_points(
        record.columns[Column.POINTS.of(features)], record.columns.get(Column.SHAPE.of(features)), size
    )


def _blob(save: Callable[[io.BytesIO], object]) -> Callable[[], bytes]:
    save(buffer := io.BytesIO())
    return buffer.getvalue


def extract(
    pipeline: Pipeline,
    pixels: Array,
    mask: Array | None,
    is_query: bool,
    side: float = 0,
    placed: Mapping[str, Features] | None = None,
) -> dict[str, Features]:
    """`side` is the longer side of a query's box. `placed` are the features that came with the picture."""
    has_fixed_size = pipeline.query_sizes[1] if is_query else pipeline.resolution.size
    zoom = 1.0 if has_fixed_size else (round(side) or max(pixels.shape[:2])) / USUAL_SIDE
    found = {}
    for name, chain in pipeline.features.items():
        if placed and name in placed:
            found[name] = replace(placed[name], vectors=_widened(placed[name].vectors)) if is_query else placed[name]
            continue
        as_stored, tiles = partial(_extracted, chain.extractor, False), zoom > 1 and chain.extractor.component.tiles
        if tiles and not is_query:
            found[name] = in_tiles(as_stored, pixels, mask)[:MAX_ROWS]
            continue
        shrinking = 1.0 if chain.extractor.component.full_detail and not is_query else zoom
        found[name] = in_shrunk_copy(partial(_extracted, chain.extractor, is_query), pixels, mask, shrinking)
        if tiles:
            finer = Features.concatenate(list(fine_features(as_stored, pixels, mask, _FINEST * zoom)))
            x, y = finer.points.xy.astype(int).T
            found[name] = Features.concatenate([found[name], finer if mask is None else finer[mask[y, x]]])
    return found


def _extracted(stage: Stage[Extractor], is_query: bool, pixels: Array, mask: Array | None) -> Features:
    with no_forks(), stage.running() as extractor:
        found = promised_features(stage, extractor.extract(pixels, mask, is_query), is_query)
    if extractor.tiles and "scale" in stage.words("lacks"):
        # Tiles and shrunk copies share out the features by scale. At this one, each keeps all that it finds.
        return replace(found, points=replace(found.points, scale=np.full(len(found), NOMINAL_SCALE, np.float32)))
    return found


def _quantize(pipeline: Pipeline, name: str, vectors: Array, models: Models, is_query: bool) -> Codes:
    stage = pipeline.features[name].quantizer
    if isinstance(model := models[name], Learned) and model.length:
        Contract(pipeline.features[name].extractor).length(vectors, model.length)
    with stage.running() as quantizer:
        return Contract(stage).codes(quantizer.encode(vectors, models[name], is_query), len(vectors))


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
        return promised_rows(stage, Contract(stage).rows(rows, points, grid), codes), grid


def _columns(pipeline: Pipeline, field: str, rows: Rows, grid: Grid, points: Points | None = None) -> dict[str, Array]:
    if len(rows.term) > MAX_ROWS:
        raise PluginError(
            f"The {pipeline.fields[field]} gave {len(rows.term)} rows for one picture; the limit is {MAX_ROWS}."
        )
    cells = grid.cells_of(points.xy[rows.features()]) if points is not None and rows.cell is None else rows.cell
    columns = {
        Column.TERM: narrowest(rows.term),
        Column.PAYLOAD: rows.payload,
        Column.FEATURE: None if rows.feature is None else narrowest(rows.feature),
        Column.CELL: None if rows.cell is None else narrowest(rows.cell),
        Column.WEIGHT: None if rows.weight is None else rows.weight.astype(np.float32),
        Column.MASS: narrowest(
            np.rint(np.bincount(np.asarray(cells, np.int64), rows.weight, len(grid))).astype(np.int64)
        ),
    }
    return {kind.of(field): column for kind, column in columns.items() if column is not None}


def extracted_record(pipeline: Pipeline, entry: Entry, picture: Picture, given: Checked | None = None) -> Record:
    """All that needs no vocabulary. `encoded_record` does the rest."""
    placed = given.placed(pipeline, picture) if given else None
    found = extract(pipeline, picture.pixels, picture.mask, False, placed=placed)
    record = described_record(pipeline, replace(entry, taken=picture.taken or entry.taken), picture.pixels, found)
    if given and not given.has_pixels:
        return record
    tiles = encode_tiles(picture.pixels, max(entry.size))
    return replace(record, blobs={**record.blobs, PIXELS: lambda: tiles})


def described_record(pipeline: Pipeline, entry: Entry, pixels: Array, found: Mapping[str, Features]) -> Record:
    """The same from features that are at hand, and without the stored pixels."""
    size = (pixels.shape[1], pixels.shape[0])
    columns, blobs = {}, {}
    for name, features in found.items():
        with (stage := pipeline.features[name].extractor).running() as extractor:
            step = extractor.stored_step()
        is_sound = step is None or (isinstance(step, int | float) and 0 < step < math.inf)
        Contract(stage).expect(is_sound, "a positive number or None from 'stored_step'", repr(step))
        columns[Column.POINTS.of(name)] = pack_points(features.points, max(size), step)
        if features.points.shape is not None:
            columns[Column.SHAPE.of(name)] = features.points.shape.astype(np.float16)
        blobs[vectors_blob(name)] = _blob(lambda file: np.save(file, features.vectors))  # noqa: B023
    for field, regional in pipeline.fields.items():
        if regional.component.features is None:
            columns |= _columns(pipeline, field, *_bundle(pipeline, field, size, pixels))
        elif regional.component.uses_pixels and KEPT_PIXELS not in blobs:
            blobs[KEPT_PIXELS] = _blob(lambda file: Image.fromarray(pixels).save(file, "PNG", compress_level=1))
    return Record(entry, size, columns, blobs)


def encoded_record(pipeline: Pipeline, record: Record, models: Models) -> Record:
    """With the rows of every field that rests on features, made anew from the kept descriptors."""
    columns = dict(record.columns)
    pixels = np.asarray(Image.open(io.BytesIO(record.blobs[KEPT_PIXELS]()))) if KEPT_PIXELS in record.blobs else None
    for name in pipeline.features:
        # The points as they will be read back, so that each falls in the same cell now and then.
        points = stored_points(record, name)
        codes = _quantize(pipeline, name, kept_vectors(record, name), models, False) if len(points) else None
        if codes and len(codes.term) > MAX_ROWS and max(record.working_size) > (pipeline.resolution.size or USUAL_SIDE):
            # Several rows for each feature of a huge picture: the weakest features go.
            codes = Codes(
                codes.term[:MAX_ROWS],
                codes.features()[:MAX_ROWS],
                None if codes.payload is None else codes.payload[:MAX_ROWS],
            )
        for field, stage in pipeline.fields.items():
            if stage.component.features != name:
                continue
            if codes is None:
                cells = len(Grid(*record.working_size, stage.component.cell or max(record.working_size)))
                columns[Column.MASS.of(field)] = np.zeros(cells, np.uint8)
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
    mask: Array | None = None,
    compact: Mapping[str, Array] | None = None,
) -> Example:
    """Only the fields that a search reads are filled. `compact` has the codes of features that came quantized."""
    size = (math.ceil(outline[2]), math.ceil(outline[3])) if pixels is None else (pixels.shape[1], pixels.shape[0])
    codes, rows = {}, {}
    for name, found in features.items():
        if found and name in models and compact and name in compact:
            with (stage := pipeline.features[name].quantizer).running() as quantizer:
                codes[name] = Contract(stage).codes(quantizer.expand(compact[name], models[name]), len(found))
        elif found and name in models:
            codes[name] = _quantize(pipeline, name, found.vectors, models, True)
    for field in pipeline.query_fields():
        regional = pipeline.fields[field].component
        source = regional.features
        if (source is None or source in codes) and (pixels is not None or not regional.uses_pixels):
            bundled, _ = _bundle(
                pipeline, field, size, pixels, (features[source].points, codes[source]) if source else None
            )
            if len(bundled.term):
                rows[field] = bundled
    return Example(outline, features, rows, codes, pixels, mask)
