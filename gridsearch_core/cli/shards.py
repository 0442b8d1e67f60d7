"""The commands that make shards, and join them."""

from pathlib import Path
from typing import Annotated

from gridsearch_core.report.wording import counted

from .options import IndexOption, PluginOption, path_argument, path_option
from .terminal import print_line, progress_bar, spinner


def split(
    targets: Annotated[list[Path], path_argument("A new or empty folder for each shard.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Copy the pictures of an index to shards of about equal size."""
    from gridsearch_core import Index

    with Index.open(index_path, plugins=plugins or ()) as index, progress_bar() as show:
        counts, provisional = index.split(targets, progress=show), index.info().provisional
    for target, count in zip(targets, counts, strict=True):
        print_line(f"{target} holds {counted(count, 'picture')}.")
    if provisional:
        print_line(
            f"The shards keep a vocabulary that was learned from only {counted(sum(counts), 'picture')}. If they are "
            "to grow much, split a larger index instead.",
            stderr=True,
        )


def merge(
    sources: Annotated[list[Path], path_argument("The indexes whose pictures are added.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Add the pictures of other indexes with the same vocabulary to an index, or to a new one."""
    from gridsearch_core import Index

    with progress_bar() as show:
        if Index.exists(index_path):
            with Index.open(index_path, plugins=plugins or ()) as index:
                added, held = index.merge(sources, progress=show), len(index)
        else:
            with Index.create_merged(index_path, sources, plugins=plugins or (), progress=show) as index:
                added = held = len(index)
    print_line(f"Added {counted(added, 'picture')} to {index_path}, which holds {held:,}.")


def create(
    like: Annotated[Path, path_option("FOLDER", "The index to take them from.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Start an empty shard with the pipeline and vocabulary of another index."""
    from gridsearch_core import Index

    with spinner("Copying the vocabulary"):
        Index.create(index_path, like=like, plugins=plugins or ()).close()
    print_line(f"Created {index_path}, empty, with the vocabulary of {like}.")
