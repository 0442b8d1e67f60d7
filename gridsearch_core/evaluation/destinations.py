"""Where an evaluation may write. All of it is checked before any work, and none of it can harm the set."""

import os
from collections.abc import Sequence
from pathlib import Path

from gridsearch_core import InputError
from gridsearch_core.input.files import files_under

from .sets import EvaluationSet


def results_paths(results: Path, names: Sequence[str], dataset: EvaluationSet) -> list[Path]:
    """One file for each pipeline: `results` itself for a lone one, otherwise with the name before the suffix."""
    _check_results(results, dataset)
    if len(names) == 1:
        return [results]
    paths = [results.with_name(f"{results.stem}.{name}{results.suffix}") for name in names]
    for path in paths:
        _check_results(path, dataset)
    return paths


def check_work(work: Path, dataset: EvaluationSet) -> None:
    if _real(work).is_relative_to(dataset.folder):
        raise InputError(f"Cannot keep indexes in {work}: that is inside the set.")
    if work.exists() and not work.is_dir():
        raise InputError(f"Cannot keep indexes in {work}: that is not a folder.")


def _check_results(path: Path, dataset: EvaluationSet) -> None:
    target = _real(path)
    if target.is_dir():
        cause = "that is a folder"
    elif not target.parent.is_dir():
        cause = "its folder does not exist"
    elif target.is_file() and _belongs_to(dataset, target):
        cause = "that would overwrite a file of the set"
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        cause = "permission denied"
    else:
        return
    raise InputError(f"Cannot write the results to {path}: {cause}.")


def _belongs_to(dataset: EvaluationSet, target: Path) -> bool:
    # No format of set has a .jsonl file, so one in the set's folder is the results of an earlier run.
    own = [*files_under(dataset.folder), *(dataset.folder / query.image for query in dataset.queries)]
    return any(path.suffix != ".jsonl" and path.samefile(target) for path in own)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
