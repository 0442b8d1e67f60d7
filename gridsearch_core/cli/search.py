import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from gridsearch_core import Box, Hit, InputError
from gridsearch_core.report.wording import GUESSES, box_text, short_name, verdict

from .options import IndexOption, JsonOption, MirrorOption, PluginOption, parse_box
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
    negative_boxes: Annotated[
        list[str] | None,
        typer.Option("--negative-box", metavar="X0,Y0,X1,Y1", help="As --box, for each --negative in turn."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only pictures with this metadata. May be repeated."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="The most hits to show.")] = 20,
    instances: Annotated[int, typer.Option(min=1, metavar="N", help="The most hits in one picture.")] = 1,
    mirror: MirrorOption = False,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="Use this pipeline's search half.")
    ] = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Also write a page with the boxed hits.")
    ] = None,
    plugins: PluginOption = None,
) -> None:
    """Find the indexed pictures that contain an object."""
    from gridsearch_core import Index
    from gridsearch_core.report.destination import check_page_path
    from gridsearch_core.report.page import render_page

    examples = _with_boxes(pictures, boxes or [], "--box", "query pictures")
    unwanted = _with_boxes(negatives or [], negative_boxes or [], "--negative-box", "--negative pictures")

    with spinner("Searching"), Index.open(index_path, plugins=plugins or ()) as index:
        if not len(index):
            raise InputError(f"The index {index_path} holds no pictures.")
        if html:
            check_page_path(html, index.path)
        wanted = _conditions(where, index.info().metadata_keys) if where else None
        hits = index.search(
            examples, where=wanted, negatives=unwanted, top=top, instances=instances, mirror=mirror, config=config
        )
        if html:
            html.write_text(render_page(index, hits, examples, unwanted), encoding="utf-8")

    if as_json:
        print_json(hits.to_json())
        return
    _print_hits(hits)
    if html:
        print_line()
        print_line(f"Wrote {html}")


def _conditions(texts: list[str], known: list[str]) -> dict[str, list[str]]:
    """A repeated key allows any of its values."""
    wanted: dict[str, list[str]] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"--where takes KEY=VALUE, such as shop=north, and not '{text}'.")
        if (key := unicodedata.normalize("NFC", key).casefold()) not in known:
            raise InputError(f"No picture has the metadata key '{key}'; the keys are {', '.join(known) or 'none'}.")
        wanted.setdefault(key, []).append(value)
    return wanted


def _with_boxes(pictures: list[Path], boxes: list[str], option: str, role: str) -> list[tuple[Path, Box | None]]:
    if len(boxes) > len(pictures):
        raise InputError(f"There are more {option} options than {role}: give at most one for each.")
    return list(zip_longest(pictures, (parse_box(box, option) for box in boxes)))


def _print_hits(hits: Sequence[Hit]) -> None:
    noted = any(hit.notes for hit in hits)
    matches, guesses = (
        [
            [str(rank), f"{hit.confidence:.2f}", f"{hit.score:.2f}", box_text(hit.box), short_name(hit.id)]
            + [
                ", ".join(
                    f"{name}={round(value, 3) if isinstance(value, float) else value}"
                    for name, value in hit.notes.items()
                )
            ]
            * noted
            for rank, hit in enumerate(hits, 1)
            if hit.match == wanted
        ]
        for wanted in (True, False)
    )
    header = ["#", "Confidence", "Score", "Box", "Picture"] + ["Notes"] * noted
    print_line(verdict(hits), style="bold green" if matches else "bold yellow")
    if matches:
        print_table(matches, header=header, numbers=3)
    if guesses:
        print_line()
        print_line(f"Guesses: {GUESSES}", style="yellow")
        print_table(guesses, header=header, numbers=3, style="dim")
