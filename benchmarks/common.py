"""What the benchmarks share: arguments, kept indexes, pinned child processes and reports."""

import argparse
import json
import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from inspect import signature
from pathlib import Path
from statistics import median
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np

from gridsearch_core import Index, check_config
from gridsearch_core.base.arguments import MANIFEST
from gridsearch_core.base.arrays import narrowest
from gridsearch_core.evaluation import EvaluationSet, load_set
from gridsearch_core.pipeline.config import load_pipeline
from gridsearch_core.pipeline.features import stored_points
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.pipeline.stages import Pipeline
from gridsearch_core.plugin import Grid
from gridsearch_core.search.queries import Extracted, extract_example
from gridsearch_core.store.lock import locked
from gridsearch_core.store.manifest import parse_manifest, read_manifest, write_manifest
from gridsearch_core.store.records import Column, Record
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.writer import Writer, writing

Row = dict[str, Any]
Result = TypeVar("Result")

# The names that `default` and `paper` give their features and their field.
FEATURES, FIELD = "sift", "words"
_RUNS_ON = {"fast": "default", "thorough": "learned"}


def parser_for(description: str | None, *, one_set: bool = True, queries: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the sets")
    parser.add_argument("--work", type=work_folder, required=True, help="keeps indexes and gets the JSON")
    if one_set:
        parser.add_argument("--set", default="logos")
    if queries:
        parser.add_argument("--every", type=positive, default=1, metavar="N", help="take every Nth query")
    return parser


def work_folder(text: str) -> Path:
    Path(text).mkdir(parents=True, exist_ok=True)
    return Path(text).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def load(args: argparse.Namespace, name: str) -> EvaluationSet:
    dataset = load_set(args.data / name)
    return replace(dataset, queries=dataset.queries[:: args.every])


def pipeline_of(preset: str) -> Pipeline:
    return load_pipeline(preset, Registry(()))


def index_path(work: Path, name: str, preset: str) -> Path:
    return work / f"{name}-{_RUNS_ON.get(preset, preset)}"


def open_kept(path: Path, preset: str, *, keep_descriptors: bool = False) -> Index:
    """Created if missing. Otherwise it gets the preset's present search half, for a tuned one may no longer load."""
    config = check_config({"extends": preset, "index": {"keep_descriptors": keep_descriptors}})
    if (path / MANIFEST).exists():
        with locked(path, timeout=60):
            manifest = parse_manifest(path, read_manifest(path))
            config["index"]["keep_descriptors"] = manifest.config["index"]["keep_descriptors"]
            if manifest.config["index"] == config["index"] and manifest.config != config:
                write_manifest(path, manifest.model_copy(update={"config": config}))
    return Index.open_or_create(path, config)


def kept_index(args: argparse.Namespace, name: str, preset: str, paths: Sequence[Path] = ()) -> Index:
    """Of `paths`, or else of the set `name`. Built or finished if need be.

    A new one keeps its descriptors, which spares the simulation an extraction.
    """
    index = open_kept(index_path(args.work, name, preset), _RUNS_ON.get(preset, preset), keep_descriptors=True)
    if len(index) < len(paths := paths or load_set(args.data / name).paths):
        index.add(paths)
    return index


@contextmanager
def writer_of(index: Index) -> Iterator[Writer]:
    with writing(Snapshot.latest(index.path), timeout=60) as writer:
        yield writer


def with_masses(record: Record, cell: int) -> Record:
    """The only column that depends on the cell, for a field with one row a point."""
    grid = Grid(*record.working_size, cell)
    points = stored_points(record, FEATURES)
    masses = narrowest(np.bincount(grid.cells_of(points.xy), minlength=len(grid)))
    return replace(record, columns={**record.columns, Column.MASS.of(FIELD): masses})


@contextmanager
def extracting_once() -> Iterator[Callable[..., Extracted]]:
    """Searches reuse each example's features. Hits stay the same, but end-to-end times mean nothing."""
    known: dict[str, Extracted] = {}

    def remembered(pipeline: Pipeline, *example: Any, **options: Any) -> Extracted:
        call = signature(extract_example).bind(None, *example, **options)
        call.apply_defaults()
        extractors = [chain.extractor for chain in pipeline.features.values()]
        key = repr((call.arguments, pipeline.query_sizes, pipeline.trims_queries, pipeline.resolution, extractors))
        if key not in known:
            known[key] = extract_example(pipeline, *example, **options)
        return known[key]

    with patch("gridsearch_core.search.queries.extract_example", remembered):
        yield remembered


def last_cores(count: int) -> list[int]:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < count:
        raise SystemExit(f"This benchmark needs {count} cores, and may use {len(cores)}.")
    return cores[-count:]


@contextmanager
def pinned(cores: Iterable[int]) -> Iterator[None]:
    """Children that start inside inherit the cores, and their libraries size their thread pools to them."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def in_child(cores: int, function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """Call it in a fresh process. Also returns the peak of its private memory in MB, sampled every 10 ms."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pinned(last_cores(cores)):
            status = Path(f"/proc/{pool.submit(os.getpid).result()}/status")
        future, kilobytes = pool.submit(function, *arguments), 0
        while wait([future], 0.01).not_done:
            with suppress(OSError, IndexError):  # the child has died, which its result reports
                kilobytes = max(kilobytes, int(status.read_text().split("RssAnon:")[1].split()[0]))
        return future.result(), kilobytes * 1024 / 1e6


def median_ms(seconds: Mapping[str, float]) -> float:
    return 1000 * median(seconds.values())


def report(work: Path, name: str, rows: Sequence[Row]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.{3 if value < 1 else 2 if value < 10 else 1 if value < 1000 else 0}f}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([cell(row.get(column, "")) for column in columns] for row in rows)]
    print(f"\n## {name}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
    (work / f"{name}.json").write_text(json.dumps(rows, indent=1) + "\n")
