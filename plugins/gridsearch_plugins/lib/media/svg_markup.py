"""The markup of an SVG file, as people have it, rewritten so that resvg draws it whole and from nothing else."""

import codecs
import gzip
import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

GZIP = b"\x1f\x8b"
# resvg leaves out text whose font is not installed. The last of these comes with Pillow.
_FALLBACK_FONTS = "Arial, Liberation Sans, DejaVu Sans, Aileron"

_ROOT = re.compile(r"(?s)\s*(<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^[>]*(\[.*?\])?\s*>\s*)*+<(\w+:)?svg\b")
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_PIXELS_PER = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96, "em": 16, "ex": 8}
_FONT_RULE = re.compile(r"(\bfont(?:-family)?\s*:(?!\s*inherit)[^;}!]*[^;}!\s])")


def content_of(file: Path, most: int) -> bytes:
    """Its first bytes, unpacked if it is an SVGZ file."""
    with file.open("rb") as opened:
        return (gzip.GzipFile(fileobj=opened) if opened.peek().startswith(GZIP) else opened).read(most)


def text_of(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    declared = re.match(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf))([\w-]+)""", content)
    return content.decode(declared[1].decode() if declared else "utf-8-sig", "replace")


def is_drawing(text: str) -> bool:
    return bool(_ROOT.match(text))


def parsed(text: str) -> Element:
    """A drawing that is copied from a web page declares no namespaces."""
    if "xmlns:xlink" not in text and (start := _ROOT.match(text)):
        text = f'{start[0]} xmlns:xlink="http://www.w3.org/1999/xlink"{text[start.end() :]}'
    root = ElementTree.fromstring(text.lstrip())
    if root.tag == "svg":
        root.set("xmlns", "http://www.w3.org/2000/svg")
    return root


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def drop_links(root: Element) -> None:
    """resvg would open any path that an image names. It follows no link inside an image that is itself a drawing."""
    for element in root.iter():
        for name, link in list(element.attrib.items()):
            if local_name(name) == "href" and not link.lstrip().startswith(("data:", "#")):
                del element.attrib[name]


def add_fallback_fonts(root: Element) -> None:
    for element in root.iter():
        if (family := element.get("font-family", "").strip()) not in ("", "inherit"):
            element.set("font-family", f"{family}, {_FALLBACK_FONTS}")
        if style := element.get("style"):
            element.set("style", _FONT_RULE.sub(rf"\1, {_FALLBACK_FONTS}", style))
        if local_name(element.tag) == "style" and element.text:
            element.text = _FONT_RULE.sub(rf"\1, {_FALLBACK_FONTS}", element.text)
    if root.get("font-family", "").strip() in ("", "inherit"):
        root.set("font-family", _FALLBACK_FONTS)


def take_size(root: Element) -> tuple[float, float] | None:
    """Remove its width and height, so that it can be given any, and return them in pixels. None if it states none."""
    width, height = (_pixels(root.attrib.pop(side, "")) for side in ("width", "height"))
    view = [float(number) for number in re.findall(_NUMBER, root.get("viewBox", ""))][2:]
    if len(view) != 2 or min(view) <= 0:
        if not (width and height):
            return None
        root.set("viewBox", f"0 0 {width} {height}")
    elif not (width and height):
        zoom = width / view[0] or height / view[1] or 1
        return view[0] * zoom, view[1] * zoom
    return width, height


def _pixels(length: str) -> float:
    """0 for a share of the window, which a file does not have."""
    found = re.fullmatch(rf"({_NUMBER})([a-z]*)", length.strip())
    return max(0, float(found[1]) * _PIXELS_PER.get(found[2], 0)) if found else 0
