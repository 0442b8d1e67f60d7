"""The `gridsearch` command. Commands import the engine when they run, which keeps `--help` quick."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from gridsearch_core import GridSearchError
from gridsearch_core.base.installation import DISTRIBUTION
from gridsearch_core.base.system import collect_garbage_sparingly, prepare_output, typed_arguments

from . import (
    compare,
    demo,
    detect,
    evaluate,
    groups,
    index,
    info,
    packets,
    plugins,
    remove,
    search,
    serve,
    shards,
    upkeep,
)
from .terminal import print_error, printing_warnings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    index.index,
    search.search,
    detect.detect,
    groups.groups,
    serve.serve,
    compare.compare,
    info.info,
    remove.remove,
    upkeep.verify,
    upkeep.compact,
    upkeep.retrain,
    index.reindex,
    upkeep.backup,
    upkeep.relocate,
    shards.split,
    shards.merge,
    shards.create,
    packets.export_encoder,
    packets.encode,
    evaluate.evaluate,
    plugins.plugins,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gridsearch {version(DISTRIBUTION)}")
        raise typer.Exit


@app.callback()
def _gridsearch(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the pictures that contain a logo or an object, and where it is in each."""


def main(arguments: list[str] | None = None) -> None:
    prepare_output()
    if arguments is None:
        collect_garbage_sparingly()
    try:
        with printing_warnings():
            app(typed_arguments() if arguments is None else arguments, prog_name="gridsearch")
    except GridSearchError as error:
        print_error(str(error))
        sys.exit(1)
    except OSError as error:
        cause = error.strerror or str(error)
        print_error(f"Cannot use {error.filename}: {cause}." if error.filename else f"{cause}.")
        sys.exit(1)
