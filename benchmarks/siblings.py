"""A set of signs that come in families. The members of a family share everything but their word.

Each family has one layout, one of this machine's typefaces and one pair of colours. Each member is shown in several
scenes: small, oblique, turned, shaded and blurred, and in the last with a patch over a part of it. The queries are each
member's clean picture, and a box round it in its first scene.
"""

from pathlib import Path
from random import Random

from invented import write_tables
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont
from signs import typefaces

from gridsearch_core import Box
from gridsearch_core.demo import draw_scene

_LAYOUTS = ("street", "emblem", "badge", "arrow", "pack", "number")
_FAMILIES, _MEMBERS, _SCENES = 12, 4, 5


def _words(random: Random, layout: str, family: int) -> list[str]:
    if layout == "number":
        return [f"{tens}{5 * (family % 4 // 2)}" for tens in random.sample("2345679", _MEMBERS)]
    pools = ["AEIOU" if place % 2 else "BDFGKLMNPRSTVZ" for place in range(random.randint(4, 7))]
    letters = [random.sample(pool, _MEMBERS) for pool in pools]
    other = random.sample(range(len(pools)), 2) if layout == "badge" else range(len(pools))
    case = random.choice((str.upper, str.upper, str.title))
    return [case("".join(own[n * (place in other)] for place, own in enumerate(letters))) for n in range(_MEMBERS)]


def _sign(seed: int, layout: str, font: Path, word: str) -> Image.Image:
    random = Random(seed)
    ink, ground = (tuple(random.choices(own, k=3)) for own in random.sample((range(100), range(170, 256)), 2))
    width, height = {"street": (560, 170), "arrow": (560, 200), "pack": (340, 480), "emblem": (480, 320)}.get(
        layout, (400, 400)
    )
    sign = Image.new("RGBA", (width, height))
    draw, whole = ImageDraw.Draw(sign), (4, 4, width - 4, height - 4)
    x, y, room, size = width / 2, height / 2, 0.8 * width, 100
    if layout in ("badge", "number"):
        draw.ellipse(whole, ground, ink if layout == "badge" else "firebrick", 14 if layout == "badge" else 44)
        room, size = (0.74 * width, 90) if layout == "badge" else (0.6 * width, 190)
    else:
        draw.rounded_rectangle(whole, random.choice((8, 40)), ground, ink, random.randint(6, 12))
    if layout == "arrow":
        draw.polygon([(400, 80), (470, 80), (470, 45), (530, 100), (470, 155), (470, 120), (400, 120)], ink)
        x, room = 205, 340
    elif layout in ("emblem", "badge", "pack"):
        middle, y = (0.33 * height, 0.76 * height) if layout == "emblem" else (0.3 * height, 0.64 * height)
        for radius, colour in ((75, ink), (42, ground), (18, ink)):
            centre = random.gauss(x, 6), random.gauss(middle, 6)
            draw.regular_polygon((*centre, radius), random.randint(3, 8), random.uniform(0, 360), colour)
    if layout == "pack":
        for left in range(30, width - 40, 48):
            draw.ellipse((left, 400, left + 36, 400 + random.randint(25, 55)), tuple(random.choices(range(256), k=3)))
    letters = ImageFont.truetype(font, size)
    letters = letters.font_variant(size=min(size, size * room / letters.getlength(word)))
    draw.text((x, y), word, ink, letters, "mm", stroke_width=random.choice((0, 1, 2)))
    return sign


def _shown(sign: Image.Image, random: Random, is_covered: bool) -> tuple[Image.Image, Box]:
    picture, sign = draw_scene(random.randrange(10**6)).image.resize((560, 420)), sign.copy()
    if is_covered:
        x, y = random.randrange(sign.width * 3 // 4), random.randrange(sign.height // 2)
        sign.paste(picture.crop((x, 150, x + sign.width // 4, 150 + sign.height // 2)), (x, y))
    zoom = random.uniform(100, 260) / max(sign.size)
    size = round(sign.width * zoom * random.uniform(0.7, 1)), round(sign.height * zoom)
    sign = ImageEnhance.Brightness(sign.resize(size, Image.Resampling.LANCZOS)).enhance(random.uniform(0.7, 1.1))
    sign = sign.rotate(random.gauss(0, 6), Image.Resampling.BICUBIC, True)
    x, y = random.randint(0, picture.width - sign.width), random.randint(0, picture.height - sign.height)
    picture.paste(sign, (x, y), sign)
    return picture.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.1))), (x, y, x + sign.width, y + sign.height)


def write_siblings(folder: Path, seed: int = 0) -> Path:
    """Writes the set, unless it is there, and returns its folder."""
    if (folder / "truth.csv").exists():  # which is written last
        return folder
    for part in ("images", "queries"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    random, fonts, queries, truth = Random(seed), typefaces(), [], []
    for family in range(_FAMILIES):
        layout, look, font = _LAYOUTS[family % len(_LAYOUTS)], random.randrange(10**6), random.choice(fonts)
        for word in _words(random, layout, family):
            label, sign = f"{layout}-{family}-{word}", _sign(look, layout, font, word)
            sign.save(folder / (image := f"queries/{label}.png"))
            queries.append((label, label, image, "", "", "", ""))
            for number in range(_SCENES):
                picture, box = _shown(sign, random, is_covered=number == _SCENES - 1)
                picture.save(folder / (image := f"images/{label}-{number}.jpg"), quality=80)
                truth.append((label, image, *box))
            queries.append((f"{label}-boxed", *truth[-_SCENES]))
    write_tables(folder, queries, truth)
    return folder
