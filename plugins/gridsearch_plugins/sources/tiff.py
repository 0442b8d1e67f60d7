"""TIFF files of several pages, through Pillow."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from gridsearch_core.plugin import Part, PictureError, Reading, Source, open_image

_SUBFILE_TYPE, _OLD_SUBFILE_TYPE = 254, 255
_SMALLER_COPY_OR_MASK = 0b101
_OLD_SMALLER_COPY = 2
_BAD_HEADER = (KeyError, OSError, SyntaxError, TypeError, ValueError)


class Tiff(Source):
    """Every page. Thumbnails, and the smaller levels of a pyramid, are no pages."""

    suffixes = frozenset({".tif", ".tiff"})
    unit = "page"

    def accepts(self, file: Path, head: bytes) -> bool:
        if re.match(rb"II[*+]\0|MM\0[*+]", head):
            # What cannot be opened is reported as a picture.
            with suppress(Exception), file.open("rb") as opened, open_image(opened) as image:
                # An only page that comes after its thumbnail is numbered too.
                return bool(getattr(image, "is_animated", False)) and any(_pages(image))
        return False

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        with file.open("rb") as opened, open_image(opened) as image:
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
            kind, old_kind = image.tag_v2.get(_SUBFILE_TYPE, 0), image.tag_v2.get(_OLD_SUBFILE_TYPE)
            if not kind & _SMALLER_COPY_OR_MASK and old_kind != _OLD_SMALLER_COPY:
                yield frame
