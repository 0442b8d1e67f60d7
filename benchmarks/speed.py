"""Search time of the presets and of COLMAP, in one run and on the same single core.

Search time leaves out the query's decoding and feature extraction, on both sides. The peer is a script that is called
as `PEER COLMAP SET_FOLDER COLMAP_WORK` and ends its output with a line of JSON that has `map` and `median_query_ms`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import median
from string import ascii_letters, digits
from time import perf_counter

import cv2
import numba
import numpy as np
import one_vector
from common import (
    FIELD,
    Row,
    in_child,
    kept_index,
    last_cores,
    load,
    median_ms,
    parser_for,
    pinned,
    pipeline_of,
    report,
)

from gridsearch_core import Index, QueryError
from gridsearch_core.evaluation import EvaluationSet, run_queries, score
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
        words, width = lists.payload.view(np.uint64).ravel(), lists.payload.shape[1] // 8
        scattered.append((words, lists.starts * width, lists.stops * width))
        # Each run goes on where the last one stopped, so that it does not find its bytes in the cache.
        stop = total + width * int((lists.stops - lists.starts).sum())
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


def measure_all(args: argparse.Namespace) -> list[tuple[Row, list[Row], list[Row]]]:
    """The presets take turns, so that a change in the machine's speed meets them all."""
    dataset = load(args, args.set)
    indexes = {preset: kept_index(args, args.set, preset) for preset in args.presets}
    runs = {preset: QueryRun() for preset in args.presets}
    for start in range(0, len(dataset.queries), _TURN):
        some = replace(dataset, queries=dataset.queries[start : start + _TURN])
        for preset, index in indexes.items():
            for name, by_query in vars(run_queries(index, some, preset)).items():
                getattr(runs[preset], name).update(by_query)
    return [measure(dataset, indexes[preset], preset, run) for preset, run in runs.items()]


def measure(dataset: EvaluationSet, index: Index, preset: str, run: QueryRun) -> tuple[Row, list[Row], list[Row]]:
    crowded = []
    with index:
        typical = median_ms(run.search_seconds)
        for name, pixels in crowded_queries():
            crowded.append(row := {"preset": preset, "query": name, "search ms": "no features"})
            with suppress(QueryError):
                row["search ms"] = median(search_ms(index, pixels, preset) for _ in range(_REPEATS))
                row["x median"] = row["search ms"] / typical
    times = 1000 * np.array(list(run.search_seconds.values()))
    summary = {
        "engine": preset,
        "map": score(dataset, run.answers)["map"],
        "median ms": typical,
        "95th percentile ms": float(np.percentile(times, 95)),
        "slowest ms": float(times.max()),
        "end to end ms": median_ms(run.end_to_end_seconds),
        "text or stripes, x median": max(row.get("x median", 0.0) for row in crowded),
    }
    has_scan = any("distances" in scorer.component.needs() for scorer in pipeline_of(preset).scorers)
    return summary, crowded, posting_scan(index.path, dataset, preset) if has_scan else []


def run_peer(args: argparse.Namespace) -> Row:
    command = [sys.executable, "-B", args.peer, args.colmap, args.data / args.set, args.colmap_work]
    with pinned(last_cores(1)):
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    figures = json.loads(output.splitlines()[-1])
    return {"engine": "COLMAP", "map": figures["map"], "median ms": float(figures["median_query_ms"])}


def plot(rows: list[Row], name: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        point = row["median ms"], row["map"]
        axes.plot(*point, "o", color="grey" if row["engine"] in ("COLMAP", one_vector.NAME) else "tab:blue")
        # `paper` lies beside COLMAP.
        axes.annotate(
            row["engine"], point, (0, -14 if row["engine"] == "paper" else 7), textcoords="offset points", ha="center"
        )
    times = [row["median ms"] for row in rows]
    axes.set(xscale="log", xlim=(min(times) / 2, max(times) * 2), ylim=(0, 1.2 * max(row["map"] for row in rows)))
    axes.set(xlabel="Median search time on one core, ms", ylabel=f"map on {name}")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--presets", nargs="+", default=["learned", "default", "fast", "paper"])
    parser.add_argument(
        "--no-baseline", action="store_true", help="leave out one vector a picture, which needs PyTorch"
    )
    parser.add_argument("--peer", type=Path, help="the script that runs COLMAP; without it, COLMAP is left out")
    parser.add_argument("--colmap", default="colmap", help="the program")
    parser.add_argument("--colmap-work", type=Path, help="keeps COLMAP's features and vocabulary")
    parser.add_argument("--plot", type=Path, help="an SVG or PNG file; needs matplotlib")
    args = parser.parse_args()
    if args.peer and args.every > 1:
        parser.error("the peer runs every query, so --every cannot go with --peer")
    args.colmap_work = args.colmap_work or args.work / f"{args.set}-colmap"

    for preset in args.presets:
        kept_index(args, args.set, preset).close()
    # Ours go first, so that a mistake shows before the peer's long run.
    summaries, crowded, scans = zip(*in_child(1, measure_all, args)[0], strict=True)
    report(args.work, f"speed-crowded-{args.set}", list(chain(*crowded)))
    if any(scans):
        report(args.work, f"speed-scan-{args.set}", list(chain(*scans)))
    rows = [*summaries, *([] if args.no_baseline else [in_child(1, one_vector.measure, args)[0]])]
    if args.peer:
        peer = run_peer(args)
        rows = [row | {"x COLMAP": row["median ms"] / peer["median ms"]} for row in (*rows, peer)]
    report(args.work, f"speed-{args.set}", rows)
    if args.plot:
        plot(rows, args.set, args.plot)


if __name__ == "__main__":
    main()
