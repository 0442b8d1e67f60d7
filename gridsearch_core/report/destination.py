"""Where a page or a picture may be written, and the marks that tell earlier output from a file that must be kept."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from PIL import Image, PngImagePlugin

from gridsearch_core import InputError

SIGNATURE = '<!doctype html>\n<html lang="en" data-generator="gridsearch">'
"""How every page starts."""

_PICTURE_MARK = "Drawn by gridsearch compare"
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
# Both formats put a comment straight after their fixed header.
_HEAD_LENGTH = 128


def check_page_path(page: Path, index_path: Path | None = None, inputs: Iterable[Path] = ()) -> None:
    """Raises InputError unless `page` is writable, outside the index, no input, and new, empty or an earlier page."""
    check_output_path(page, "page", SIGNATURE, index_path, inputs)


def check_output_path(
    path: Path, kind: str, signature: str, index_path: Path | None = None, inputs: Iterable[Path] = ()
) -> None:
    """Likewise for any kind of file that starts with `signature`."""
    if index_path and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(index_path)):
        raise InputError(f"Cannot write the {kind} to {path}: that is inside the index.")
    _check(path, kind, inputs, lambda head: head.startswith(signature))


def check_picture_path(picture: Path, inputs: Iterable[Path]) -> None:
    """Raises InputError unless `picture` is writable, no input, and new, empty or from `picture_file`."""
    if picture.suffix.lower() not in _PICTURE_SUFFIXES:
        raise InputError(f"Cannot write the picture to {picture}: its name must end in .png or .jpg.")
    _check(picture, "picture", inputs, lambda head: _PICTURE_MARK in head)


def picture_file(image: Image.Image, path: Path) -> bytes:
    """In the format that the name asks for."""
    text, file = PngImagePlugin.PngInfo(), io.BytesIO()
    file_format = "PNG" if path.suffix.lower() == ".png" else "JPEG"
    text.add_text("Comment", _PICTURE_MARK)
    # Each format takes the options that it knows. Subsampled colour would smear the thin lines.
    image.save(file, file_format, pnginfo=text, comment=_PICTURE_MARK, quality=90, subsampling=0)
    return file.getvalue()


def check_writable(path: Path, kind: str, victim: Callable[[Path], str | None]) -> None:
    """Raises InputError unless a file can be written there. `victim` names what an existing one is, if it must stay."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        cause = "its folder does not exist"
    elif target.is_dir():
        cause = "that is a folder"
    elif target.exists() and (kept := victim(target)):
        cause = f"that would overwrite {kept}"
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        cause = "permission denied"
    elif target.is_file() and not os.access(target.parent, os.W_OK):
        cause = "its folder is read-only, so it cannot be replaced safely"
    else:
        return
    raise InputError(f"Cannot write the {kind} to {path}: {cause}.")


def _check(path: Path, kind: str, inputs: Iterable[Path], is_ours: Callable[[str], bool]) -> None:
    def victim(target: Path) -> str | None:
        if any(each.exists() and each.samefile(target) for each in inputs):
            return "an input"
        return None if _is_replaceable(target, is_ours) else f"a file which is not a gridsearch {kind}"

    check_writable(path, kind, victim)


def _is_replaceable(path: Path, is_ours: Callable[[str], bool]) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        head = file.read(_HEAD_LENGTH)
    return not head or is_ours(head)
