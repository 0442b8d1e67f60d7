"""The logos of three invented firms."""

import math

from PIL import Image

from .canvas import Canvas, Point

_CREAM = "#fff4dc"


def _volpek() -> Canvas:
    ink, fur = "#17263c", "#f47b2a"
    canvas = _plate((320, 320), ink)
    for side in (-1, 1):

        def half(*points: Point, side: int = side) -> list[Point]:
            return [(160 + side * x, y) for x, y in points]

        canvas.polygon(half((0, 76), (34, 74), (84, 30), (90, 104), (112, 142), (0, 216)), fur)
        canvas.polygon(half((50, 78), (74, 54), (77, 96)), ink)
        canvas.polygon(half((112, 142), (66, 128), (22, 158), (10, 204), (0, 216), (52, 190)), _CREAM)
        canvas.polygon(half((26, 142), (38, 120), (62, 114), (50, 134)), ink)
    canvas.polygon([(148, 84), (172, 84), (160, 118)], _CREAM)
    canvas.disc(160, 202, 13, ink)
    for x, y, radius in ((44, 196, 17), (276, 190, 11), (160, 46, 12), (40, 84, 9), (284, 70, 14)):
        canvas.polygon(_star(x, y, radius), "#ffd166")
    canvas.text(160, 260, "VOLPEK", 64, _CREAM, bold=True)
    return canvas


def _marelune() -> Canvas:
    sea = "#0b6572"
    canvas = _plate((320, 320), sea)
    canvas.disc(208, 112, 70, "#ffc94d")
    canvas.polygon([(132, 34), (132, 160), (52, 160)], _CREAM)
    canvas.polygon([(143, 58), (200, 160), (143, 160)], "#d93a35")
    canvas.polygon([(48, 170), (214, 170), (186, 202), (76, 202)], "#10222e")
    for x in (98, 130, 162):
        canvas.disc(x, 183, 6, _CREAM)
    for x, y in ((222, 88), (248, 122), (54, 66)):
        canvas.line([(x - 16, y - 6), (x - 6, y - 7), (x, y + 2), (x + 7, y - 9), (x + 17, y - 10)], 5, "#10222e")
    canvas.line([(x, 216 - 13 * abs(math.sin(x / 15))) for x in range(26, 296, 2)], 7, "#9be7e0")
    canvas.text(160, 262, "marelune", 60, _CREAM, bold=True)
    return canvas


def _orbido() -> Canvas:
    ink = "#b81d4a"
    canvas = _plate((440, 230), ink)
    canvas.disc(108, 120, 56, "#ffd166")
    for x, y, radius in ((92, 90, 12), (128, 96, 7), (120, 158, 8)):
        canvas.disc(x, y, radius, "#4a1030")
    turns = [math.radians(degrees) for degrees in range(-40, 225, 5)]
    canvas.line([(108 + 80 * math.cos(t), 120 + 20 * math.sin(t) - 24 * math.cos(t)) for t in turns], 9, "#4a1030")
    for x, y, radius in ((48, 52, 16), (176, 184, 13), (392, 46, 15), (216, 44, 9)):
        canvas.polygon(_star(x, y, radius), _CREAM)
    canvas.text(304, 104, "Orbido", 66, _CREAM, bold=True)
    canvas.text(304, 164, "fizzy & far", 34, "#ffd166", bold=True)
    return canvas


_DESIGNS = {"volpek": _volpek, "marelune": _marelune, "orbido": _orbido}
LOGO_NAMES = tuple(_DESIGNS)


def draw_logo(name: str) -> Image.Image:
    """One of `LOGO_NAMES`, as an RGB picture."""
    return _DESIGNS[name]().finish()


def _plate(size: tuple[int, int], colour: str) -> Canvas:
    canvas = Canvas(size, _CREAM)
    canvas.rectangle(9, 9, canvas.width - 18, canvas.height - 18, colour, radius=26)
    return canvas


def _star(x: float, y: float, radius: float) -> list[Point]:
    spokes = [(radius * (0.42 if n % 2 else 1), n * math.pi / 5) for n in range(10)]
    return [(x + length * math.sin(turn), y - length * math.cos(turn)) for length, turn in spokes]
