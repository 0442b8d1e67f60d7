"""Where a page may be written."""

import os
from pathlib import Path

from gridsearch_core import InputError

SIGNATURE = '<!doctype html>\n<html lang="en" data-generator="gridsearch">'
"""How every page starts, which tells an earlier page from a file that must be kept."""


def check_page_path(page: Path, index_path: Path) -> None:
    """Raises InputError unless `page` is writable, outside the index, and new, empty or an earlier page."""
    target = Path(os.path.realpath(page))
    if target.is_relative_to(os.path.realpath(index_path)):
        cause = "that is inside the index"
    elif not target.parent.is_dir():
        cause = "its folder does not exist"
    elif target.is_dir():
        cause = "that is a folder"
    elif target.exists() and not _is_replaceable(target):
        cause = "that would overwrite a file which is not a gridsearch page"
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        cause = "permission denied"
    else:
        return
    raise InputError(f"Cannot write the page to {page}: {cause}.")


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(SIGNATURE)) in ("", SIGNATURE)
