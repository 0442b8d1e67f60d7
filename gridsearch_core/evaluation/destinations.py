"""Where an evaluation may write. All of it is checked before any work, and none of it can harm the set."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from gridsearch_core import InputError
from gridsearch_core.input.files import files_under
from gridsearch_core.report.destination import check_writable

from .sets import EvaluationSet

_RESULT = re.compile(rb'\{"query": "(?:[^"\\]|\\.)*", "hits": \[(?:\]\}|\{"image": )')
_HEAD_LENGTH = 65_536


def results_paths(results: Path, names: Sequence[str], dataset: EvaluationSet) -> list[Path]:
    """One file for each pipeline: `results` itself for a lone one, otherwise with the name before the suffix."""
    _check_results(results, dataset)
    paths = [results.with_name(f"{results.stem}.{name}{results.suffix}") for name in names if len(names) > 1] or [
        results
    ]
    for path in paths:
        _check_results(path, dataset)
        check_writable(path, "results", _unless_results)
    return paths


def check_work(work: Path, dataset: EvaluationSet) -> None:
    if Path(os.path.realpath(work)).is_relative_to(dataset.folder):
        raise InputError(f"Cannot keep indexes in {work}: that is inside the set.")
    if work.exists() and not work.is_dir():
        raise InputError(f"Cannot keep indexes in {work}: that is not a folder.")


def _check_results(path: Path, dataset: EvaluationSet) -> None:
    def victim(target: Path) -> str | None:
        # No format of set has a .jsonl file, so one in the set's folder is the results of an earlier run.
        own = [*files_under(dataset.folder), *(dataset.folder / query.image for query in dataset.queries)]
        return "a file of the set" if any(each.suffix != ".jsonl" and each.samefile(target) for each in own) else None

    check_writable(path, "results", victim)


def _unless_results(target: Path) -> str | None:
    if target.is_file():
        with target.open("rb") as file:
            if not (head := file.read(_HEAD_LENGTH)) or _RESULT.match(head):
                return None
    return "a file which does not hold earlier results"
