"""What colour adds beside the words. Each index is the kept one with a field of colour histograms added."""

import argparse
from dataclasses import replace
from functools import cache

from common import extracting_once, kept_index, load, parser_for, report, writer_of
from gridsearch_plugins.regional.colour_histogram import ColourHistogram
from reencoding import figures

from gridsearch_core import Index, check_config, read_picture
from gridsearch_core.pipeline.config import load_pipeline
from gridsearch_core.pipeline.features import _columns
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.plugin import Grid, Rows
from gridsearch_core.store.records import Record
from gridsearch_core.store.snapshot import Snapshot


@cache
def colours_of(file: str, grid: Grid) -> Rows:
    return ColourHistogram().bundle(read_picture(file, longest=max(grid.width, grid.height)).pixels, None, None, grid)


def with_colour(args: argparse.Namespace, preset: str) -> Index:
    config = {"extends": preset, "index": {"fields": {"colour": {"use": "colour_histogram"}}}}
    index, pipeline = (
        Index.open_or_create(args.work / f"{args.set}-{preset}-colour", config),
        load_pipeline(config, Registry(())),
    )

    def coloured(record: Record) -> Record:
        grid = Grid(*record.working_size, pipeline.fields["colour"].component.cell)
        columns = _columns(pipeline, "colour", colours_of(record.entry.id, grid), grid)
        return replace(record.without_descriptors(), columns={**record.columns, **columns})

    if not len(index):
        with kept_index(args, args.set, preset) as kept, writer_of(index) as writer:
            source = Snapshot.latest(kept.path)
            learned_from = source.manifest.vocabulary.learned_from
            vocabulary = writer.write_vocabulary(source.trained, provisional=False, learned_from=learned_from)
            writer.rewrite(map(coloured, source.records()), vocabulary)
    return index


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--presets", nargs="+", default=["paper", "default"])
    args = parser.parse_args()
    dataset, rows = load(args, args.set), []
    for preset in args.presets:
        search = check_config(preset)["search"]
        with extracting_once(), with_colour(args, preset) as index:
            figures(index, dataset, rerankers=[])
            for rerankers in ([], search["rerankers"]):
                for colour in ([], [{"use": "colour_information", "field": "colour"}]):
                    row = figures(index, dataset, scorers=search["scorers"] + colour, rerankers=rerankers)
                    rows.append(
                        {"preset": preset, "reranked": str(bool(rerankers)), "colour": str(bool(colour)), **row}
                    )
    report(args.work, f"colour-{args.set}", rows)


if __name__ == "__main__":
    main()
