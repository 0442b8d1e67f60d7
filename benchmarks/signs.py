"""Pictures full of lettering and invented logos, which are what a search for a real logo confuses it with.

Each is one of the demo's backdrops under a dozen signs. A sign has a made-up word in one of this machine's typefaces,
and often an emblem and a plate. It is turned and narrowed a little, and the picture is blurred and saved as a JPEG.
"""

import math
from pathlib import Path
from random import Random
from string import ascii_lowercase

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from gridsearch_core.demo import draw_scene

_FONTS = Path("/usr/share/fonts")
_FEWEST_FONTS = 8
_WIDTH, _HEIGHT = 640, 400  # of a sign, before it is shrunk
_Colour = tuple[int, ...]


def _word(random: Random) -> str:
    letters = (random.choice("aeiou" if place % 2 else ascii_lowercase) for place in range(random.randint(1, 8)))
    return random.choice((str.upper, str.upper, str.title, str.lower))("".join(letters))


def _emblem(draw: ImageDraw.ImageDraw, random: Random, ink: _Colour, ground: _Colour) -> None:
    """Rings, arcs, stars, stripes and leaves, laid over and cut out of one another."""
    for layer in range(random.randint(1, 4)):
        colour, radius = ground if layer % 2 else ink, random.uniform(70, 110) / (1 + layer / 3)
        x, y = _WIDTH / 2 + layer * random.uniform(-20, 20), 130 + layer * random.uniform(-15, 15)
        wide, turn = radius * random.choice((1, 1, 1.6)), random.uniform(0, 360)
        box, kind = (x - wide, y - radius, x + wide, y + radius), random.randrange(5)
        if kind == 0:
            draw.ellipse(box, random.choice((colour, None)), colour, random.randint(6, 24))
        elif kind == 1:
            draw.arc(box, turn, turn + random.uniform(120, 300), colour, random.randint(10, 40))
        elif kind == 2:
            draw.chord(box, turn, turn + random.uniform(100, 220), colour)
        elif kind == 3:
            corners, waist = 2 * random.randint(2, 7), random.uniform(0.3, 1)
            spokes = [(waist ** (n % 2), 2 * math.pi * n / corners) for n in range(corners)]
            draw.polygon([(x + wide * r * math.sin(a), y - radius * r * math.cos(a)) for r, a in spokes], colour)
        else:
            stripes, slant = random.randint(2, 5), random.uniform(-60, 60)
            for left in (x - wide + 2 * wide * (n + 0.5) / stripes for n in range(stripes)):
                draw.line((left, y - radius * random.random(), left + slant, y + radius), colour, int(wide / stripes))


def _sign(random: Random, fonts: list[Path]) -> Image.Image:
    shades = (range(110), range(160, 256))
    ink, ground = ((*random.choices(shade, k=3), 255) for shade in random.sample(shades, 2))
    sign = Image.new("RGBA", (_WIDTH, _HEIGHT))
    draw, has_emblem = ImageDraw.Draw(sign), random.random() < 0.6
    plate = (10, 10 if has_emblem else 210, _WIDTH - 10, _HEIGHT - 10)
    if random.random() < 0.8:
        draw.rounded_rectangle(plate, random.choice((0, 30, 90)), ground, ink, random.choice((0, 0, 8)))
    if has_emblem:
        _emblem(draw, random, ink, ground)
    font, word = ImageFont.truetype(random.choice(fonts), 130), _word(random)
    font = font.font_variant(size=min(130, 130 * 0.85 * _WIDTH / font.getlength(word)))
    draw.text((_WIDTH / 2, 305), word, ink, font, "mm", stroke_width=random.choice((0, 0, 2, 4)))
    zoom = 0.1 * 4 ** random.random()
    size = round(_WIDTH * zoom * random.uniform(0.7, 1)), round(_HEIGHT * zoom)
    return sign.resize(size, Image.Resampling.BILINEAR).rotate(random.gauss(0, 8), Image.Resampling.BICUBIC, True)


def typefaces() -> list[Path]:
    if len(fonts := sorted(_FONTS.rglob("*.ttf"))) < _FEWEST_FONTS:
        raise SystemExit(f"The signs need {_FEWEST_FONTS} TrueType fonts in {_FONTS}: install DejaVu and Liberation.")
    return fonts


def write_signs(folder: Path, count: int) -> list[Path]:
    """Writes those that are not there."""
    fonts = typefaces()
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:03}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            random, picture = Random(number), draw_scene(number).image
            for x in range(100, picture.width, 200):
                for y in range(100, picture.height, 200):
                    sign = _sign(random, fonts)
                    picture.paste(sign, (x - sign.width // 2, y - sign.height // 2 + random.randint(-30, 30)), sign)
            picture.filter(ImageFilter.GaussianBlur(random.uniform(0.2, 0.8))).save(path, quality=80)
    return paths
