"""Oxford Buildings (Philbin et al., 2007): four lists for each query, named NAME_query.txt, NAME_good.txt and so on."""

from collections.abc import Sequence
from pathlib import Path

from gridsearch_core import InputError

from .photographs import Photographs
from .sets import EvaluationSet, Query, Truth
from .text_files import fields_by_line, parse_box

QUERY_SUFFIX = "_query.txt"


def read_oxford(folder: Path, files: Sequence[Path]) -> EvaluationSet:
    photographs = Photographs(folder, files, title="Oxford Buildings", stem_pattern=r"[a-z_]+_\d{6}")
    queries, lost = [], []
    truth: dict[str, Truth] = {}
    for path in files:
        if not path.name.endswith(QUERY_SUFFIX):
            continue
        name = path.name.removesuffix(QUERY_SUFFIX)
        if name in truth:
            raise InputError(f"{path} repeats the query {name}; keep one copy of the lists in {folder}.")
        good, ok, junk = (
            _members(path.with_name(f"{name}_{kind}.txt"), photographs) for kind in ("good", "ok", "junk")
        )
        truth[name] = Truth({image: [] for image in good + ok}, set(junk))

        lines = list(fields_by_line(path, "image x0 y0 x1 y1"))
        if len(lines) != 1:
            raise InputError(f"{path} has {len(lines)} lines, but a query is one line.")
        place, (mention, *edges) = lines[0]
        # Only the query files carry this prefix; the photographs and the other lists do not.
        if image := photographs.find(mention.removeprefix("oxc1_")):
            queries.append(Query(name, name, image, parse_box(place, edges)))
        else:
            lost.append(name)
    return EvaluationSet(folder, photographs.names, queries, truth, photographs.notes(lost))


def _members(path: Path, photographs: Photographs) -> list[str]:
    return [image for _, (mention,) in fields_by_line(path, "image") if (image := photographs.find(mention))]
