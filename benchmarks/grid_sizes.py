"""The paper's experiment: accuracy and search time on one core, by the side of a cell.

Each index is derived from the kept one, so that all have the same features and vocabulary.
"""

import argparse
from tempfile import TemporaryDirectory

from common import (
    FIELD,
    Row,
    extracting_once,
    in_child,
    index_path,
    kept_index,
    load,
    median_ms,
    parser_for,
    pipeline_of,
    report,
    with_masses,
    writer_of,
)

from gridsearch_core import Index
from gridsearch_core.evaluation import run_queries, score
from gridsearch_core.store.snapshot import Snapshot


def derive(source: Snapshot, preset: str, cell: int, folder: str) -> Index:
    index = Index.create(folder, {"extends": preset, "index": {"fields": {FIELD: {"cell": cell}}}})
    learned_from = source.manifest.vocabulary.learned_from
    with writer_of(index) as writer:
        vocabulary = writer.write_vocabulary(source.trained, provisional=False, learned_from=learned_from)
        writer.rewrite((with_masses(each.without_descriptors(), cell) for each in source.records()), vocabulary)
    return index


def measure(args: argparse.Namespace, preset: str) -> list[Row]:
    dataset, source, rows = load(args, args.set), Snapshot.latest(index_path(args.work, args.set, preset)), []
    with extracting_once() as extract:
        # Ahead of time, for extraction between searches empties the caches and would slow the first size alone.
        pipeline = pipeline_of(preset)
        for query in dataset.queries:
            extract(pipeline, dataset.folder / query.image, query.box)
        for cell in args.cells:
            with TemporaryDirectory(dir=args.work) as folder, derive(source, preset, cell, folder) as index:
                run = run_queries(index, dataset, preset)
            rows.append({"cell": cell, "median ms": median_ms(run.search_seconds), **score(dataset, run.answers)})
    return rows


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--presets", nargs="+", default=["paper", "default"])
    parser.add_argument("--cells", nargs="+", type=int, default=[8, 16, 24, 32])
    args = parser.parse_args()
    for preset in args.presets:
        kept_index(args, args.set, preset).close()
        report(args.work, f"grid-sizes-{args.set}-{preset}", in_child(1, measure, args, preset)[0])


if __name__ == "__main__":
    main()
