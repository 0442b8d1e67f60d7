"""The sets on which the presets and their peers are compared, and the record of a run on one.

Beside the folders in `--data`, there are four sets that are made from them or from nothing:

artwork   The pictures of `logos`, with the brands' clean artwork as queries.
sheets    The pictures of `logos`, doubled to 1,000 pixels and laid twelve to a sheet of 4,000 by 3,000, with the same
          queries. A hit is carried back to the picture under its centre, so the figures compare with those of `logos`.
          `sheet_map` scores the sheets themselves, of which one is right if it holds a right picture.
invented  The demo's logos, which no model has seen, made small, oblique and blurred in generated scenes.
siblings  Generated signs in families, whose members differ only in their word.
"""

import argparse
import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

from common import Row, kept_index, median_ms
from invented import write_invented
from sheets import Sheets
from siblings import write_siblings

from gridsearch_core import Index
from gridsearch_core.base.arguments import ConfigSource
from gridsearch_core.evaluation import Answer, EvaluationSet, Query, QueryRun, load_set, run_queries, score

NAMES = ("logos", "artwork", "sheets", "invented", "siblings", "landmarks", "objects", "covers")
_SHEET_HITS, _HITS_A_SHEET = 300, 6


@dataclass(frozen=True)
class Benchmark:
    name: str
    dataset: EvaluationSet
    """The queries and the truth."""
    collection: str
    """Names what is indexed, which sets can share."""
    sheets: Sheets | None = None

    @property
    def paths(self) -> list[Path]:
        """The pictures to index."""
        return self.sheets.paths if self.sheets else self.dataset.paths

    def every(self, step: int) -> "Benchmark":
        """A sample of the queries has a name of its own, so that its record does not replace a whole run's."""
        dataset = replace(self.dataset, queries=self.dataset.queries[::step])
        return replace(self, name=f"{self.name}-every-{step}", dataset=dataset) if step > 1 else self

    def index(self, args: argparse.Namespace, preset: str) -> Index:
        return kept_index(args, self.collection, preset, self.paths)

    def search(self, index: Index, config: ConfigSource) -> QueryRun:
        if not self.sheets:
            return run_queries(index, self.dataset, config)

        def deeper(*query: object, **options: object) -> object:
            return index.search(*query, **options | {"top": _SHEET_HITS, "instances": _HITS_A_SHEET})

        run = run_queries(SimpleNamespace(search=deeper), self.dataset, config)
        return replace(run, answers={query: self.sheets.carried_back(hits) for query, hits in run.answers.items()})

    def figures(self, answers: Mapping[str, Sequence[Answer]]) -> Row:
        by_sheet = {"sheet_map": self.sheets.sheet_map(self.dataset, answers)} if self.sheets else {}
        return score(self.dataset, answers) | by_sheet

    def record(self, work: Path, engine: str, run: QueryRun) -> Row:
        """Keeps the hits and their figures, and returns the figures."""
        row = {"set": self.name, "engine": engine, "queries": len(self.dataset.queries), **self.figures(run.answers)}
        times = {"median ms": run.search_seconds, "end to end ms": run.end_to_end_seconds}
        row |= {column: median_ms(seconds) for column, seconds in times.items() if seconds}
        path = record_path(work, self.name, engine)
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".jsonl").write_text(run.to_jsonl())
        path.write_text(json.dumps(row, indent=1) + "\n")
        return row


def record_path(work: Path, name: str, engine: str) -> Path:
    return work / "runs" / f"{name}-{engine}.json"


def benchmark(args: argparse.Namespace, name: str) -> Benchmark:
    """With all its queries. Pictures that have to be made are kept in `--work`."""
    if write := {"invented": write_invented, "siblings": write_siblings}.get(name):
        return Benchmark(name, load_set(write(args.work / name)), name)
    if name not in ("artwork", "sheets"):
        return Benchmark(name, load_set(args.data / name), name)
    logos = load_set(args.data / "logos")
    if name == "sheets":
        return Benchmark(name, logos, name, Sheets(logos, args.work / name))
    with (logos.folder / "artwork.csv").open(newline="") as table:
        queries = [Query(row["query"], row["label"], row["image"]) for row in csv.DictReader(table)]
    return Benchmark(name, replace(logos, queries=queries), "logos")
