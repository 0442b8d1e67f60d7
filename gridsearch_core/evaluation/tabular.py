"""A set of the user's own: images/, queries.csv and truth.csv."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gridsearch_core import Box, InputError
from gridsearch_core.base.errors import some_of
from gridsearch_core.base.spelling import composed, on_disk, tidied
from gridsearch_core.input.files import files_under
from gridsearch_core.input.tables import read_table

from .sets import EvaluationSet, Query, Truth
from .text_files import parse_box, picture_names

QUERIES_FILE = "queries.csv"
TRUTH_FILE = "truth.csv"

_EDGES = ("x0", "y0", "x1", "y1")
_IS_JUNK = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no", ""), False)


def read_tabular(folder: Path) -> EvaluationSet:
    images = picture_names(folder, files_under(folder / "images"))
    if not images:
        raise InputError(f"There is no picture in {folder / 'images'}, where the collection belongs.")
    # File systems and editors disagree on whether an accent is a character of its own.
    by_spelling = {composed(image): image for image in images} | {image: image for image in images}
    truth = _read_truth(folder, by_spelling)
    queries = _read_queries(folder, by_spelling, truth)
    unused = sorted(map(repr, truth.keys() - {query.label for query in queries}))
    notes = [f"Labels in {TRUTH_FILE} that no query has are left out: {some_of(unused)}."] if unused else []
    return EvaluationSet(folder, images, queries, truth, notes)


def _read_truth(folder: Path, images: Mapping[str, str]) -> dict[str, Truth]:
    truth: dict[str, Truth] = {}
    for place, cells in _rows(folder / TRUTH_FILE, filled=("label", "image"), others=(*_EDGES, "junk")):
        image, box = _listed(images, _image_name(folder, cells["image"])), _box(place, cells)
        if image is None:
            raise InputError(
                f"{place}: {cells['image']!r} is not in the collection, whose names look like {min(images)!r}."
            )
        is_junk = _IS_JUNK.get(cells["junk"].lower())
        if is_junk is None:
            raise InputError(f"{place}: junk is {cells['junk']!r}; write 1 for a picture to skip, or 0.")
        entry = truth.setdefault(tidied(cells["label"]), Truth())
        if is_junk:
            entry.junk.add(image)
        else:
            entry.right.setdefault(image, []).extend([box] if box else [])
    return truth


def _read_queries(folder: Path, images: Mapping[str, str], truth: Mapping[str, Truth]) -> list[Query]:
    spellings = {label.casefold(): label for label in truth}
    queries: dict[str, Query] = {}
    for place, cells in _rows(folder / QUERIES_FILE, filled=("query", "label", "image"), others=_EDGES):
        name, label, image = cells["query"], tidied(cells["label"]), _image_name(folder, cells["image"])
        image = _listed(images, image) or image
        if name in queries:
            raise InputError(f"{place}: an earlier query is also named {name!r}; give each its own name.")
        if not os.path.isfile(folder / image):  # noqa: PTH113 - pathlib raises for a name that is too long.
            raise InputError(f"{place}: there is no file {cells['image']!r} in {folder}.")
        # An unknown label means "no right answer", so this slip would otherwise pass in silence.
        if label not in truth and label.casefold() in spellings:
            raise InputError(f"{place}: {TRUTH_FILE} spells the label {label!r} as {spellings[label.casefold()]!r}.")
        queries[name] = Query(name, label, image, _box(place, cells))
    return list(queries.values())


def _rows(path: Path, *, filled: Sequence[str], others: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    for row in read_table(path, required=(*filled, *others)):
        place = f"{path}, line {row.line}"
        for column in filled:
            if not row.cells[column]:
                raise InputError(f"{place}: the column {column!r} is empty.")
        yield place, row.cells


def _image_name(folder: Path, written: str) -> str:
    """One spelling for each picture, so that a query's own picture is recognised in its ranking."""
    path = on_disk(Path(os.path.normpath(folder / written.replace("\\", "/"))))
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _listed(images: Mapping[str, str], name: str) -> str | None:
    return images.get(name) or images.get(composed(name))


def _box(place: str, cells: Mapping[str, str]) -> Box | None:
    empty = [edge for edge in _EDGES if not cells[edge]]
    if len(empty) == len(_EDGES):
        return None
    if empty:
        raise InputError(f"{place}: the box lacks {', '.join(empty)}; give all four edges or none.")
    return parse_box(place, [cells[edge] for edge in _EDGES])
