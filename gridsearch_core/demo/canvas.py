"""Smooth-edged drawing."""

from collections.abc import Sequence

from PIL import Image, ImageColor, ImageDraw, ImageFont

Point = tuple[float, float]

# Pillow does not smooth edges, so shapes are drawn this many times too large and then reduced.
_OVERSIZE = 2


class Canvas:
    def __init__(self, size: tuple[int, int], colour: str) -> None:
        self.width, self.height = size
        self._image = Image.new("RGB", (self.width * _OVERSIZE, self.height * _OVERSIZE), colour)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def rectangle(self, x: float, y: float, width: float, height: float, colour: str, radius: float = 0) -> None:
        self._draw.rounded_rectangle(_enlarged([(x, y), (x + width, y + height)]), radius * _OVERSIZE, colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(_enlarged([(x - radius, y - radius), (x + radius, y + radius)]), colour)

    def polygon(self, points: Sequence[Point], colour: str) -> None:
        self._draw.polygon(_enlarged(points), colour)

    def line(self, points: Sequence[Point], width: float, colour: str) -> None:
        self._draw.line(_enlarged(points), colour, round(width * _OVERSIZE), joint="curve")

    def text(self, x: float, y: float, text: str, size: float, colour: str, *, bold: bool = False) -> None:
        """Centred on the point, in the font that Pillow carries."""
        font = ImageFont.load_default(size * _OVERSIZE)
        stroke = round(size * _OVERSIZE / 28) if bold else 0
        self._draw.text((x * _OVERSIZE, y * _OVERSIZE), text, colour, font, "mm", stroke_width=stroke)

    def finish(self) -> Image.Image:
        return self._image.reduce(_OVERSIZE)


def blend(colour: str, other: str, share: float) -> str:
    """`colour` with `share` of `other` mixed in."""
    channels = zip(ImageColor.getrgb(colour), ImageColor.getrgb(other), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in channels)


def _enlarged(points: Sequence[Point]) -> list[Point]:
    return [(x * _OVERSIZE, y * _OVERSIZE) for x, y in points]
