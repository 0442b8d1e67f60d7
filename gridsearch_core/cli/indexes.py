"""One `--index`, or several as shards."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import gridsearch_core
from gridsearch_core.base.arguments import BETWEEN_REPLICAS, SHARD_TIMEOUT, resolved
from gridsearch_core.base.errors import InputError

if TYPE_CHECKING:
    from gridsearch_core import Index, Shards

TOKEN_VARIABLE = "GRIDSEARCH_TOKEN"
# A bar without spaces may be part of a name, unless a URL follows.
_BAR = re.compile(r" +\| +| *\| *(?=https?://)")

INDEXES = typer.Option(
    "--index",
    metavar="FOLDER_OR_URL",
    help=f"The index's folder or server. Repeat it for each shard. Give a shard's replicas as 'A{BETWEEN_REPLICAS}B'.",
)
IndexesOption = Annotated[list[str], INDEXES]
PartialOption = Annotated[bool, typer.Option("--partial", help="Leave out shards that are down or late.")]
TimeoutOption = Annotated[
    float, typer.Option("--shard-timeout", metavar="SECONDS", help="How long a shard may take over one request.")
]


def _replicas_in(source: str) -> list[str]:
    """The name of a folder that exists is never divided."""
    replicas = _BAR.split(source)
    if len(replicas) == 1 or os.path.isdir(resolved(source)):  # noqa: PTH112 (pathlib can raise)
        return [source]
    if not all(replicas):
        raise InputError("An --index lacks a replica on one side of a bar.")
    return replicas


def open_for_reading(
    sources: list[str],
    plugins: list[Path] | None,
    partial: bool = False,
    timeout: float = SHARD_TIMEOUT,
    token: str | None = None,
) -> "Index | Shards":
    shards = list(map(_replicas_in, sources))
    if shards == [sources] and "://" not in sources[0]:
        return gridsearch_core.Index.open(sources[0], plugins=plugins or ())
    token = token or os.environ.get(TOKEN_VARIABLE)
    return gridsearch_core.Shards.open(shards, token=token, timeout=timeout, partial=partial, plugins=plugins or ())
