"""Shards behind `gridsearch serve` processes on loopback, against the index that they were split from.

The pictures are dealt to the shards in three ways: `evenly`, at random; `by label`, with all pictures of a label in one
shard; and `unevenly`, likewise, but with each shard a quarter as large as the one before. The servers share the
searcher's cores. Requests and traffic are those of one search with one shard, and count the bodies both ways. The
searcher's time is the processor's, without the query's extraction. Its memory is what Python and NumPy hold at the peak
of opening the shards and making one search.
"""

import argparse
import re
import subprocess
import sys
import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

import numpy as np
from common import Row, extracting_once, kept_index, load, median_ms, parser_for, positive, report

from gridsearch_core import Index, Shards
from gridsearch_core.evaluation import EvaluationSet, run_queries, score
from gridsearch_core.indexing import splits
from gridsearch_core.plugin import Array
from gridsearch_core.remote.client import Link
from gridsearch_core.store.snapshot import Snapshot

LAYOUTS = "evenly", "by label", "unevenly"


def dealt(source: Snapshot, dataset: EvaluationSet, layout: str, count: int) -> Array:
    """Each picture's shard. The labels go first, the rarest to the smallest shard, and the other pictures fill up."""
    shares = 4.0 ** -np.arange(count) if layout == "unevenly" else np.ones(count)
    room, shards = shares / shares.sum() * len(source), np.full(len(source.alive), -1)
    for truth in sorted(dataset.truth.values(), key=lambda each: len(each.right)) if layout != "evenly" else ():
        own = list(source.find_all(str((dataset.folder / image).resolve()) for image in truth.right))
        shard = next((n for n in reversed(range(count)) if n not in shards), room.argmax())
        shards[own], room[shard] = shard, room[shard] - len(own)
    rest, room = np.flatnonzero(source.alive & (shards < 0)), room.clip(0)
    shards[rest] = np.random.default_rng(0).choice(count, len(rest), p=room / room.sum())
    return shards


@contextmanager
def served(args: argparse.Namespace, whole: Index, dataset: EvaluationSet, layout: str) -> Iterator[list[str]]:
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(dir=args.work))
        with patch.object(splits, "_dealt", lambda source, count: dealt(source, dataset, layout, count)):
            whole.split(folders := [Path(scratch, str(number)) for number in range(args.shards)])
        servers = []
        for folder in folders:
            command = [sys.executable, "-m", "gridsearch_core.cli", "serve", "--index", folder, "--port", "0"]
            servers.append(stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True)))
            stack.callback(servers[-1].terminate)
        yield [re.search(r"http://[\d.:]+", server.stdout.readline())[0] for server in servers]


def figures(index: Index | Shards, dataset: EvaluationSet, preset: str) -> Row:
    run = run_queries(index, dataset, preset)
    scores = {key: value for key, value in score(dataset, run.answers).items() if key != "answered"}
    return {**scores, "median ms": median_ms(run.search_seconds)}


def over_servers(urls: list[str], dataset: EvaluationSet, preset: str) -> Row:
    post, search, searches = Link._post, Shards.search, [defaultdict[str, Counter[str]](Counter)]
    seconds = []

    def counted_post(link: Link, message: bytes, bulk: bool) -> tuple:
        response, body = post(link, message, bulk)
        searches[-1][link.name].update(requests=1, bytes=len(message) + len(body))
        return response, body

    def counted_search(*arguments: object, **options: object) -> object:
        searches.append(defaultdict(Counter))
        start, hits = process_time(), search(*arguments, **options)
        seconds.append(process_time() - start)
        return hits

    with patch.object(Link, "_post", counted_post), patch.object(Shards, "search", counted_search):
        with Shards.open(urls, timeout=300) as shards:
            row = figures(shards, dataset, preset)
        exchanges = [own for one in searches[1:] for own in one.values()]
    tracemalloc.start()
    with Shards.open(urls, timeout=300) as shards:
        run_queries(shards, replace(dataset, queries=dataset.queries[:1]), preset)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    megabytes = [own["bytes"] / 1e6 for own in exchanges]
    traffic = {"most requests": max(own["requests"] for own in exchanges), "median MB": median(megabytes)}
    return (
        row
        | traffic
        | {"most MB": max(megabytes), "searcher's ms": 1000 * median(seconds), "searcher's MB": peak / 1e6}
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--shards", type=positive, default=4)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--index", type=Path, help="another index that holds the set, such as one of scale.py's")
    args = parser.parse_args()
    dataset = load(args, args.set)
    with extracting_once(), Index.open(args.index) if args.index else kept_index(args, args.set, args.preset) as whole:
        rows = [{"searched as": "one index", "pictures": len(whole), **figures(whole, dataset, args.preset)}]
        for layout in args.layouts:
            with served(args, whole, dataset, layout) as urls:
                sizes = ", ".join(f"{len(Shards.open(url)):,}" for url in urls)
                rows.append({"searched as": layout, "pictures": sizes, **over_servers(urls, dataset, args.preset)})
    report(args.work, f"shards-{args.index.name if args.index else args.set}-{args.preset}", rows)


if __name__ == "__main__":
    main()
