"""Tell a set's format from the files in its folder."""

import os
from dataclasses import replace
from pathlib import Path

from gridsearch_core import InputError
from gridsearch_core.base.errors import some_of
from gridsearch_core.base.spelling import on_disk
from gridsearch_core.input.files import files_under

from . import belgalogos, oxford, tabular
from .sets import EvaluationSet


def load_set(folder: str | os.PathLike[str]) -> EvaluationSet:
    """Read a set's queries and truth, and list its pictures. Raises InputError, with the file and line of a bad row."""
    if not (path := on_disk(Path(folder))).is_dir():
        raise InputError(f"There is no folder {os.fspath(folder)}.")
    dataset = _read(path.resolve())
    if not dataset.queries:
        raise InputError(" ".join([f"The set in {dataset.folder} has no query.", *dataset.notes]))
    if hopeless := [query.name for query in dataset.queries if not dataset.truth_for(query).right]:
        note = f"Queries with no right answer in the collection test for false alarms: {some_of(hopeless)}."
        return replace(dataset, notes=[*dataset.notes, note])
    return dataset


def _read(folder: Path) -> EvaluationSet:
    if (folder / tabular.QUERIES_FILE).exists() or (folder / tabular.TRUTH_FILE).exists():
        return tabular.read_tabular(folder)
    files = files_under(folder)
    is_belgalogos = any(path.name in belgalogos.TRUTH_FILES for path in files)
    is_oxford = any(path.name.endswith(oxford.QUERY_SUFFIX) for path in files)
    if is_belgalogos and is_oxford:
        raise InputError(f"{folder} holds both BelgaLogos and Oxford Buildings; name the folder of one set.")
    if is_belgalogos:
        return belgalogos.read_belgalogos(folder, files)
    if is_oxford:
        return oxford.read_oxford(folder, files)
    raise InputError(
        f"{folder} is not a set: it has no {tabular.QUERIES_FILE} and {tabular.TRUTH_FILE}, no "
        f"{belgalogos.TRUTH_FILES[0]} (BelgaLogos) and no *{oxford.QUERY_SUFFIX} (Oxford Buildings)."
    )
