"""A set of the demo's invented logos, which no model has seen.

The demo's own scenes show them large and sharp. Here each scene is shrunk, narrowed, blurred and laid on another, like
a poster in a street. A picture without a logo has such a poster too. The queries are each logo's clean picture, and
boxes round it in the first pictures that show it large enough for a user to choose.
"""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from PIL import Image, ImageFilter

from gridsearch_core import Box
from gridsearch_core.demo import LOGO_NAMES, draw_logo, draw_scene

_PICTURES, _SHOWING_EACH_LOGO, _BOXED_QUERIES = 200, 30, 7
_SCALES = (0.15, 0.8)
_SMALLEST_QUERY = 48  # pixels, of the shorter side
_CORNERS = ("x0", "y0", "x1", "y1")


def draw_picture(seed: int, logos: Sequence[str]) -> tuple[Image.Image, dict[str, Box]]:
    random = Random(seed)
    picture, poster = draw_scene(2 * seed).image, draw_scene(2 * seed + 1, logos)
    scale = _SCALES[0] * (_SCALES[1] / _SCALES[0]) ** random.random()
    width, height = round(picture.width * scale * random.uniform(0.5, 1)), round(picture.height * scale)
    x, y = random.randint(0, picture.width - width), random.randint(0, picture.height - height)
    blur = ImageFilter.GaussianBlur(random.uniform(0.3, 1.2))
    picture.paste(poster.image.resize((width, height), Image.Resampling.LANCZOS).filter(blur), (x, y))
    across, down = width / poster.image.width, height / poster.image.height
    return picture, {
        name: (round(x + x0 * across), round(y + y0 * down), round(x + x1 * across), round(y + y1 * down))
        for name, (x0, y0, x1, y1) in poster.boxes.items()
    }


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as table:
        csv.writer(table).writerows([columns, *rows])


def write_tables(folder: Path, queries: Iterable[Sequence[object]], truth: Iterable[Sequence[object]]) -> None:
    """Of a generated set, in which no picture is junk."""
    write_table(folder / "queries.csv", ["query", "label", "image", *_CORNERS], queries)
    write_table(folder / "truth.csv", ["label", "image", *_CORNERS, "junk"], [(*row, 0) for row in truth])


def write_invented(folder: Path) -> Path:
    """Writes the set, unless it is there, and returns its folder."""
    if (folder / "truth.csv").exists():  # which is written last
        return folder
    for part in ("images", "queries"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    shown = [[name] for name in LOGO_NAMES] * _SHOWING_EACH_LOGO
    shown += [[]] * (_PICTURES - len(shown))
    Random(0).shuffle(shown)
    truth = []
    for number, logos in enumerate(shown):
        picture, boxes = draw_picture(number, logos)
        picture.save(folder / (image := f"images/{number:03}.jpg"), quality=80)
        truth += [(name, image, *box) for name, box in boxes.items()]
    queries = []
    for name in LOGO_NAMES:
        draw_logo(name).save(folder / (image := f"queries/{name}.png"))
        queries.append((name, name, image, "", "", "", ""))
        large = [
            (label, image, x0, y0, x1, y1)
            for label, image, x0, y0, x1, y1 in truth
            if label == name and min(x1 - x0, y1 - y0) >= _SMALLEST_QUERY
        ]
        queries += [(f"{name}-{number}", *row) for number, row in enumerate(large[:_BOXED_QUERIES], 1)]
    write_tables(folder, queries, truth)
    return folder
