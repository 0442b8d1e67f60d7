"""One `--index`, or several as shards."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridsearch_core.base.arguments import SHARD_TIMEOUT

if TYPE_CHECKING:
    from gridsearch_core import Index, Shards

TOKEN_VARIABLE = "GRIDSEARCH_TOKEN"

INDEXES = typer.Option(
    "--index", metavar="FOLDER_OR_URL", help="The index's folder or server. Repeat it for each shard."
)
IndexesOption = Annotated[list[str], INDEXES]
PartialOption = Annotated[bool, typer.Option("--partial", help="Leave out shards that are down or late.")]
TimeoutOption = Annotated[
    float, typer.Option("--shard-timeout", metavar="SECONDS", help="How long a shard may take over one request.")
]


def open_for_reading(
    sources: list[str],
    plugins: list[Path] | None,
    partial: bool = False,
    timeout: float = SHARD_TIMEOUT,
    token: str | None = None,
) -> "Index | Shards":
    from gridsearch_core import Index, Shards

    if len(sources) == 1 and "://" not in sources[0]:
        return Index.open(sources[0], plugins=plugins or ())
    token = token or os.environ.get(TOKEN_VARIABLE)
    return Shards.open(sources, token=token, timeout=timeout, partial=partial, plugins=plugins or ())
