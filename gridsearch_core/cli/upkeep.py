"""The commands that look after an index."""

from pathlib import Path
from typing import Annotated

from rich.filesize import decimal

from gridsearch_core import IndexInfo
from gridsearch_core.report.wording import counted

from .options import IndexOption, PluginOption, path_argument, path_option
from .terminal import print_line, progress_bar, spinner


def _size(facts: IndexInfo) -> str:
    return decimal(facts.index_bytes + facts.vocabulary_bytes + facts.kept_bytes)


def verify(index_path: IndexOption, plugins: PluginOption = None) -> None:
    """Check every byte of an index."""
    from gridsearch_core import Index

    with spinner("Verifying"), Index.open(index_path, plugins=plugins or ()) as index:
        checked, held = index.verify(), len(index)
    print_line(f"{index_path} is whole: {counted(held, 'picture')} in {decimal(checked)}.")


def compact(index_path: IndexOption, plugins: PluginOption = None) -> None:
    """Give back the space of removed pictures, and erase what is left of them."""
    from gridsearch_core import Index

    with Index.open(index_path, plugins=plugins or ()) as index, progress_bar() as show:
        before = index.info()
        index.compact(progress=show)
        after = index.info()
    print_line(f"Compacted {index_path} from {_size(before)} to {_size(after)}.")


def retrain(
    index_path: IndexOption,
    pairs: Annotated[Path | None, path_option("NPZ", "Labelled pairs, for a quantizer that learns from them.")] = None,
    plugins: PluginOption = None,
) -> None:
    """Learn the vocabulary anew from the whole collection. Searches can go on."""
    from gridsearch_core import Index

    with Index.open(index_path, plugins=plugins or ()) as index, progress_bar() as show:
        index.retrain(pairs=pairs, progress=show)
        held = len(index)
    print_line(f"Retrained {index_path} on {counted(held, 'picture')}.")


def backup(
    target: Annotated[Path, path_argument("A new or empty folder.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Copy an index consistently, even while it is being written."""
    from gridsearch_core import Index

    with spinner("Copying"), Index.open(index_path, plugins=plugins or ()) as index:
        index.backup(target)
    print_line(f"Copied {index_path} to {target}.")


def relocate(
    old: Annotated[Path, path_argument("Where the pictures were.")],
    new: Annotated[Path, path_argument("Where they are now.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Point an index at a folder of pictures that has moved."""
    from gridsearch_core import Index

    with Index.open(index_path, plugins=plugins or ()) as index, progress_bar() as show:
        count = index.relocate(old, new, progress=show)
    print_line(f"Relocated {counted(count, 'picture')} to {new}.")
