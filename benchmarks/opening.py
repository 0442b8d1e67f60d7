"""Opening, the first search, adding one picture and following that commit, as a collection grows.

Times are the processor's, as medians of a few rounds, and a search includes its query's extraction. A first round loads
the kernels and is left out, so that start-up hides nothing. The files are in the page cache.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

from common import Row, in_child, load, report
from simulation import parser_with_sizes, showing_distractors, simulated

from gridsearch_core import Index

_ROUNDS = 5


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = process_time()
    work(*arguments)
    return 1000 * (process_time() - start)


def one_round(path: Path, picture: Path, box: tuple[float, ...] | None) -> Row:
    start = process_time()
    with Index.open(path) as index:
        row, search = {"open ms": 1000 * (process_time() - start)}, partial(index.search, picture, box)
        row |= {"first search ms": milliseconds(search), "the same again ms": milliseconds(search)}
        with Index.open(path) as other:
            row["add one ms"] = milliseconds(other.add_image, "added", picture)
            row |= {"follow ms": milliseconds(len, index), "next search ms": milliseconds(search)}
            other.remove("added")
    return row


def measure(args: argparse.Namespace, path: Path) -> Row:
    dataset = load(args, args.set)
    queries = dataset.queries[:: len(dataset.queries) // _ROUNDS][:_ROUNDS]
    with Index.open(path) as index:
        index.verify()  # which brings it into the page cache
    with showing_distractors(args):
        _, *rounds = (one_round(path, dataset.folder / query.image, query.box) for query in [queries[0], *queries])
    return {name: median(row[name] for row in rounds) for name in rounds[0]}


def main() -> None:
    args, rows = parser_with_sizes(__doc__, [10_000, 100_000]).parse_args(), []
    for pictures in sorted(args.pictures):
        path = simulated(args, pictures, args.features)
        rows.append({"simulated pictures": pictures, **in_child(1, measure, args, path)[0]})
    report(args.work, f"opening-{path.name}", rows)


if __name__ == "__main__":
    main()
