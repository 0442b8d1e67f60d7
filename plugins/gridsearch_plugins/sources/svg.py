"""SVG drawings, through resvg."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import Image, ImageFont

from gridsearch_core.plugin import Part, PictureError, Reading, Source

from ..lib.media import svg_markup

_LEAST_SIDE, _MOST_SIDE = 800, 4000
_MAX_BYTES = 50_000_000
# Room for a licence in a comment.
_MOST_PREAMBLE = 100_000


class Svg(Source):
    """The drawing, on transparency, at its own size but no less than 800 pixels. It follows no link."""

    suffixes = frozenset({".svg", ".svgz"})
    gives_queries = True

    def accepts(self, file: Path, head: bytes) -> bool:
        if not (head.startswith(svg_markup.GZIP) or head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")):
            return False
        with suppress(Exception):  # then only its name can tell
            if svg_markup.is_drawing(svg_markup.text_of(svg_markup.content_of(file, _MOST_PREAMBLE))):
                return True
        return super().accepts(file, head)

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        if len(content := svg_markup.content_of(file, _MAX_BYTES + 1)) > _MAX_BYTES:
            raise PictureError("", f"the drawing is too large, over the limit of {_MAX_BYTES / 1e6:g} MB")
        root = svg_markup.parsed(svg_markup.text_of(content))
        if svg_markup.local_name(root.tag) != "svg":
            raise PictureError("", "it is not an SVG drawing")
        try:
            yield Part("", _drawn(root))
        except BaseException as error:
            # resvg refuses by a Rust panic, which is no `Exception` and has no class that can be imported.
            if type(error).__name__ != "PanicException":
                raise
            raise PictureError("", f"the drawing is not valid ({str(error).rpartition('value: ')[2]})") from None


def _drawn(root: ElementTree.Element) -> Image.Image:
    import resvg

    options = resvg.usvg.Options.default()
    svg_markup.drop_links(root)
    # A link that only looks like data, or names no element, is taken for a relative path. None exists below this.
    options.resources_dir = os.devnull
    if any(svg_markup.local_name(element.tag) == "text" for element in root.iter()):
        options.load_system_fonts()
        pillows_font: Any = ImageFont.load_default(1)
        options.load_font_data(pillows_font.font_bytes)
        svg_markup.add_fallback_fonts(root)
    # resvg gives a size only in whole pixels, which would cut a piece off a small drawing.
    if stated := svg_markup.take_size(root):
        root.attrib.update(zip(("width", "height"), map(str, _fitted(*stated)), strict=True))
    tree = resvg.usvg.Tree.from_str(ElementTree.tostring(root, "unicode"), options)
    size = _fitted(*tree.int_size())
    zoom = max(size) / max(tree.int_size())
    return Image.open(io.BytesIO(resvg.render(tree, (zoom, 0, 0, 0, zoom, 0), bg_size=size)))


def _fitted(width: float, height: float) -> tuple[int, int]:
    zoom = min(max(width, height, _LEAST_SIDE), _MOST_SIDE) / max(width, height)
    return max(1, round(width * zoom)), max(1, round(height * zoom))
