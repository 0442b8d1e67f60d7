"""Accuracy, search time and memory as a collection grows.

Each index is searched in a fresh process on one core, from the page cache. Times are the processor's, and leave out the
query's extraction. `allocated MB` is the most that NumPy and the kernels hold at once in a search, as a median.
"""

import argparse
import tracemalloc
from pathlib import Path
from statistics import median
from time import process_time
from unittest.mock import patch

from common import Row, extracting_once, in_child, kept_index, load, median_ms, report
from simulation import parser_with_sizes, showing_distractors, simulated

from gridsearch_core import Index
from gridsearch_core.evaluation import EvaluationSet, queries, run_queries, score

_TRACED_QUERIES = 7


def allocated(index: Index, dataset: EvaluationSet, preset: str) -> float:
    peaks = []
    for query in dataset.queries[:: -(-len(dataset.queries) // _TRACED_QUERIES)]:
        tracemalloc.start()
        index.search(dataset.folder / query.image, box=query.box, config=preset)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return median(peaks)


def search(args: argparse.Namespace, path: Path, preset: str) -> Row:
    dataset = load(args, args.set)
    with Index.open(path) as index, showing_distractors(args), extracting_once():
        index.verify()  # which brings it into the page cache
        with patch("time.perf_counter", process_time), patch.object(queries, "perf_counter", process_time):
            run = run_queries(index, dataset, preset)
        info, figures, peak = index.info(), score(dataset, run.answers), allocated(index, dataset, preset)
    return {
        "preset": preset,
        "pictures": info.pictures,
        "features": info.features,
        "segments": info.segments,
        "index MB": (info.index_bytes + info.vocabulary_bytes) / 1e6,
        **{name: figures[name] for name in ("map", "top1", "precision", "recall") if name in figures},
        "median ms": median_ms(run.search_seconds),
        "allocated MB": peak / 1e6,
    }


def main() -> None:
    parser = parser_with_sizes(__doc__, [10_000, 100_000])
    parser.add_argument("--also", nargs="+", default=[], metavar="PRESET", help="these search the same indexes")
    args, rows = parser.parse_args(), []
    with kept_index(args, args.set, args.preset) as index:
        paths = [index.path, *(simulated(args, pictures, args.features) for pictures in sorted(args.pictures))]
    for preset in (args.preset, *args.also):
        for number, path in enumerate(paths):
            row, memory = in_child(1, search, args, path, preset)
            growth = {"x time of the row above": row["median ms"] / rows[-1]["median ms"]} if number else {}
            rows.append({"collection": "simulated" if number else "real", **row, "peak private MB": memory, **growth})
    report(args.work, f"scale-{paths[-1].name}", rows)


if __name__ == "__main__":
    main()
