"""Index a set and measure one or more pipelines on it."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from itertools import count, product
from math import prod
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from gridsearch_core import Index, InputError, ProgressCallback, Skipped, check_config
from gridsearch_core.base.arguments import ConfigSource
from gridsearch_core.base.system import scratch_folder
from gridsearch_core.base.whole_files import write_whole

from .destinations import check_work, results_paths
from .formats import load_set
from .metrics import score
from .queries import QueryRun, run_queries
from .sets import EvaluationSet

MAX_SWEEP = 1000


@dataclass(frozen=True)
class Measurement:
    """One pipeline on one set."""

    name: str
    figures: dict[str, float]
    run: QueryRun
    index_seconds: float | None
    """None if the index was kept from an earlier evaluation."""
    skipped: list[Skipped]
    """The pictures of the collection that could not be indexed."""
    results: Path | None
    settings: dict[str, Any] = field(default_factory=dict)
    """The value that each key of the sweep had."""

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "settings": self.settings,
            "figures": {name: round(value, 3) for name, value in self.figures.items()},
            "seconds": {
                "index": None if self.index_seconds is None else round(self.index_seconds, 2),
                "search": _median(self.run.search_seconds),
                "end_to_end": _median(self.run.end_to_end_seconds),
            },
            "unanswered": self.run.unanswered,
            "skipped": [asdict(each) for each in self.skipped],
            "results": str(self.results) if self.results else None,
        }


@dataclass(frozen=True)
class Evaluation:
    dataset: EvaluationSet
    measurements: list[Measurement]
    """In the order of the configs, and for each in that of the sweep."""

    def to_json(self) -> dict[str, Any]:
        return {
            "set": str(self.dataset.folder),
            "pictures": len(self.dataset.images),
            "queries": len(self.dataset.queries),
            "notes": list(self.dataset.notes),
            "configs": [measurement.to_json() for measurement in self.measurements],
        }


def evaluate(
    folder: str | os.PathLike[str],
    *configs: ConfigSource,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    results: str | os.PathLike[str] | None = None,
    work: str | os.PathLike[str] | None = None,
    plugins: Iterable[object] = (),
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Measure each config, or the default one. `results` gets the hits, and `work` keeps the indexes for next time.

    `sweep` maps keys of settings to lists of values. Each config is measured with every combination of them.
    """
    configs, plugins = configs or ("default",), list(plugins)
    trials = list(product(configs, _combinations(sweep or {})))
    pipelines = [check_config({"extends": base, "set": own} if own else base, plugins) for base, own in trials]
    names = _distinct(" ".join([_stem(base), *(f"{key}={label(own[key])}" for key in own)]) for base, own in trials)
    in_files = _distinct(re.sub(r'[\s<>:"/\\|?*]+', "_", name) if sweep else name for name in names)
    dataset = load_set(folder)
    outputs = [None] * len(names) if results is None else results_paths(Path(results), in_files, dataset)
    if work is not None:
        check_work(Path(work), dataset)
        Path(work).mkdir(parents=True, exist_ok=True)

    measurements = []
    builds: dict[Path, tuple[float | None, list[Skipped]]] = {}
    with scratch_folder() if work is None else nullcontext(Path(work)) as indexes:
        for name, (_, own), pipeline, output in zip(names, trials, pipelines, outputs, strict=True):
            path = Path(indexes, _index_name(dataset, pipeline))
            start = perf_counter()
            # A kept index may have been made with another search half.
            with Index.open_or_create(path, None if Index.exists(path) else pipeline, plugins=plugins) as index:
                if path not in builds:
                    report = index.add(dataset.paths, progress=progress)
                    builds[path] = None if report.unchanged else perf_counter() - start, report.skipped
                    if not len(index):
                        first = report.skipped[0]
                        raise InputError(f"No picture of the set can be indexed; {first.path}: {first.reason}.")
                run = run_queries(index, dataset, pipeline, progress=progress)
            if output:
                write_whole({output: run.to_jsonl()})
            measurements.append(Measurement(name, score(dataset, run.answers), run, *builds[path], output, own))
    return Evaluation(dataset, measurements)


def label(value: Any) -> str:
    """A setting's value as it could be typed."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _combinations(sweep: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for key, values in sweep.items():
        if isinstance(values, str) or not (isinstance(values, Sequence) and values):
            raise InputError(f"The sweep of {key} needs a list of one or more values, not {values!r}.")
    if (size := prod(map(len, sweep.values()))) > MAX_SWEEP:
        raise InputError(f"The sweep has {size:,} combinations, and may have at most {MAX_SWEEP:,}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def _stem(config: ConfigSource) -> str:
    return "config" if isinstance(config, Mapping) else Path(config).stem


def _distinct(stems: Iterable[str]) -> list[str]:
    names: list[str] = []
    for stem in stems:
        # Names end up in file names, which some systems compare without case.
        taken = {name.casefold() for name in names}
        candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        names.append(next(name for name in candidates if name.casefold() not in taken))
    return names


def _index_name(dataset: EvaluationSet, pipeline: Mapping[str, Any]) -> str:
    """The list of pictures is part of the name, so a kept index never holds one that has left the set."""
    contents = json.dumps([pipeline["index"], [os.path.realpath(path) for path in dataset.paths]], sort_keys=True)
    return f"{dataset.folder.name}-{hashlib.sha256(contents.encode()).hexdigest()[:12]}.idx"


def _median(seconds: Mapping[str, float]) -> float | None:
    return round(median(seconds.values()), 4) if seconds else None
