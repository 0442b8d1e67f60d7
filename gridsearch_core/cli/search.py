import math
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from gridsearch_core import Box, Hit, InputError
from gridsearch_core.report.wording import GUESSES, box_text, short_name, verdict

from .options import IndexOption, JsonOption
from .terminal import print_json, print_line, print_table, spinner


def search(
    pictures: Annotated[list[Path], typer.Argument(readable=False, help="One or more pictures of the same object.")],
    index_path: IndexOption,
    boxes: Annotated[
        list[str] | None,
        typer.Option("--box", metavar="X0,Y0,X1,Y1", help="The object's place, in pixels. Repeat for each picture."),
    ] = None,
    negatives: Annotated[
        list[Path] | None,
        typer.Option("--negative", metavar="PICTURE", readable=False, help="What not to find. May be repeated."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="The most hits to show.")] = 20,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="Use this pipeline's search half.")
    ] = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Also write a page with the boxed hits.")
    ] = None,
) -> None:
    """Find the indexed pictures that contain an object."""
    from gridsearch_core import Index
    from gridsearch_core.report.destination import check_page_path
    from gridsearch_core.report.page import render_page

    boxes, negatives = boxes or [], negatives or []
    if len(boxes) > len(pictures):
        raise InputError("There are more --box options than query pictures: give at most one for each.")
    examples = list(zip_longest(pictures, map(_parse_box, boxes)))

    with spinner("Searching"), Index.open(index_path) as index:
        if html:
            check_page_path(html, index.path)
        query = [(picture, box) if box else picture for picture, box in examples]
        hits = index.search(query, negatives=negatives, top=top, config=config)
        if html:
            html.write_text(render_page(index, hits, examples, negatives), encoding="utf-8")

    if as_json:
        print_json(hits.to_json())
        return
    _print_hits(hits)
    if html:
        print_line()
        print_line(f"Wrote {html}")


def _parse_box(text: str) -> Box:
    try:
        x0, y0, x1, y1 = box = tuple(map(float, text.split(",")))
        if all(map(math.isfinite, box)):
            return x0, y0, x1, y1
    except ValueError:
        pass
    raise InputError(f"--box takes four numbers, x0,y0,x1,y1, such as 40,60,200,140, and not '{text}'.")


def _print_hits(hits: Sequence[Hit]) -> None:
    matches, guesses = (
        [
            [str(rank), f"{hit.confidence:.2f}", f"{hit.score:.2f}", box_text(hit.box), short_name(hit.id)]
            for rank, hit in enumerate(hits, 1)
            if hit.match == wanted
        ]
        for wanted in (True, False)
    )
    header = ["#", "Confidence", "Score", "Box", "Picture"]
    print_line(verdict(hits), style="bold green" if matches else "bold yellow")
    if matches:
        print_table(matches, header=header, numbers=3)
    if guesses:
        print_line()
        print_line(f"Guesses: {GUESSES}", style="yellow")
        print_table(guesses, header=header, numbers=3, style="dim")
