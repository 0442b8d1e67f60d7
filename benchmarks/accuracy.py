"""Every figure of each preset on each set, and its median search time on all the cores that it may use.

Search time leaves out the query's decoding and feature extraction, and `end to end` includes them. Each run's hits and
figures stay in `--work`, as runs/SET-PRESET.jsonl and .json. The README says what the sets are.

With `--rerankers` and `--stages`, `lowered` names the figures, of map and top1, that are lower than in the row above.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from typing import Any

from common import FEATURES, Row, extracting_once, parser_for, report
from sets import NAMES, Benchmark, benchmark

from gridsearch_core import check_config
from gridsearch_core.pipeline.changes import override

Steps = Iterator[tuple[str, dict[str, Any], bool]]
"""A name, a pipeline, and whether to look for the mirror image too."""


def reranker_steps(preset: str) -> Steps:
    config = check_config(preset)
    rerankers = config["search"]["rerankers"]
    for count in range(len(rerankers) + 1):
        name = f"+ {rerankers[count - 1]['use']}" if count else "no reranker"
        yield name, override(config, {"search": {"rerankers": rerankers[:count]}}), False


def stage_steps() -> Steps:
    """Made by taking one stage after another away from `default`, so that each has the preset's own options."""
    config = check_config("default")
    search = config["search"]

    def query(kind: str, **options: object) -> dict[str, Any]:
        return {"features": {FEATURES: {kind: options}}}

    def without(*names: str) -> dict[str, Any]:
        return {"rerankers": [each for each in search["rerankers"] if each["use"] not in names]}

    removals = {
        "+ pixel check": without("pixel_check"),
        "+ expansion": without("pixel_check", "query_expansion"),
        "+ tilted views": query("extractor", query_tilts=[]),
        "+ verification": {"rerankers": []},
        "+ pose support": {"scorers": [scorer | {"pose_support": False} for scorer in search["scorers"]]},
        "+ several words": query("quantizer", query_words=1),
    }
    changes = [{"search": change} for change in removals.values()]
    for count, name in reversed(list(enumerate([*removals, "one word, plain view"]))):
        yield name, reduce(override, changes[:count], config), False
    yield "+ mirror", config, True


def rows_of(steps: Steps, figures_of: Callable[[str, bool], Row], preset: str) -> Iterator[Row]:
    before: Row = {}
    for name, config, mirror in steps:
        figures = figures_of(json.dumps(config, sort_keys=True), mirror)
        lowered = [figure for figure in ("map", "top1") if figures[figure] < before.get(figure, 0)]
        yield {"preset": preset, "step": name, "lowered": ", ".join(lowered), **figures}
        before = figures


def measure_steps(args: argparse.Namespace, bench: Benchmark, presets: list[str], *, stages: bool) -> None:
    @cache  # some stages are also cuts of the rerankers
    def figures(preset: str, config: str, mirror: bool) -> Row:
        with bench.index(args, preset) as index:
            if mirror:
                index.search = partial(index.search, mirror=True)
            return bench.figures(bench.search(index, json.loads(config)).answers)

    if args.rerankers:
        rows = [row for preset in presets for row in rows_of(reranker_steps(preset), partial(figures, preset), preset)]
        report(args.work, f"rerankers-{bench.name}", rows)
    if stages:
        report(args.work, f"stages-{bench.name}", list(rows_of(stage_steps(), partial(figures, "default"), "default")))


def measure_set(args: argparse.Namespace, name: str) -> None:
    bench, rows = benchmark(args, name).every(args.every), []
    presets = args.presets or ["thorough", "learned", "default", "fast", *["paper"] * (name == "logos")]
    for preset in presets:
        with bench.index(args, preset) as index:
            rows.append(bench.record(args.work, preset, bench.search(index, preset)))
    report(args.work, f"accuracy-{bench.name}", rows)
    with extracting_once():
        measure_steps(args, bench, presets, stages=args.stages and name == args.sets[0])


def main() -> None:
    parser = parser_for(__doc__, one_set=False)
    parser.add_argument("--sets", nargs="+", default=NAMES, help="by default: %(default)s")
    parser.add_argument("--presets", nargs="+", help="by default: thorough, learned, default, fast, and on logos paper")
    parser.add_argument("--rerankers", action="store_true", help="also with each preset's rerankers cut off in turn")
    parser.add_argument("--stages", action="store_true", help="also what each stage adds, on the first set")
    args = parser.parse_args()
    for name in args.sets:
        measure_set(args, name)


if __name__ == "__main__":
    main()
