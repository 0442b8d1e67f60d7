"""Hits as files for other programs: CSV for spreadsheets, and COCO for labelling and training tools."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from gridsearch_core import Hit
from gridsearch_core.base.results import FINDING_COLUMNS, columns_of, place_json, records_of
from gridsearch_core.base.screen_time import in_every_shown_frame

from .wording import printable

Results = Mapping[str, Sequence[Hit]]
"""The hits of each query, best first, by the query's name."""

_COCO_INFO = {"description": "Found by gridsearch"}
# Without a byte-order mark, Excel reads UTF-8 in the system's code page.
_MARK = "\ufeff"
CSV_SIGNATURE = _MARK + ",".join(FINDING_COLUMNS)
COCO_SIGNATURE = json.dumps({"info": _COCO_INFO}).removesuffix("}")

_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", re.ASCII)
# Where the decimal mark is a comma, spreadsheets also start a cell after a semicolon. The wide signs act as the narrow.
_FORMULA_START = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def to_csv(results: Results, *, also: Sequence[str] = ()) -> str:
    """One row for each hit, guesses included. Write it as UTF-8, and leave its line ends alone.

    `also` names further attributes of the hits. Each fills the column of its name, or a new one at the end.
    """
    rows = zip(records_of(results), chain.from_iterable(results.values()), strict=True)
    cells = ((record | {name: getattr(hit, name) for name in also}).values() for record, hit in rows)
    return csv_table(dict.fromkeys([*columns_of(results), *also]), cells)


def csv_table(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """In which a spreadsheet takes no text for a formula."""
    text = io.StringIO()
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    plain.writerow(map(_cell, columns))
    for cells in (list(map(_cell, row)) for row in rows):
        # A spreadsheet that is told to split at semicolons too would move the rest of the row.
        (quoting if any(isinstance(cell, str) and ";" in cell for cell in cells) else plain).writerow(cells)
    return _MARK + text.getvalue()


def to_coco(results: Results, *, guesses: bool = False, also: Sequence[str] = ()) -> dict[str, Any]:
    """A detection set with one category for each query. Models are trained on these, so guesses are left out.

    So are the hits in files that have changed, whose boxes would lie on other pictures. `changed` lists their ids.
    `also` names further attributes of the hits, for their annotations.
    """
    images: dict[str, dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    changed: set[str] = set()
    for category, hits in enumerate(in_every_shown_frame(results).values(), 1):
        for hit in hits:
            x0, y0, x1, y1 = hit.to_json()["box"]
            width, height = round(x1 - x0, 1), round(y1 - y0, 1)
            # Training code stops at a box with no area.
            if not (hit.match or guesses) or min(width, height) <= 0:
                continue
            if hit.changed:
                changed.add(hit.id)
                continue
            image = {"id": len(images) + 1, "file_name": hit.id, "width": hit.size[0], "height": hit.size[1]}
            image |= {"video": hit.video, "time": hit.time} if hit.video else {}
            image |= place_json(hit)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": images.setdefault(hit.id, image)["id"],
                    "category_id": category,
                    "bbox": [x0, y0, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    "segmentation": [[x0, y0, x1, y0, x1, y1, x0, y1]],
                    "score": round(hit.confidence, 4),
                    **{name: getattr(hit, name) for name in also},
                }
            )
    return {
        "info": dict(_COCO_INFO),
        "licenses": [],
        "categories": [{"id": at, "name": name, "supercategory": ""} for at, name in enumerate(results, 1)],
        "images": list(images.values()),
        "annotations": annotations,
        **({"changed": sorted(changed)} if changed else {}),
    }


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, list):
        value = ", ".join(str(tag).lower() if isinstance(tag, bool) else str(tag) for tag in value)
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return _FORMULA_START.sub("'", printable(value))
