"""Clutter to hide logos in, with the repeated windows, stripes and print that mislead a search."""

import math
from random import Random

from PIL import Image

from .canvas import Canvas, Point, blend

SIZE = (800, 600)

_PALETTES = (
    ("#264653", "#2a9d8f", "#e9c46a", "#f4a261", "#e76f51"),
    ("#3d405b", "#81b29a", "#f2cc8f", "#e07a5f", "#a8c5d6"),
    ("#355070", "#6d597a", "#eaac8b", "#e56b6f", "#b56576"),
    ("#1d4e89", "#00a6b2", "#f6d38b", "#f79256", "#7dcfb6"),
)
_SKIES = (("#4f9fd8", "#dff2f7"), ("#5b5f9e", "#ffc48c"), ("#17234d", "#b56a8a"), ("#6cc0c4", "#fdeec4"))
_PAPER, _INK, _SHADE = "#fbf6ea", "#252a34", "#00000030"


def draw_backdrop(random: Random) -> Image.Image:
    return random.choice((_street, _harbour, _shelves, _pinboard))(random, random.choice(_PALETTES)).finish()


def _street(random: Random, palette: tuple[str, ...]) -> Canvas:
    canvas = _sky(random)
    _houses(canvas, random, palette, ground=530, tallest=400)
    canvas.rectangle(0, 530, 800, 70, "#3b404c")
    canvas.rectangle(0, 530, 800, 14, "#b9b5ac")
    for x in range(random.randint(-60, 0), 800, 90):
        canvas.rectangle(x, 574, 46, 4, _PAPER)
    for x in random.sample(range(20, 800, 60), 4):
        canvas.rectangle(x - 3, 470, 6, 66, "#4d3a2c")
        for _ in range(14):
            leaves = blend("#25603f", "#8cc269", random.random())
            canvas.disc(x + random.gauss(0, 14), 455 + random.gauss(0, 14), random.uniform(9, 19), leaves)
    _bunting(canvas, random, palette, random.uniform(30, 200))
    return canvas


def _harbour(random: Random, palette: tuple[str, ...]) -> Canvas:
    canvas = _sky(random)
    _houses(canvas, random, palette, ground=400, tallest=250)
    for y in range(400, 600, 4):
        canvas.rectangle(0, y, 800, 4, blend("#4d9bb0", "#173d5c", (y - 400) / 200))
    canvas.rectangle(0, 396, 800, 14, "#7b7268")
    for _ in range(150):
        glint = random.choice(palette) + "70"
        canvas.rectangle(random.uniform(-20, 800), random.uniform(414, 600), random.uniform(10, 60), 2.5, glint)
    for y in range(450, 600, 32):
        x, size = random.uniform(30, 770), random.uniform(0.07, 0.11) * y
        canvas.polygon([(x, y - 2.4 * size), (x, y - 5), (x - size, y - 5)], _PAPER)
        canvas.polygon([(x + 4, y - 2 * size), (x + size, y - 5), (x + 4, y - 5)], random.choice(palette))
        hull = [(x - 1.2 * size, y), (x + 1.3 * size, y), (x + 0.8 * size, y + size / 2), (x - size, y + size / 2)]
        canvas.polygon(hull, random.choice(palette))
        canvas.text(x, y + size / 4, _word(random), size / 3.5, _PAPER)
    return canvas


def _shelves(random: Random, palette: tuple[str, ...]) -> Canvas:
    canvas = Canvas(SIZE, blend(random.choice(palette), _INK, 0.6))
    for floor in range(130, 601, 150):
        x = random.uniform(-30, 0)
        while x < 800:
            width, height = random.uniform(38, 84), random.uniform(66, 118)
            colour, trim = random.sample(palette, 2)
            name, bottle = _word(random), width < 54
            for _ in range(random.randint(1, 3)):
                top = floor - height * (0.7 if bottle else 1)
                if bottle:
                    canvas.rectangle(x + width * 0.33, floor - height, width * 0.34, height, trim, 3)
                canvas.rectangle(x, top, width, floor - top, colour, 11 if bottle else 3)
                canvas.rectangle(x, top + 14, width, 22, _PAPER)
                canvas.text(x + width / 2, top + 25, name, width / 4.6, _INK)
                canvas.disc(x + width / 2, (top + 36 + floor) / 2, min(width, floor - top - 36) / 3.4, trim)
                canvas.rectangle(x + width - 6, top + 4, 6, floor - top - 4, _SHADE)
                x += width + 4
            x += random.uniform(2, 16)
        canvas.rectangle(0, floor, 800, 26, _SHADE)
        canvas.rectangle(0, floor, 800, 18, "#c79a66")
        for x in random.sample(range(10, 780, 60), 5):
            canvas.rectangle(x, floor + 2, 38, 14, _PAPER)
            canvas.text(x + 19, floor + 9, f"{random.uniform(1, 20):.2f}", 11, _INK)
    return canvas


def _pinboard(random: Random, palette: tuple[str, ...]) -> Canvas:
    canvas = Canvas(SIZE, "#c79b68")
    for _ in range(2500):
        fleck = random.choice(("#8a603855", "#ecd0a055"))
        canvas.disc(random.uniform(0, 800), random.uniform(0, 600), random.uniform(1, 3), fleck)
    corners = [(x, y) for x in range(-10, 760, 135) for y in range(-10, 560, 150)]
    for left, top in random.sample(corners, 21):
        x, y = left + random.uniform(-20, 30), top + random.uniform(-20, 30)
        width, height = random.uniform(100, 160), random.uniform(110, 180)
        colour, accent = random.sample(palette, 2)
        canvas.rectangle(x + 3, y + 4, width, height, _SHADE)
        canvas.rectangle(x, y, width, height, blend(_PAPER, colour, random.choice((0, 0, 0.35))))
        if random.random() < 0.55:
            canvas.rectangle(x + 8, y + 8, width - 16, height - 40, blend(colour, _PAPER, 0.45))
            canvas.disc(x + random.uniform(28, width - 28), y + 36, random.uniform(8, 15), _PAPER)
            for rise, hill in ((0.55, accent), (0.3, blend(accent, _INK, 0.5))):
                base = y + height - 32
                ridge = [
                    (x + 8 + (width - 16) * n / 5, base - height * rise * random.uniform(0.3, 1)) for n in range(6)
                ]
                canvas.polygon([(x + 8, base), *ridge, (x + width - 8, base)], hill)
            canvas.text(x + width / 2, y + height - 16, _word(random).title(), 16, _INK)
        else:
            canvas.text(x + width / 2, y + 28, _word(random).upper(), width / 6.5, blend(accent, _INK, 0.3), bold=True)
            for row in range(52, int(height) - 10, 15):
                canvas.text(x + width / 2, y + row, " ".join(_word(random) for _ in range(3)), 10, _INK)
        canvas.disc(x + width / 2, y + 6, 5, random.choice(palette))
    return canvas


def _sky(random: Random) -> Canvas:
    high, low = random.choice(_SKIES)
    canvas = Canvas(SIZE, low)
    for row in range(0, 400, 2):
        canvas.rectangle(0, row, 800, 2, blend(high, low, row / 400))
    canvas.disc(random.uniform(60, 740), random.uniform(50, 130), random.uniform(24, 44), "#fff3cf")
    for _ in range(6):
        x, y = random.uniform(-40, 760), random.uniform(20, 190)
        for layer in range(2):
            canvas.rectangle(x + 24 * layer, y - 11 * layer, random.uniform(60, 130), 18, "#ffffff55", 9)
    for level, share in ((190, 0.3), (250, 0.5)):
        ridge: list[Point] = [(x, level + random.uniform(-55, 55)) for x in range(0, 801, 80)]
        canvas.polygon([(0, 600), *ridge, (800, 600)], blend(low, blend(high, _INK, 0.3), share))
    return canvas


def _houses(canvas: Canvas, random: Random, palette: tuple[str, ...], ground: int, tallest: int) -> None:
    x = random.uniform(-50, 0)
    while x < 800:
        width, top = random.uniform(0.25, 0.4) * tallest, ground - random.uniform(0.55, 1) * tallest
        wall = blend(random.choice(palette), _PAPER, random.uniform(0, 0.35))
        roof = blend(wall, _INK, 0.55)
        canvas.rectangle(x, top, width, ground - top, wall)
        canvas.polygon([(x - 4, top), (x + width / 2, top - random.uniform(8, 46)), (x + width + 4, top)], roof)
        columns, pane, rounding = random.randint(2, 4), random.uniform(15, 28), random.choice((0, 2, 6))
        pitch = (width - 12) / columns
        for y in range(int(top) + 14, ground - 92, int(pane) + random.randint(10, 18)):
            for column in range(columns):
                glass = random.choice((roof, roof, "#ffe9a8", "#cfe6ee"))
                canvas.rectangle(x + 6 + pitch * (column + 0.2), y, pitch * 0.6, pane, glass, rounding)
        canvas.text(x + width / 2, ground - 56, _word(random).upper(), min(14, width / 6), _PAPER, bold=True)
        canvas.rectangle(x + 8, ground - 40, width - 16, 40, roof)
        stripes = (random.choice(palette), _PAPER)
        for stripe in range(9):
            canvas.rectangle(x + 4 + stripe * (width - 8) / 9, ground - 45, (width - 8) / 9, 17, stripes[stripe % 2], 2)
        canvas.rectangle(x + width - 5, top, 5, ground - top, _SHADE)
        x += width


def _bunting(canvas: Canvas, random: Random, palette: tuple[str, ...], level: float) -> None:
    slope = random.uniform(-0.1, 0.15)
    string = [(x, level + slope * x + 60 * math.sin(x / 255)) for x in range(-10, 830, 30)]
    canvas.line(string, 1.5, _INK)
    for x, y in string:
        canvas.polygon([(x - 10, y), (x + 10, y), (x, y + 24)], random.choice(palette))


def _word(random: Random) -> str:
    return "".join(random.choice("bdlmnrstvw") + random.choice("aeiou") for _ in range(random.randint(2, 3)))
