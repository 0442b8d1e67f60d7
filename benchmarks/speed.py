"""Search time of the presets and of their peers, in one run and on the same single core.

Search time leaves out the query's decoding and feature extraction, on all sides. `thorough` takes seconds for a query,
so it gets only a few, spread over the set. A map is of the row's own queries. plot.py draws the result.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import median
from string import ascii_letters, digits
from time import perf_counter

import colmap_peer
import cv2
import numba
import numpy as np
import one_vector
from common import FIELD, Row, in_child, median_ms, parser_for, pipeline_of, positive, report
from sets import Benchmark, benchmark

from gridsearch_core import Index, QueryError
from gridsearch_core.evaluation import EvaluationSet, run_queries
from gridsearch_core.evaluation.metrics import DEPTH
from gridsearch_core.evaluation.queries import QueryRun
from gridsearch_core.pipeline.features import make_example
from gridsearch_core.plugin import Array, PostingLists
from gridsearch_core.search.queries import extract_example
from gridsearch_core.search.searcher import Searcher
from gridsearch_core.store.snapshot import Snapshot

_SIDE = 800
_REPEATS = 3
_TURN = 8  # queries
_SCANNED_QUERIES = 40
_SLOW = "thorough"


def crowded_queries() -> Iterator[tuple[str, Array]]:
    random = np.random.default_rng(0)
    for height in (14, 28, 56):
        page = np.full((_SIDE, _SIDE, 3), 255, np.uint8)
        for baseline in range(height, _SIDE, height):
            line = "".join(random.choice(list(ascii_letters + digits + " " * 10), 200))
            cv2.putText(page, line, (0, baseline), 0, height / 32, (0, 0, 0), max(1, height // 14), cv2.LINE_AA)
        yield f"text, {height} px", page
    y, x = np.indices((_SIDE, _SIDE))
    for period in (12, 40):
        waves = {"stripes": np.sin((x + 0.3 * y) * 2 * np.pi / period)}
        waves["crossed stripes"] = waves["stripes"] * np.sin((y - 0.3 * x) * 2 * np.pi / period)
        for name, wave in waves.items():
            # Flawless stripes have no features. Photographed ones have grain.
            grey = (128 + 90 * np.sign(wave) + random.normal(0, 12, wave.shape)).clip(0, 255).astype(np.uint8)
            yield f"{name}, {period} px", np.dstack([grey] * 3)


def search_ms(index: Index, pixels: Array, preset: str) -> float:
    start = perf_counter()
    hits = index.search(pixels, top=DEPTH, config=preset)
    return 1000 * (perf_counter() - start - hits.timings["extract"])


@numba.njit
def read(words: Array, starts: Array, stops: Array) -> int:
    total = np.uint64(0)
    for i in range(len(starts)):
        run = words[starts[i] : stops[i]]
        for j in range(len(run)):
            total += run[j]
    return total


def posting_scan(path: Path, dataset: EvaluationSet, preset: str) -> list[Row]:
    """The scan against adding up the same signatures, and against adding up as many bytes that lie end to end."""
    pipeline = pipeline_of(preset)
    searcher = Searcher(pipeline, Snapshot.latest(path))
    field = searcher.collection().fields[FIELD]
    scans: list[tuple[Array, PostingLists]] = []
    for query in dataset.queries[:: -(-len(dataset.queries) // _SCANNED_QUERIES)]:
        found = extract_example(pipeline, dataset.folder / query.image, query.box)
        if rows := make_example(pipeline, searcher.models, found.outline, found.features, None).rows.get(FIELD):
            scans += [(rows.payload, lists) for lists in field.lists(rows.term)]
    scattered, contiguous, total = [], [], 0
    for _, lists in scans:
        words = lists.payload.ravel()[: lists.payload.size // 8 * 8].view(np.uint64)
        starts, stops = (ends * lists.payload.shape[1] // 8 for ends in (lists.starts, lists.stops))
        scattered.append((words, starts, stops))
        # Each run goes on where the last one stopped, so that it does not find its bytes in the cache.
        stop = total + int((stops - starts).sum())
        laps = np.arange(total // len(words), stop // len(words) + 1) * len(words)
        contiguous.append((words, (total - laps).clip(0, len(words)), (stop - laps).clip(0, len(words))))
        total = stop

    def speed(function: Callable[..., object], calls: list[tuple]) -> float:
        seconds = []
        for _ in range(1 + _REPEATS):
            start = perf_counter()
            for arguments in calls:
                function(*arguments)
            seconds.append(perf_counter() - start)
        return 8 * total / median(seconds[1:]) / 1e9

    scan = speed(field.quantizer.distances, [(*each, field.model) for each in scans])
    speeds = {"the same lists": speed(read, scattered), "as many bytes, end to end": speed(read, contiguous)}
    return [
        {"preset": preset, "plain read of": name, "read GB/s": plain, "scan GB/s": scan, "share": scan / plain}
        for name, plain in speeds.items()
    ]


def summary(work: Path, bench: Benchmark, preset: str, run: QueryRun) -> Row:
    times = 1000 * np.array(list(run.search_seconds.values()))
    tail = {"95th percentile ms": float(np.percentile(times, 95)), "slowest ms": float(times.max())}
    return brief(bench.record(work, preset, run)) | tail


def brief(row: Row) -> Row:
    return {
        column: row[column] for column in ("engine", "queries", "map", "median ms", "end to end ms") if column in row
    }


def measure_all(args: argparse.Namespace, bench: Benchmark) -> list[tuple[Row, list[Row], list[Row]]]:
    """The presets take turns, so that a change in the machine's speed meets them all."""
    dataset = bench.dataset
    indexes = {preset: bench.index(args, preset) for preset in args.presets if preset != _SLOW}
    runs = {preset: QueryRun() for preset in indexes}
    for start in range(0, len(dataset.queries), _TURN):
        some = replace(dataset, queries=dataset.queries[start : start + _TURN])
        for preset, index in indexes.items():
            for name, by_query in vars(run_queries(index, some, preset)).items():
                getattr(runs[preset], name).update(by_query)
    return [measure(args.work, bench, indexes[preset], preset, run) for preset, run in runs.items()]


def measure(work: Path, bench: Benchmark, index: Index, preset: str, run: QueryRun) -> tuple[Row, list[Row], list[Row]]:
    crowded = []
    with index:
        typical = median_ms(run.search_seconds)
        for name, pixels in crowded_queries():
            crowded.append(row := {"preset": preset, "query": name, "search ms": "no features"})
            with suppress(QueryError):
                row["search ms"] = median(search_ms(index, pixels, preset) for _ in range(_REPEATS))
                row["x median"] = row["search ms"] / typical
    worst = {"text or stripes, x median": max(row.get("x median", 0.0) for row in crowded)}
    has_scan = any("distances" in scorer.component.needs() for scorer in pipeline_of(preset).scorers)
    scan = posting_scan(index.path, bench.dataset, preset) if has_scan else []
    return summary(work, bench, preset, run) | worst, crowded, scan


def measure_slow(args: argparse.Namespace, bench: Benchmark) -> Row:
    with bench.index(args, _SLOW) as index:
        run = bench.search(index, _SLOW)
    # The first query has also warmed the search up, and so finds its crops remembered.
    if len(run.search_seconds) > 1:
        first = next(iter(run.search_seconds))
        del run.search_seconds[first], run.end_to_end_seconds[first]
    return summary(args.work, bench, _SLOW, run)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--presets", nargs="+", default=[_SLOW, "learned", "default", "fast", "paper"])
    parser.add_argument("--thorough-queries", type=positive, default=8, metavar="N", help="at most; 8 by default")
    parser.add_argument("--no-baseline", action="store_true", help="leave out the SigLIP vector, which needs PyTorch")
    parser.add_argument("--colmap", help="the program; without it, COLMAP is left out")
    args = parser.parse_args()
    whole = benchmark(args, args.set)
    if whole.sheets:
        parser.error("accuracy.py and one_vector.py time the sheets")
    bench = whole.every(args.every)

    for preset in args.presets:
        bench.index(args, preset).close()
    # Ours go first, so that a mistake shows before a peer's long first run.
    measured = in_child(1, measure_all, args, bench)[0]
    for column, name in ((1, "crowded"), (2, "scan")):
        if rows := list(chain.from_iterable(each[column] for each in measured)):
            report(args.work, f"speed-{name}-{args.set}", rows)
    rows = [each[0] for each in measured]
    if _SLOW in args.presets:
        few = whole.every(max(args.every, -(-len(whole.dataset.queries) // args.thorough_queries)))
        rows.insert(0, in_child(1, measure_slow, args, few)[0])
    if not args.no_baseline:
        rows.append(brief(in_child(1, one_vector.measure, args.work, bench)[0]))
    if args.colmap:
        peer = brief(colmap_peer.measure(args.colmap, args.work, bench))
        rows = [row | {"x COLMAP": row["median ms"] / peer["median ms"]} for row in (*rows, peer)]
    report(args.work, f"speed-{args.set}", rows)


if __name__ == "__main__":
    main()
