import os
from pathlib import Path
from typing import Annotated

import typer

import gridsearch_core
from gridsearch_core import InputError
from gridsearch_core.base.arguments import parse_box
from gridsearch_core.base.whole_files import write_whole

from .options import (
    JsonOption,
    MirrorOption,
    PipelineOption,
    PluginOption,
    SetOption,
    path_argument,
    path_option,
    with_settings,
)
from .terminal import print_json, print_line, print_table, spinner


def compare(
    a: Annotated[Path, path_argument("A picture of the object.")],
    b: Annotated[Path, path_argument("The picture to look in.")],
    box: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="The object's place in the first picture, in pixels.")
    ] = None,
    config: PipelineOption = None,
    settings: SetOption = None,
    mirror: MirrorOption = False,
    as_json: JsonOption = False,
    picture: Annotated[Path | None, path_option("FILE", "Also draw the matches, as .png or .jpg.")] = None,
    html: Annotated[Path | None, path_option("FILE", "Also write a page with the matches and an overlay.")] = None,
    plugins: PluginOption = None,
) -> None:
    """Tell whether the object in one picture is in another. Needs no index."""
    from gridsearch_core.report.comparison_page import comparison_facts, render_comparison
    from gridsearch_core.report.destination import check_page_path, check_picture_path, picture_file

    place = None if box is None else parse_box(box)
    pipeline = with_settings(config, settings)
    if picture:
        check_picture_path(picture, inputs=(a, b))
    if html:
        check_page_path(html, inputs=(a, b))
    if picture and html and os.path.realpath(picture) == os.path.realpath(html):
        raise InputError(f"--picture and --html both name {html}: give each its own file.")

    with spinner("Comparing"):
        comparison = gridsearch_core.compare(a, b, box=place, config=pipeline, mirror=mirror, plugins=plugins or ())
        outputs: dict[Path, str | bytes] = {}
        if picture:
            outputs[picture] = picture_file(comparison.picture(), picture)
        if html:
            outputs[html] = render_comparison(comparison, a, b)
        write_whole(outputs)

    if as_json:
        print_json(comparison.to_json())
        return
    print_line(comparison.verdict, style="bold green" if comparison.match else "bold yellow")
    print_table(comparison_facts(comparison))
    for written in outputs:
        print_line(f"Wrote {written}")
