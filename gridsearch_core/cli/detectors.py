"""`--objects`, and what goes with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridsearch_core import InputError
from gridsearch_core.base.arguments import ConfigSource

from .options import path_option
from .terminal import progress_bar

if TYPE_CHECKING:
    from gridsearch_core import Detector

OBJECTS = "A picture for each known object, or a subfolder of its examples."
CacheOption = Annotated[
    Path | None, path_option("FOLDER", "Where prepared objects are kept.", show_default="the user's cache folder")
]
NoCacheOption = Annotated[bool, typer.Option("--no-cache", help="Keep nothing on disk.")]


def make_detector(
    objects: str,
    config: ConfigSource | None,
    mirror: bool,
    cache: Path | None,
    no_cache: bool,
    plugins: list[Path] | None,
) -> "Detector":
    from gridsearch_core import Detector

    if cache and no_cache:
        raise InputError("Give --cache or --no-cache, and not both.")
    with progress_bar() as show:
        return Detector(
            objects, config, mirror=mirror, cache=cache or not no_cache, plugins=plugins or (), progress=show
        )
