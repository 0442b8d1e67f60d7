"""Accuracy, search time and memory as a collection grows.

Times are the processor's, on one core and from the page cache, and leave out the query's extraction. They are for a
sample of the queries, each of which has run once before, and the indexes take turns. `allocated MB` is the most that
NumPy and the kernels hold at once in a search, as a median.
"""

import argparse
import tracemalloc
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import process_time

from common import Row, extracting_once, in_child, kept_index, load, report
from simulation import parser_with_sizes, showing_distractors, simulated

from gridsearch_core import Index
from gridsearch_core.evaluation import EvaluationSet, Query, run_queries, score
from gridsearch_core.evaluation.metrics import DEPTH

_TRACED_QUERIES, _TIMED_QUERIES = 7, 24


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
        run = run_queries(index, dataset, preset)
        info, figures, peak = index.info(), score(dataset, run.answers), allocated(index, dataset, preset)
    return {
        "preset": preset,
        "pictures": info.pictures,
        "features": info.features,
        "segments": info.segments,
        "index MB": (info.index_bytes + info.vocabulary_bytes) / 1e6,
        **{name: figures[name] for name in ("map", "top1", "precision", "recall") if name in figures},
        "allocated MB": peak / 1e6,
    }


def median_times(args: argparse.Namespace, paths: list[Path], preset: str) -> list[float]:
    dataset = load(args, args.set)

    def milliseconds(index: Index, query: Query) -> float:
        start = process_time()
        index.search(dataset.folder / query.image, box=query.box, top=DEPTH, config=preset)
        return 1000 * (process_time() - start)

    with ExitStack() as stack, showing_distractors(args), extracting_once():
        indexes, times = [stack.enter_context(Index.open(path)) for path in paths], []
        sample = dataset.queries[:: -(-len(dataset.queries) // _TIMED_QUERIES)]
        for query in [*sample, *sample]:
            times.append([milliseconds(index, query) for index in indexes])
    return [median(own) for own in zip(*times[len(sample) :], strict=True)]


def main() -> None:
    parser = parser_with_sizes(__doc__, [10_000, 100_000])
    parser.add_argument("--also", nargs="+", default=[], metavar="PRESET", help="these search the same indexes")
    args, rows = parser.parse_args(), []
    with kept_index(args, args.set, args.preset) as index:
        paths = [index.path, *(simulated(args, pictures, args.features) for pictures in sorted(args.pictures))]
    for preset in (args.preset, *args.also):
        times, _ = in_child(1, median_times, args, paths, preset)
        for number, path in enumerate(paths):
            row, memory = in_child(1, search, args, path, preset)
            row |= {"peak private MB": memory, "median ms": times[number]}
            growth = {"x time of the row above": times[number] / times[number - 1]} if number else {}
            rows.append({"collection": "simulated" if number else "real", **row, **growth})
    report(args.work, f"scale-{paths[-1].name}", rows)


if __name__ == "__main__":
    main()
