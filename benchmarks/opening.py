"""Opening, the first search, adding one picture and following that commit, in simulated collections.

Each collection is made of mosaics of the pictures in `--index`, as in `scale.py`, and has that index's vocabulary.
That flatters opening, which reads all of a vocabulary. It hurts a search, whose lists grow as fast as the collection.

A search of `--index` first loads the kernels, so that start-up hides nothing. The files are in the page cache.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
from common import Row, in_child, load, parser_for, pipeline_of, positive, report
from scale import _IN_TILE, _PAYLOAD, _POINTS, _TERM, _TILE_BITS, Pool, distractors

from gridsearch_core import Index
from gridsearch_core.plugin import starts_of
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.writer import create, writing

_ROUNDS = 7


def build(source: Path, pictures: int, path: Path) -> None:
    real = Snapshot.latest(source)
    records = [record.columns for record in real.records()]
    columns = {name: np.concatenate([each[name] for each in records]) for name in (_POINTS, _TERM, _PAYLOAD)}
    x, y = (columns[_POINTS][:, :2] >> _TILE_BITS).T
    tile = 16 * np.repeat(np.arange(len(records)), [len(each[_POINTS]) for each in records]) + 4 * y + x
    columns[_POINTS][:, :2] &= _IN_TILE
    order = np.argsort(tile, kind="stable")
    tile_starts = np.unique(starts_of(np.bincount(tile)))
    pool = Pool({name: column[order] for name, column in columns.items()}, tile_starts, columns[_TERM])
    create(path, real.manifest.model_copy(update={"segments": (), "absent": None}), 0)
    assert real.vocabulary_file
    shutil.copy(real.vocabulary_file.path, path)
    with writing(Snapshot.latest(path), 0) as writer:
        writer.rewrite(distractors(pipeline_of("default"), pool, pictures))


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    work(*arguments)
    return 1000 * (perf_counter() - start)


def measure(args: argparse.Namespace, path: Path) -> Row:
    pictures = load(args, args.set).paths
    with Index.open(args.index) as index:
        index.search(pictures[0])
    rounds = []
    for picture in pictures[:: len(pictures) // _ROUNDS][:_ROUNDS]:
        start = perf_counter()
        with Index.open(path) as index:
            row = {"open ms": 1000 * (perf_counter() - start)}
            row["first search ms"] = milliseconds(index.search, picture)
            row["same search again ms"] = milliseconds(index.search, picture)
            with Index.open(path) as other:
                row["add one ms"] = milliseconds(other.add_image, "added", picture)
                row["follow ms"] = milliseconds(len, index)
                other.remove("added")
        rounds.append(row)
    return {name: median(row[name] for row in rounds) for name in rounds[0]}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--index", type=Path, required=True, help="an index of the set, built by `default`")
    parser.add_argument("--pictures", nargs="+", type=positive, default=[1000, 10_000])
    args, rows = parser.parse_args(), []
    for pictures in sorted(args.pictures):
        if not (path := args.work / f"mosaics-{args.set}-{pictures}").exists():
            in_child(1, build, args.index, pictures, path)
        rows.append({"simulated pictures": pictures, **in_child(1, measure, args, path)[0]})
    report(args.work, f"opening-{args.set}", rows)


if __name__ == "__main__":
    main()
