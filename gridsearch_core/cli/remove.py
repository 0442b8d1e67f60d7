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
    """Take pictures and videos out of an index. Their files stay."""
    from gridsearch_core import Index

    with Index.open(index_path, plugins=plugins or ()) as index:
        before = index.info()
        removed = index.remove(ids)
        after = index.info()
        gone = _described(removed, before.frames - after.frames, before.videos - after.videos)
        print_line(f"Removed {gone}. {index_path} holds {contents(after)}.")


def _described(removed: int, frames: int, videos: int) -> str:
    counts = {"picture": removed - frames, "video": videos, "frame": frames}
    *others, last = [counted(count, noun) for noun, count in counts.items() if count > 0]
    return f"{', '.join(others)} and {last}" if others else last
