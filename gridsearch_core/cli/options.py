"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gridsearch_core.base.spelling import on_disk


def _as_on_disk(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_as_on_disk, value))
    return on_disk(value) if isinstance(value, Path) else value


# Typer's own check of a path ends in a usage error, where the engine's names the cause.
def path_argument(help: str) -> Any:
    return typer.Argument(readable=False, callback=_as_on_disk, help=help)


def path_option(metavar: str, help: str, **options: Any) -> Any:
    return typer.Option(metavar=metavar, readable=False, callback=_as_on_disk, help=help, **options)


IndexOption = Annotated[Path, typer.Option("--index", metavar="FOLDER", readable=False, help="The index's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="Also find the object's mirror image.")]
PluginOption = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", readable=False, help="Run this .py file as a plugin. May be repeated."),
]
