"""Search time, private memory and map in simulated collections: one real set among made-up distractors.

Real: the set's pictures and queries, the index on disk, and the search, in a fresh process on one core. The vocabulary
has the size that the quantizer chooses for the whole collection.

Simulated: the distractors. The other sets' descriptors, their mirror images and jittered versions of both are
quantized once into a pool. A distractor is a mosaic of square tiles of the pool's pictures, a quarter of a picture
wide, with their points and words. One signature bit in eight is flipped, so that no two copies are equal. No
pixels are stored, for the distractors or for the real pictures.

This flatters, because
- no distractor shows a rival logo, and no false match holds together beyond one tile;
- jitter and flipped bits thin out the densest clusters of descriptors;
- the vocabulary is learned from the real descriptors alone, so it fits the set far better than if the set were a small
  part of its sample. A small sample for so many words also makes them less even, which costs time;
- the whole index is in the page cache, as long as it fits in memory.

It hurts, because the pool comes from a few hundred pictures. Each tile recurs many times, so one that happens to
resemble a query fills its neighbours and its shortlist with copies, and without signatures the copies are exact.

`crowding` tests the word frequencies. It is the length of the distractors' list in the word of an average feature of
the set, as a multiple of what the other sets' real features would give. Under 1, searches read too few postings,
and over 1 too many. The real features also trained the vocabulary, which tends to raise it.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from time import perf_counter

import numpy as np
from common import (
    FEATURES,
    FIELD,
    Row,
    in_child,
    index_path,
    kept_index,
    load,
    median_ms,
    open_kept,
    parser_for,
    pipeline_of,
    positive,
    report,
    with_masses,
    writer_of,
)
from gridsearch_plugins.lib.vision.gradient_histograms import BINS

from gridsearch_core import Index, read_picture
from gridsearch_core.evaluation import load_set, run_queries, score
from gridsearch_core.indexing.vocabulary import _sample
from gridsearch_core.indexing.workers import Workers
from gridsearch_core.pipeline.features import encoded_record, extracted_record, kept_vectors
from gridsearch_core.pipeline.resolution import USUAL_SIDE
from gridsearch_core.pipeline.stages import Pipeline
from gridsearch_core.plugin import Array, Model, ranges, starts_of
from gridsearch_core.store.entries import Entry
from gridsearch_core.store.records import Column, Record, has_descriptors
from gridsearch_core.store.snapshot import Snapshot

FEATURES_A_PICTURE = 2400
_POINTS, _TERM, _PAYLOAD = Column.POINTS.of(FEATURES), Column.TERM.of(FIELD), Column.PAYLOAD.of(FIELD)
# A stored position has 16 bits, so its two highest name one of four tiles.
_TILE_BITS = 14
_IN_TILE = (1 << _TILE_BITS) - 1
_CORNERS = np.array([(x, y, 0) for y in range(3) for x in range(4)], np.uint16) << _TILE_BITS
_MIRRORED = BINS[::-1, :, -np.arange(8)].ravel()
_JITTER = 0.3  # of the spread of all descriptors
_COPIES = 32  # of each pool feature, at most: the pool grows with the collection
_MIN_VERSIONS = 4


@dataclass(frozen=True)
class Pool:
    columns: dict[str, Array]
    """Tile after tile, with points relative to the tile's corner."""
    tile_starts: Array
    real_terms: Array


def raw_records(args: argparse.Namespace, name: str) -> list[Record]:
    """With descriptors: those of the kept index if it has them, or else extracted once into a store beside it."""
    pipeline, path = pipeline_of(args.preset), index_path(args.work, name, args.preset)
    if path.exists():
        kept_index(args, name, args.preset).close()
        if (records := list(Snapshot.latest(path).records())) and all(has_descriptors(each.blobs) for each in records):
            return records

    def extract(file: Path) -> Record:
        picture = read_picture(file, longest=pipeline.resolution.longest)
        return extracted_record(pipeline, Entry(str(file.resolve()), picture.size), picture)

    with open_kept(Path(f"{path}-descriptors"), args.preset) as store:
        if not len(store):
            with writer_of(store) as writer, Workers() as workers:
                writer.rewrite(workers.map(extract, load_set(args.data / name).paths))
        return list(Snapshot.latest(store.path).records())


def make_pool(pipeline: Pipeline, sources: list[Record], model: Model, versions: int, workers: Workers) -> Pool:
    quantizer = pipeline.features[FEATURES].quantizer.component
    sources = [record for record in sources if len(record.columns[_POINTS])]
    donors = _sample(sources, FEATURES, 100_000).astype(np.float32)
    mean = donors.mean(axis=0)
    # With the spread shrunk by as much as is added, jittered descriptors keep the mean and covariance of real ones.
    shrink = np.float32(np.sqrt(1 - _JITTER**2))
    shifts = _JITTER * (donors - mean) + (1 - shrink) * mean

    def tiles(job: int) -> tuple[dict[str, Array], Array]:
        version, number = divmod(job, len(sources))
        points, vectors = sources[number].columns[_POINTS].copy(), kept_vectors(sources[number], FEATURES)
        tile = (points[:, 1] >> _TILE_BITS) * 4 + (points[:, 0] >> _TILE_BITS)
        points[:, :2] &= _IN_TILE
        if version >= 2:
            shift = shifts[np.random.default_rng(job).integers(len(shifts), size=len(vectors))]
            vectors = np.rint(shrink * vectors + shift).clip(0, 255).astype(np.uint8)
        if version % 2:
            vectors = vectors[:, _MIRRORED]
            points[:, 1] = _IN_TILE - points[:, 1]
            points[:, 2] = points[:, 2] & 0xFF00 | -points[:, 2] & 0xFF  # the low byte is the angle
        order = np.argsort(tile, kind="stable")
        codes = quantizer.encode(vectors[order], model, False)
        columns = {_POINTS: points[order], _TERM: codes.term.astype(np.uint32), _PAYLOAD: codes.payload}
        return {name: part for name, part in columns.items() if part is not None}, np.bincount(tile)

    parts, lengths = zip(*workers.map(tiles, range(versions * len(sources))), strict=True)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    real_terms = columns[_TERM][: len(columns[_TERM]) // versions]
    return Pool(columns, np.unique(starts_of(np.concatenate(lengths))), real_terms)


def distractors(pipeline: Pipeline, pool: Pool, count: int) -> Iterator[Record]:
    random, lengths = np.random.default_rng(0), np.diff(pool.tile_starts)
    side = pipeline.resolution.size or USUAL_SIDE
    size, cell = (side, side * 3 // 4), pipeline.fields[FIELD].component.cell
    if _PAYLOAD in pool.columns:
        flips = np.packbits(random.random((1 << 16, 8 * pool.columns[_PAYLOAD].shape[1])) < 1 / 8, axis=1)
        flips[:, -1] = 0  # the last byte is the residual's length
    for number in range(count):
        # Tiles are laid until there are enough features: sparse ones overlap, and dense ones leave a part blank.
        tiles = random.integers(len(lengths), size=8 * len(_CORNERS))
        tiles = tiles[: lengths[tiles].cumsum().searchsorted(FEATURES_A_PICTURE) + 1]
        rows = ranges(pool.tile_starts[tiles], pool.tile_starts[tiles + 1])[:FEATURES_A_PICTURE]
        columns = {name: column.take(rows, axis=0) for name, column in pool.columns.items()}
        corners = _CORNERS[np.arange(len(tiles)) % len(_CORNERS)]
        columns[_POINTS] += corners.repeat(lengths[tiles], axis=0)[: len(rows)]
        if _PAYLOAD in columns:
            columns[_PAYLOAD] ^= flips.take(random.integers(len(flips), size=len(rows)), axis=0)
        yield with_masses(Record(Entry(f"distractor-{number}", size), size, columns, {}), cell)


def build(args: argparse.Namespace, pictures: int, path: Path) -> Row:
    pipeline, real = pipeline_of(args.preset), raw_records(args, args.set)
    others = [record for name in args.others for record in raw_records(args, name)]
    real_count, other_count = (sum(len(record.columns[_POINTS]) for record in part) for part in (real, others))
    start, simulated_count = perf_counter(), (pictures - len(real)) * FEATURES_A_PICTURE
    total, quantizer = real_count + simulated_count, pipeline.features[FEATURES].quantizer.component
    versions = max(_MIN_VERSIONS, 2 * -(-simulated_count // (2 * _COPIES * other_count)))
    with open_kept(path, args.preset) as index, writer_of(index) as writer, Workers() as workers:
        model = quantizer.train(_sample(real + others, FEATURES, quantizer.sample_size(total)), total, workers.map)
        pool = make_pool(pipeline, others, model, versions, workers)
        encoded = workers.map(lambda each: replace(encoded_record(pipeline, each, {FEATURES: model}), blobs={}), real)
        real = list(encoded)
        trained = {f"{FEATURES}/{name}": array for name, array in model.items()}
        vocabulary = writer.write_vocabulary(trained, provisional=False, learned_from=total)
        # The real pictures go last, so that no tie falls in their favour.
        writer.rewrite(chain(distractors(pipeline, pool, pictures - len(real)), real), vocabulary)
    words = int(model["tree"][0] ** model["tree"][1])
    asked = np.concatenate([record.columns[_TERM] for record in real if _TERM in record.columns])
    simulated_share, real_share = (
        np.bincount(terms, minlength=words)[asked].mean() / len(terms)
        for terms in (pool.columns[_TERM], pool.real_terms)
    )
    return {
        "words": words,
        "pool features": len(pool.columns[_TERM]),
        "crowding": float(simulated_share / real_share),
        "build s": perf_counter() - start,
    }


def search(args: argparse.Namespace, path: Path, preset: str) -> Row:
    dataset, start = load(args, args.set), perf_counter()
    with Index.open(path) as index:
        opening, info = perf_counter() - start, index.info()
        run = run_queries(index, dataset, preset)
    figures = score(dataset, run.answers)
    return {
        "preset": preset,
        "pictures": info.pictures,
        "features": info.features,
        "index MB": (info.index_bytes + info.vocabulary_bytes) / 1e6,
        "open s": opening,
        **{name: figures[name] for name in ("map", "top1", "precision", "recall") if name in figures},
        "median ms": median_ms(run.search_seconds),
        "slowest ms": 1000 * max(run.search_seconds.values()),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default", help="builds the indexes and searches them")
    parser.add_argument("--also", nargs="+", default=[], metavar="PRESET", help="these search the same indexes")
    parser.add_argument("--pictures", nargs="+", type=positive, default=[10_000, 100_000])
    parser.add_argument("--others", nargs="+", default=["landmarks", "objects", "covers"], help="make the distractors")
    args = parser.parse_args()
    with kept_index(args, args.set, args.preset) as index:
        paths = [index.path]
        if min(args.pictures) <= len(index) or args.set in args.others:
            parser.error(f"--pictures must exceed the {len(index)} of {args.set}, which cannot be among --others")
    for pictures in sorted(args.pictures):
        paths.append(path := Path(f"{index_path(args.work, args.set, args.preset)}-{pictures}"))
        with open_kept(path, args.preset) as index:
            is_built = len(index) == pictures
        if not is_built:
            row, memory = in_child(len(os.sched_getaffinity(0)), build, args, pictures, path)
            report(args.work, f"scale-build-{path.name}", [{**row, "peak private MB": memory}])

    rows = []
    for preset in (args.preset, *args.also):
        for number, path in enumerate(paths):
            row, memory = in_child(1, search, args, path, preset)
            growth = {"x time of the row above": row["median ms"] / rows[-1]["median ms"]} if number else {}
            rows.append({"collection": "simulated" if number else "real", **row, "peak private MB": memory, **growth})
    report(args.work, f"scale-{args.set}-{args.preset}", rows)


if __name__ == "__main__":
    main()
