from typing import Annotated

import typer

from gridsearch_core.report.wording import counted

from .options import IndexOption
from .terminal import print_line


def remove(
    ids: Annotated[list[str], typer.Argument(help="Ids, or paths of indexed files.")],
    index_path: IndexOption,
) -> None:
    """Take pictures out of an index. Their files stay."""
    from gridsearch_core import Index

    with Index.open(index_path) as index:
        removed = index.remove(ids)
        print_line(f"Removed {counted(removed, 'picture')}. {index_path} holds {counted(len(index), 'picture')}.")
