"""TIFF files of several pages, through Pillow."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from gridsearch_core.plugin import Part, PictureError, Reading, Source

_SUBFILE_TYPE = 254
_SMALLER_COPY_OR_MASK = 0b101
_BAD_HEADER = (KeyError, OSError, SyntaxError, TypeError, ValueError)


class Tiff(Source):
    """Every page. Thumbnails, and the smaller levels of a pyramid, are no pages."""

    suffixes = frozenset({".tif", ".tiff"})
    unit = "page"

    def accepts(self, file: Path, head: bytes) -> bool:
        if re.match(rb"II[*+]\0|MM\0[*+]", head):
            with suppress(Exception), Image.open(file, formats=["TIFF"]) as image:  # or it is reported as a picture
                # An only page that comes after its thumbnail cannot be read as a plain picture either.
                return bool(getattr(image, "is_animated", False)) and any(_pages(image))
        return False

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        # Given a path, Pillow maps an uncompressed page into memory, and garbles it if it is to be turned.
        with file.open("rb") as opened, Image.open(opened, formats=["TIFF"]) as image:
            frames = list(islice(_pages(image), reading.MAX_PAGES + 1))
            for number, place in reading.pages(len(frames)):
                try:
                    image.seek(frames[number])
                except _BAD_HEADER as error:
                    yield Part(place, PictureError(place, f"the page is cut off or damaged ({error})"))
                else:
                    yield Part(place, image)


def _pages(image: Any) -> Iterator[int]:
    for frame in itertools.count():
        try:
            image.seek(frame)
        except EOFError:
            return
        except _BAD_HEADER:  # it is reported when its turn comes
            yield frame
            if image.tell() != frame or not image.tag_v2.next:
                return
        else:
            if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _SMALLER_COPY_OR_MASK:
                yield frame
