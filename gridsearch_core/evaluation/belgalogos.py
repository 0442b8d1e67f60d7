"""BelgaLogos (Joly and Buisson, 2009): a file of boxed instances and, if it is there, the file of Qset1 queries."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gridsearch_core import Box, InputError
from gridsearch_core.base.errors import some_of

from .photographs import Photographs
from .sets import EvaluationSet, Query, Truth
from .text_files import fields_by_line, has_area, parse_box, parse_edges

# Browsers add the second suffix when they save the file.
TRUTH_FILES = ("qset3_internal_and_local.gt", "qset3_internal_and_local.gt.txt")

_QUERY_FILES = ("qset1_internal.qry", "qset1_internal.qry.txt")
_QUERIES_PER_LOGO = 3
# Qset1 spells these unlike the annotations.
_QUERY_SPELLINGS = {"addidas": "adidas", "addidas-text": "adidas-text", "president": "us_president"}


def read_belgalogos(folder: Path, files: Sequence[Path]) -> EvaluationSet:
    photographs = Photographs(folder, files, title="BelgaLogos", stem_pattern=r"\d{8}")
    truth, notes = _read_truth(next(path for path in files if path.name in TRUTH_FILES), photographs)
    lost: list[str] = []
    if query_file := next((path for path in files if path.name in _QUERY_FILES), None):
        queries, lost, unannotated = _read_queries(query_file, truth, photographs)
        if unannotated:
            notes.append(f"Queries for a logo that has no annotations are left out: {some_of(unannotated)}.")
    else:
        queries = list(_derive_queries(truth))
        notes.append(
            f"There is no {_QUERY_FILES[0]}, so the queries are each logo's {_QUERIES_PER_LOGO} largest clear "
            "instances, from different photographs."
        )
    return EvaluationSet(folder, photographs.names, queries, truth, photographs.notes(lost) + notes)


def _read_truth(path: Path, photographs: Photographs) -> tuple[dict[str, Truth], list[str]]:
    truth: dict[str, Truth] = {}
    broken = []
    for place, fields in fields_by_line(path, "instance logo image type ok x1 y1 x2 y2"):
        instance, logo, mention, _, ok, *edges = fields
        if ok not in ("0", "1"):
            raise InputError(f"{place}: the fifth field is {ok!r}, but must be 1 for a clear logo or 0 for junk.")
        box, entry, image = parse_edges(place, edges), truth.setdefault(logo, Truth()), photographs.find(mention)
        if image and ok == "0":
            entry.junk.add(image)
        elif image:
            # The published file has boxes that end before they start. Their logos are there all the same.
            boxes = entry.right.setdefault(image, [])
            if has_area(box):
                boxes.append(box)
            else:
                broken.append(instance)
    return truth, [f"True boxes that end before they start are left out: {some_of(broken)}."] if broken else []


def _read_queries(
    path: Path, truth: Mapping[str, Truth], photographs: Photographs
) -> tuple[list[Query], list[str], list[str]]:
    """The queries, then the names of those that lack their photograph, and of those that lack annotations."""
    logos = {logo.lower(): logo for logo in truth}
    queries, lost, unannotated, seen = [], [], [], set()
    for place, (name, mention, *edges) in fields_by_line(path, "query image x1 y1 x2 y2"):
        if name in seen:
            raise InputError(f"{place}: an earlier query is also named {name!r}.")
        seen.add(name)
        spelling = name.rstrip("0123456789").rstrip("_").lower()
        if not (logo := logos.get(_QUERY_SPELLINGS.get(spelling, spelling))):
            unannotated.append(name)
        elif image := photographs.find(mention):
            queries.append(Query(name, logo, image, parse_box(place, edges)))
        else:
            lost.append(name)
    return queries, lost, unannotated


def _derive_queries(truth: Mapping[str, Truth]) -> Iterator[Query]:
    for logo, entry in sorted(truth.items()):
        instances = sorted(
            (-(box[2] - box[0]) * (box[3] - box[1]), Path(image).name, image, box)
            for image, boxes in entry.right.items()
            for box in boxes
        )
        largest: dict[str, Box] = {}
        for *_, image, box in instances:
            largest.setdefault(image, box)
        for number, (image, box) in enumerate(list(largest.items())[:_QUERIES_PER_LOGO], 1):
            yield Query(f"{logo}-{number}", logo, image, box)
