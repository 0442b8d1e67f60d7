from typing import Annotated

import typer

from gridsearch_core.report.wording import contents, counted

from .options import IndexOption, PluginOption
from .terminal import print_line


def remove(
    ids: Annotated[list[str], typer.Argument(help="Ids, or paths of indexed files.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Take pictures out of an index. Their files stay."""
    from gridsearch_core import Index

    with Index.open(index_path, plugins=plugins or ()) as index:
        removed = index.remove(ids)
        print_line(f"Removed {counted(removed, 'picture')}. {index_path} holds {contents(index.info())}.")
