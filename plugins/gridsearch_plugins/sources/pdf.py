"""PDF documents, through PDFium."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from gridsearch_core.plugin import Array, Part, PictureError, Reading, Source, at_fork

_PIXELS_PER_POINT = 150 / 72
# For a logo on a page of its own size, and for a poster.
_LEAST_SIDE, _MOST_SIDE = 800, 5000
# A picture that covers this share of its page is a scan or a photograph, all of whose pixels are worth having.
_LARGE_SHARE = 0.4

# PDFium must never be called from two threads at once, even for different documents.
_pdfium = threading.RLock()
at_fork(before=_pdfium.acquire, in_parent=_pdfium.release, in_child=_pdfium.release)


class Pdf(Source):
    """Every page, at 150 pixels an inch or as it was scanned. A query has no paper, so that its ink is the object."""

    suffixes = frozenset({".pdf"})
    unit = "page"
    gives_queries = True

    def accepts(self, file: Path, head: bytes) -> bool:
        return head.startswith(b"%PDF-") or (super().accepts(file, head) and b"%PDF-" in head)

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        import pypdfium2

        with file.open("rb") as opened:
            try:
                with _pdfium:
                    count = len(document := pypdfium2.PdfDocument(opened))
            except pypdfium2.PdfiumError as error:
                is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
                raise PictureError("", "it is encrypted" if is_locked else "the PDF is cut off or damaged") from None
            try:
                for number, place in reading.pages(count):
                    try:
                        yield Part(place, _drawn(document, number, reading.is_query))
                    except pypdfium2.PdfiumError:
                        yield Part(place, PictureError(place, "the page is damaged"))
            finally:
                with _pdfium:
                    document.close()


def _drawn(document: Any, number: int, transparent: bool) -> Array:
    with _pdfium, closing(document[number]) as page:
        # The library rounds sizes up.
        scale = (round(min(max(_own_side(page), _LEAST_SIDE), _MOST_SIDE)) - 0.01) / max(page.get_size())
        with closing(
            page.render(scale, fill_color=(255, 255, 255, 0 if transparent else 255), rev_byteorder=True)
        ) as bitmap:
            return np.array(bitmap.to_numpy())


def _own_side(page: Any) -> float:
    """The pixels that the longer side needs."""
    from pypdfium2 import raw

    width, height = page.get_size()
    densities = []
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = picture.get_bounds()
        if (area := (right - left) * (top - bottom)) > _LARGE_SHARE * width * height:
            densities.append(math.sqrt(math.prod(picture.get_px_size()) / area))
    is_only_pictures = 0 < len(densities) == raw.FPDFPage_CountObjects(page)
    return float(max(width, height) * max(densities if is_only_pictures else [*densities, _PIXELS_PER_POINT]))
