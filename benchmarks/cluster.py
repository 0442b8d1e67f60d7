"""`gridsearch index` with `--cluster local` against a local build, both pinned to the same cores.

Each is a fresh process, so start-up counts, the workers' too. The driver's CPU time is that of its own process, which
here also runs Dask's scheduler. It is given for the whole run, and for the pictures that came after the vocabulary had
settled: that figure limits how many workers one driver can serve.
"""

import argparse
import random
import resource
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from common import Row, in_child, load, parser_for, positive, report

from gridsearch_core import Index, Progress
from gridsearch_core.evaluation import run_queries, score
from gridsearch_core.store.manifest import parse_manifest, read_manifest


def build(paths: list[Path], folder: Path, preset: str, on_cluster: bool) -> Row:
    if on_cluster:
        from gridsearch_core.cluster import connect
    settled: list[tuple[int, float]] = []

    def watch(step: Progress) -> None:
        is_first = not settled and step.stage == "indexing" and step.done < step.total
        if is_first and not parse_manifest(folder, read_manifest(folder)).vocabulary.provisional:
            settled.append((step.done, process_time()))

    with connect("local") if on_cluster else nullcontext() as client, Index.create(folder, preset) as index:
        index.add(paths, cluster=client, progress=watch)
        own = process_time()
    row = {"CPU seconds": process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])}
    if on_cluster:
        row["driver's CPU ms a picture"] = 1000 * own / len(paths)
        for done, spent in settled:
            row["once settled"] = 1000 * (own - spent) / (len(paths) - done)
    return row


def measure(args: argparse.Namespace, on_cluster: bool) -> Row:
    dataset = load(args, args.set)
    paths = random.Random(0).sample(dataset.paths, args.pictures or len(dataset.paths))
    for path in paths:
        path.read_bytes()  # so that neither build pays for the disk
    with TemporaryDirectory(dir=args.work) as scratch:
        start = perf_counter()
        row, _ = in_child(args.cores, build, paths, Path(scratch, "index"), args.preset, on_cluster)
        seconds = perf_counter() - start
        with Index.open(Path(scratch, "index")) as index:
            index.verify()
            figures = {"pictures": len(index), "map": score(dataset, run_queries(index, dataset).answers)["map"]}
    return {"build": f"{args.cores} workers" if on_cluster else "local", "seconds": seconds, **figures, **row}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--cores", type=positive, default=2, metavar="N", help="and as many workers")
    parser.add_argument("--pictures", type=positive, metavar="N", help="index a random sample of the set")
    args = parser.parse_args()
    with TemporaryDirectory(dir=args.work) as scratch, Index.create(scratch, args.preset) as warm_up:
        warm_up.add(load(args, args.set).paths[:3])  # so that neither build compiles the kernels
    local, cluster = measure(args, on_cluster=False), measure(args, on_cluster=True)
    report(args.work, f"cluster-{args.set}", [local, cluster | {"x local": cluster["seconds"] / local["seconds"]}])


if __name__ == "__main__":
    main()
