import os
import tempfile
from pathlib import Path
from typing import Annotated

from gridsearch_core import InputError
from gridsearch_core.base.system import command_line

from .index import index
from .options import path_option
from .search import search
from .terminal import print_line, progress_bar

_FOLDER = "gridsearch-demo"
_MARKER = ".gridsearch-demo"


def demo(
    out: Annotated[Path | None, path_option("FOLDER", "Where to work.", show_default=_FOLDER)] = None,
) -> None:
    """Draw and index some pictures, find a logo in them and write a page."""
    from gridsearch_core.demo import write_collection
    from gridsearch_core.report.destination import check_page_path

    folder = out or Path(_FOLDER if os.access(".", os.W_OK) else tempfile.mkdtemp(prefix=f"{_FOLDER}-"))
    folder = folder.expanduser()
    index_path, page = folder / "photos.idx", folder / "results.html"
    _claim(folder)
    check_page_path(page, index_path)

    with progress_bar() as show:
        collection = write_collection(folder, progress=show)
    logo, other_logo, *_ = collection.logos.values()

    _echo("index", collection.photos, "--index", index_path)
    index([str(collection.photos)], index_path)
    _echo("search", logo, "--index", index_path, "--top", 12, "--html", page)
    search([logo], [str(index_path)], top=12, html=page)
    print_line(f"Open it in a browser: {page.resolve().as_uri()}")
    print_line()
    print_line(f"Next, try: {_command('search', other_logo, '--index', index_path)}")
    print_line(f"Or name every logo, with no index: {_command('detect', collection.photos, '--objects', logo.parent)}")


def _claim(folder: Path) -> None:
    if folder.exists() and not (folder / _MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not the demo's: choose a new or empty folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()


def _command(*arguments: object) -> str:
    return command_line(["gridsearch", *map(str, arguments)])


def _echo(*arguments: object) -> None:
    print_line()
    print_line(f"$ {_command(*arguments)}", style="bold cyan")
