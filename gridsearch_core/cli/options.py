"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer

from gridsearch_core import Box, InputError

IndexOption = Annotated[Path, typer.Option("--index", metavar="FOLDER", readable=False, help="The index's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="Also find the object's mirror image.")]
PluginOption = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", readable=False, help="Run this .py file as a plugin. May be repeated."),
]


def parse_box(text: str, option: str = "--box") -> Box:
    try:
        x0, y0, x1, y1 = box = tuple(map(float, text.split(",")))
        if all(map(math.isfinite, box)):
            return x0, y0, x1, y1
    except ValueError:
        pass
    raise InputError(f"{option} takes four numbers, x0,y0,x1,y1, such as 40,60,200,140, and not '{text}'.")
