"""SVG drawings, through resvg."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

from gridsearch_core.plugin import Part, PictureError, Reading, Source

_LEAST_SIDE, _MOST_SIDE = 800, 4000
_MAX_BYTES = 50_000_000
_START = re.compile(rb"(?s)\s*(<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^[>]*(\[.*?\])?\s*>\s*)*+<(\w+:)?svg\b")


class Svg(Source):
    """The drawing, on transparency, at its own size but no less than 800 pixels. It follows no link."""

    suffixes = frozenset({".svg"})
    gives_queries = True

    def accepts(self, file: Path, head: bytes) -> bool:
        is_text = head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
        return bool(_START.match(head.removeprefix(b"\xef\xbb\xbf"))) or (is_text and super().accepts(file, head))

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        import resvg

        if file.stat().st_size > _MAX_BYTES:
            raise PictureError("", f"the drawing is too large, over the limit of {_MAX_BYTES / 1e6:g} MB")
        root = ElementTree.fromstring(file.read_bytes().lstrip())
        if root.tag == "svg":  # as it is copied from a web page
            root.set("xmlns", "http://www.w3.org/2000/svg")
        # resvg would open any path that an image names. It follows no link inside an image that is itself a drawing.
        for element in root.iter():
            for name, link in list(element.attrib.items()):
                is_image = element.tag.rpartition("}")[2] == "image"
                if name.rpartition("}")[2] == "href" and not link.startswith("data:" if is_image else ("data:", "#")):
                    del element.attrib[name]
        options = resvg.usvg.Options.default()
        if any(element.tag.rpartition("}")[2] == "text" for element in root.iter()):
            options.load_system_fonts()
        tree = resvg.usvg.Tree.from_str(ElementTree.tostring(root, "unicode"), options)
        width, height = tree.int_size()
        zoom = min(max(width, height, _LEAST_SIDE), _MOST_SIDE) / max(width, height)
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        yield Part("", Image.open(io.BytesIO(resvg.render(tree, (zoom, 0, 0, 0, zoom, 0), bg_size=size))))
