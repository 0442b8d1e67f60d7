"""The pictures of a data set: what they are called, and files in which any trainer sees the pixels that were boxed."""

import io
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from gridsearch_core import Hit, InputError, PictureError, read_picture
from gridsearch_core.base.arguments import PathSource, resolved
from gridsearch_core.input.locations import digest_of_bytes, is_url

from .tiles import Previews

# With a digest, a number and a suffix, a name stays within the 143 bytes that encrypted home folders allow.
_NAME_BYTES = 110
_DEVICES = {"con", "prn", "aux", "nul", *(f"{port}{number}" for port in ("com", "lpt") for number in range(10))}
_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}
_PNG_DEPTH_AT = 24
_LONGEST_JPEG_SIDE = 65_500
_THUMBNAIL = 64


def local_file(hit: Hit) -> Path | None:
    return Path(hit.file) if hit.file and not is_url(hit.file) else None


def checked_root(root: PathSource, hits: Collection[Hit] = ()) -> Path:
    if not (folder := resolved(root)).is_dir():
        raise InputError(f"The root {root} is not a folder.")
    for file in filter(None, map(local_file, hits)):
        if not file.is_relative_to(folder):
            raise InputError(f"{file} is not below the root {root}: choose a folder that holds all the pictures.")
    return folder


def stems_of(hits: Collection[Hit], root: PathSource | None) -> dict[str, str]:
    """By id, a name that spells the path from `root`, which by default is the deepest folder that holds all files."""
    base = "" if root is None else str(checked_root(root, hits))
    if root is None:
        with suppress(ValueError):  # there is no file, or they are on several drives
            base = os.path.commonpath([file.parent for file in map(local_file, hits) if file])

    def wish(hit: Hit) -> str:
        name = hit.id.removeprefix(base) if local_file(hit) else hit.id.partition("://")[2] or hit.id
        return name.removesuffix(Path(name).suffix) if hit.id == hit.file else name

    return file_names({hit.id: wish(hit) for hit in hits})


def file_names(wishes: Mapping[str, str]) -> dict[str, str]:
    """For each key, a name like its wish that is valid everywhere, and unique even where letter case is ignored."""

    def plain(wish: str) -> str:
        letters = (
            "__" if each in "/\\" else each if each == "-" or unicodedata.category(each)[0] in "LMN" else "_"
            for each in unicodedata.normalize("NFC", wish)
        )
        return "".join(letters).encode()[-_NAME_BYTES:].decode(errors="ignore").strip("_-")

    names = {key: plain(wish) for key, wish in wishes.items()}
    uses = Counter(name.casefold() for name in [*names.values(), "", *_DEVICES])
    # No plain name has a plus sign.
    return {
        key: name if uses[name.casefold()] == 1 else f"{name}+{digest_of_bytes(ascii(key).encode())[:12]}"
        for key, name in names.items()
    }


def usable_original(hit: Hit, pictures: Previews) -> tuple[bytes, str] | None:
    """The file's content and suffix, if it is still the picture that was boxed, and all readers agree on its pixels.

    They differ over EXIF turns, transparency, palettes, CMYK and 16 bits, and many read only JPEG and PNG.
    """
    if not (file := local_file(hit)) or hit.id != hit.file:
        return None
    # Pillow has many errors for what it cannot open, and each only means that the picture is written anew.
    with suppress(OSError, ValueError, SyntaxError, TypeError, Image.DecompressionBombError, PictureError):
        content = file.read_bytes()
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as image:
            suffix = _SUFFIXES[image.format or ""]
            is_plain = image.mode in ("RGB", "L") and not image.has_transparency_data and image.size == hit.size
            is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        if is_plain and is_upright and (suffix == ".jpg" or content[_PNG_DEPTH_AT] == 8):
            # A preview is read from the file only while that is unchanged, and only then are the two the same.
            now = read_picture(content, longest=(1, _THUMBNAIL))
            if np.array_equal(now.pixels, pictures.preview(hit.id, _THUMBNAIL).pixels):
                return content, suffix
    return None


def upright(hit: Hit, pictures: Previews) -> Image.Image:
    """At the size in which the hit's box is given."""
    picture = pictures.preview(hit.id, max(hit.size))
    if tuple(picture.size) != tuple(hit.size):
        raise PictureError(hit.id, "it has been replaced since it was searched")
    return Image.fromarray(picture.pixels).resize(hit.size, Image.Resampling.BICUBIC)


def encoded(image: Image.Image) -> tuple[bytes, str]:
    """A file's content and suffix."""
    file_format = "JPEG" if max(image.size) <= _LONGEST_JPEG_SIDE else "PNG"
    image.save(file := io.BytesIO(), file_format, quality=95, subsampling=0)
    return file.getvalue(), _SUFFIXES[file_format]
