from pathlib import Path
from typing import Annotated

import typer

from gridsearch_core import InputError
from gridsearch_core.report.wording import counted, short_name

from .options import IndexOption
from .terminal import print_line, progress_bar


def index(
    sources: Annotated[list[Path], typer.Argument(readable=False, help="Pictures, or folders of pictures.")],
    index_path: IndexOption,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="The pipeline of a new index.", show_default="default")
    ] = None,
) -> None:
    """Add pictures to an index, creating it if need be."""
    from gridsearch_core import Index

    # Checked first, so that a typing mistake leaves no empty index behind.
    for source in sources:
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")

    with Index.open_or_create(index_path, config=config) as opened, progress_bar() as show:
        report = opened.add(sources, progress=show)
        held = len(opened)

    for skipped in report.skipped:
        print_line(f"Skipped {short_name(skipped.path)}: {skipped.reason}.", style="yellow")
    if not (report.added or report.replaced or report.unchanged):
        others = f" or the {counted(len(sources) - 1, 'other source')}" if len(sources) > 1 else ""
        raise InputError(f"Found no readable picture in {sources[0]}{others}.")
    print_line(
        f"{len(report.added):,} added, {len(report.replaced):,} replaced, {len(report.unchanged):,} unchanged, "
        f"{len(report.skipped):,} skipped. {index_path} holds {counted(held, 'picture')}."
    )
