"""Simulated collections: one real set among made-up distractors.

Real: the set's pictures, pixels and queries, the index on disk, and the search. The vocabulary has the size that the
quantizer chooses for the whole collection. It is learned from mirrored descriptors, so that it fits neither the set nor
the distractors better than a vocabulary from a small sample would.

Simulated: the distractors. Each is a mosaic of twelve tiles, cut from the other sets' photographs and from about as
many pictures of lettering and invented logos (signs.py). A tile brings its points, and its descriptors as they are or
jittered. One signature bit in eight is flipped, so that no two copies are equal. A distractor's pixels are not stored.
`showing_distractors` puts them together when a reranker asks, so it is judged as a real picture would be.

This flatters, because no false match holds together beyond one tile, and jitter and flipped bits thin out the densest
clusters of descriptors. Above all there are only some 15,000 different tiles, so the rarest accidents are missing.

It hurts, because half of all tiles show a sign. And each tile recurs, about 80 times in 100,000 pictures, so one that
resembles a query fills its neighbours and its shortlist with copies, which vouch for one another.

With fewer features a picture, a tile keeps only its strongest, and the real pictures keep all. Such a collection shows
what the number of pictures costs, and says little about accuracy.
"""

import argparse
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from time import process_time
from unittest.mock import patch

import cv2
import numpy as np
from common import (
    FEATURES,
    FIELD,
    Row,
    in_child,
    index_path,
    open_kept,
    parser_for,
    pipeline_of,
    positive,
    report,
    writer_of,
)
from descriptors import raw_records, raw_store
from gridsearch_plugins.lib.vision.gradient_histograms import BINS
from signs import write_signs

from gridsearch_core.base.arrays import narrowest
from gridsearch_core.indexing.vocabulary import _sample, feature_counts
from gridsearch_core.indexing.workers import Workers
from gridsearch_core.pipeline.features import encoded_record, kept_vectors, stored_points
from gridsearch_core.pipeline.resolution import USUAL_SIDE
from gridsearch_core.pipeline.stages import Pipeline
from gridsearch_core.plugin import Array, Box, Collection, Crop, Grid, Model, Points, ranges, starts_of
from gridsearch_core.plugin.points import pack_points
from gridsearch_core.store.entries import Entry
from gridsearch_core.store.pixel_tiles import decode_tiles
from gridsearch_core.store.records import PIXELS, Column, Record
from gridsearch_core.store.snapshot import Snapshot

_POINTS, _TERM, _PAYLOAD = Column.POINTS.of(FEATURES), Column.TERM.of(FIELD), Column.PAYLOAD.of(FIELD)
_ACROSS, _DOWN = 4, 3
_TILE = USUAL_SIDE // _ACROSS
_SIZE = (_ACROSS * _TILE, _DOWN * _TILE)
_CORNERS = np.array([(x, y) for y in range(_DOWN) for x in range(_ACROSS)], np.float32) * _TILE
# Tile number n is from source n // 16, in row n // 4 % 4 and column n % 4 of its quarters of the longer side.
_PLACES = _ACROSS * _ACROSS
_MIRRORED = BINS[::-1, :, -np.arange(8)].ravel()
_JITTER = 0.3  # of the spread of all descriptors
_VERSIONS = 3  # of each descriptor, of which the first is not jittered
_SIGNS = 600
_AT_ONCE = 256  # pictures
_DISTRACTOR = "/distractors/"  # then its tiles' numbers, and its own


@dataclass(frozen=True)
class Tiles:
    """Their features lie end to end, the strongest of each first."""

    numbers: Array
    starts: Array
    points: Points
    """From the tile's corner."""
    rows: list[Array]
    """For each source, which of its features these are."""


def _source_stores(args: argparse.Namespace) -> list[Snapshot]:
    signs = write_signs(args.work / "signs", _SIGNS)
    return [*(raw_store(args, name) for name in args.others), raw_store(args, "signs", signs)]


def _cut(sources: Sequence[Record]) -> Tiles:
    numbers, lengths, parts, rows = [], [], [], []
    for source, record in enumerate(sources):
        points, zoom = stored_points(record, FEATURES), np.float32(USUAL_SIDE / max(record.working_size))
        columns, lines = (round(side * zoom) // _TILE for side in record.working_size)
        whole = np.array([y * _ACROSS + x for y in range(lines) for x in range(columns)], int)
        corner, xy = np.divmod(points.xy * zoom, _TILE)
        tile = (corner[:, 1] * _ACROSS + corner[:, 0]).astype(int)
        own = np.flatnonzero((corner < (columns, lines)).all(axis=1))
        rows.append(own := own[np.argsort(tile[own], kind="stable")])
        parts.append(replace(points, xy=xy, scale=points.scale * zoom)[own])
        numbers.append(source * _PLACES + whole)
        lengths.append(np.bincount(tile[own], minlength=_PLACES)[whole])
    return Tiles(np.concatenate(numbers), starts_of(np.concatenate(lengths)), Points.concatenate(parts), rows)


def _learned(pipeline: Pipeline, real: list[Record], sources: list[Record], tiles: Tiles, total: int) -> Model:
    """The vocabulary, and under `term` and `payload` the codes of the tiles' features, version after version."""
    quantizer, donors = pipeline.features[FEATURES].quantizer.component, _sample(sources, FEATURES, 100_000)
    mean = donors.mean(axis=0, dtype=np.float32)
    # With the spread shrunk by as much as is added, jittered descriptors keep the mean and covariance of real ones.
    shrink = np.float32(np.sqrt(1 - _JITTER**2))
    shifts = _JITTER * (donors - mean) + (1 - shrink) * mean

    def encoded(job: int) -> dict[str, Array | None]:
        version, source = divmod(job, len(sources))
        vectors = kept_vectors(sources[source], FEATURES)[tiles.rows[source]]
        if version:
            shift = shifts[np.random.default_rng(job).integers(len(shifts), size=len(vectors))]
            vectors = np.rint(shrink * vectors + shift).clip(0, 255).astype(np.uint8)
        codes = quantizer.encode(vectors, model, False)
        return {_TERM: codes.term.astype(np.uint32), _PAYLOAD: codes.payload}

    with Workers() as workers:
        sample = _sample(real + sources, FEATURES, quantizer.sample_size(total)).take(_MIRRORED, axis=1)
        model = quantizer.train(sample, total, workers.map)
        del sample
        jobs = [job for job in range(_VERSIONS * len(sources)) if len(tiles.rows[job % len(sources)])]
        parts = list(workers.map(encoded, jobs))
    names = [name for name, column in parts[0].items() if column is not None]
    return {**model, **{name: np.concatenate([part[name] for part in parts]) for name in names}}


def _distractors(pipeline: Pipeline, tiles: Tiles, codes: Model, count: int, features: int) -> Iterator[Record]:
    random, grid = np.random.default_rng(0), Grid(*_SIZE, pipeline.fields[FIELD].component.cell)
    step = pipeline.features[FEATURES].extractor.component.stored_step()
    lengths = np.minimum(np.diff(tiles.starts), features // len(_CORNERS) if features else len(tiles.points))
    if _PAYLOAD in codes:
        flips = np.packbits(random.random((1 << 16, 8 * codes[_PAYLOAD].shape[1])) < 1 / 8, axis=1)
        flips[:, -1] = 0  # the last byte is the residual's length
    for first in range(0, count, _AT_ONCE):
        chosen = random.integers(len(lengths), size=(min(_AT_ONCE, count - first), len(_CORNERS)))
        starts, own = tiles.starts[chosen.ravel()], lengths[chosen.ravel()]
        points = tiles.points[rows := ranges(starts, starts + own)]
        points = replace(points, xy=points.xy + np.tile(_CORNERS, (len(chosen), 1)).repeat(own, axis=0))
        rows += (random.integers(_VERSIONS, size=len(own)) * len(tiles.points)).repeat(own)
        columns = {name: column.take(rows, axis=0) for name, column in codes.items()}
        columns[_POINTS] = pack_points(points, USUAL_SIDE, step)
        if _PAYLOAD in columns:
            columns[_PAYLOAD] ^= flips.take(random.integers(len(flips), size=len(rows)), axis=0)
        cuts = starts_of(lengths[chosen].sum(axis=1))
        cells = grid.cells_of(points.xy) + (len(grid) * np.arange(len(chosen))).repeat(np.diff(cuts))
        masses = narrowest(np.bincount(cells, minlength=len(grid) * len(chosen))).reshape(len(chosen), -1)
        for n, (numbers, start, stop) in enumerate(zip(tiles.numbers[chosen].tolist(), cuts, cuts[1:], strict=False)):
            name = f"{_DISTRACTOR}{'-'.join(map(str, numbers))}/{first + n}"
            held = {column: values[start:stop] for column, values in columns.items()}
            entry = Entry(name, _SIZE, random.bytes(16).hex(), (0, 0, 0))
            yield Record(entry, _SIZE, {**held, Column.MASS.of(FIELD): masses[n]}, {})


def _build(args: argparse.Namespace, pictures: int, features: int, path: Path) -> Row:
    pipeline, real = pipeline_of(args.preset), raw_records(args, args.set)
    sources = [record for store in _source_stores(args) for record in store.records()]
    start, tiles, count = process_time(), _cut(sources), pictures - len(real)
    each = features or len(_CORNERS) * len(tiles.points) / len(tiles.numbers)
    # To one digit, so that collections with about as many features share the work of learning.
    total = round(float(f"{feature_counts(pipeline, real)[FEATURES] + count * each:.0e}"))
    if not (kept := Path(f"{index_path(args.work, args.set, args.preset)}-words-for-{total}.npz")).exists():
        np.savez(kept, **_learned(pipeline, real, sources, tiles, total))
    model = dict(np.load(kept))
    codes = {name: model.pop(name) for name in (_TERM, _PAYLOAD) if name in model}
    with open_kept(path, args.preset) as index, writer_of(index) as writer, Workers() as workers:
        trained = {f"{FEATURES}/{name}": array for name, array in model.items()}
        vocabulary = writer.write_vocabulary(trained, provisional=False, learned_from=total)
        encoded = workers.map(lambda one: encoded_record(pipeline, one, {FEATURES: model}).without_descriptors(), real)
        # The real pictures go last, so that no tie falls in their favour.
        writer.rewrite(chain(_distractors(pipeline, tiles, codes, count, features), encoded), vocabulary)
    words = int(model["tree"][0] ** model["tree"][1])
    return {"words": words, "tiles": len(tiles.numbers), "CPU s": process_time() - start}


def simulated(args: argparse.Namespace, pictures: int, features: int = 0) -> Path:
    """An index, built if need be. Its distractors have at most so many `features`, or with 0 all of their tiles'."""
    path = Path(f"{index_path(args.work, args.set, args.preset)}-{pictures}" + f"x{features}" * bool(features))
    with open_kept(path, args.preset) as index:
        is_built = len(index) == pictures
    if not is_built:
        if pictures <= len(raw_store(args, args.set)) or args.set in args.others:
            raise SystemExit(f"There must be more pictures than {args.set} has, and it cannot be among --others.")
        row, memory = in_child(len(os.sched_getaffinity(0)), _build, args, pictures, features, path)
        report(args.work, f"scale-build-{path.name}", [{**row, "peak private MB": memory}])
    return path


def _mosaic_crop(
    read: Callable[[int], tuple[bytes, Array]], tiles: list[int], box: Box, longest: int, grey: bool
) -> Crop:
    """As from stored pixels, at the smallest halving that gives the box `longest` pixels."""
    step = 2 ** min(3, max(0, math.floor(math.log2(max(box[2] - box[0], box[3] - box[1], 1) / longest))))
    side, size = _TILE // step, np.array(_SIZE) // step
    low = np.floor(np.divide(box[:2], step)).clip(0, size - 1).astype(int)
    high = np.ceil(np.divide(box[2:], step)).clip(low + 1, size).astype(int)
    pixels = np.empty((*(high - low)[::-1], *(() if grey else (3,))), np.uint8)
    for x, y in product(*(range(a // side, (b - 1) // side + 1) for a, b in zip(low, high, strict=True))):
        source, place = divmod(tiles[y * _ACROSS + x], _PLACES)
        blob, shares = read(source)
        part = np.array([np.maximum(low, (x * side, y * side)), np.minimum(high, (x * side + side, y * side + side))])
        there = (part / side - (x, y) + divmod(place, _ACROSS)[::-1]) * shares
        (left, top), (right, bottom) = (part - low).tolist()
        found, _ = decode_tiles(blob, tuple(there.ravel().tolist()), _ACROSS * side * 0.75, grey)
        pixels[top:bottom, left:right] = cv2.resize(found, (right - left, bottom - top))
    return Crop(pixels, tuple((np.append(low, high) * float(step)).tolist()))


@contextmanager
def showing_distractors(args: argparse.Namespace) -> Iterator[None]:
    stores, stored_crops = _source_stores(args), Collection.crops
    sources = [store.locate(picture) for store in stores for picture in np.flatnonzero(store.alive).tolist()]

    def read(source: int) -> tuple[bytes, Array]:
        """Its pixels, and a tile's share of its width and height."""
        segment, number = sources[source]
        size = segment.working_sizes[number]
        return segment.blob(number, PIXELS), size.max() / size / _ACROSS

    def crops(self: Collection, pictures: Sequence[int], boxes: Array, longest: int, grey: bool = False) -> list:
        found = stored_crops(self, pictures, boxes, longest, grey)
        for place, name in enumerate(map(self.id, pictures)):
            if name.startswith(_DISTRACTOR):
                tiles = list(map(int, name.split("/")[-2].split("-")))
                found[place] = _mosaic_crop(read, tiles, boxes[place], longest, grey)
        return found

    with patch.object(Collection, "crops", crops):
        yield


def parser_with_sizes(description: str | None, pictures: list[int]) -> argparse.ArgumentParser:
    parser = parser_for(f"{description}\n{__doc__}")
    parser.add_argument("--preset", default="default", help="builds the indexes and searches them")
    parser.add_argument("--pictures", nargs="+", type=positive, default=pictures)
    parser.add_argument("--features", type=positive, default=0, help="in a distractor, at most")
    parser.add_argument("--others", nargs="+", default=["landmarks", "objects", "covers"], help="make the distractors")
    return parser
