"""The picture of a comparison."""

import colorsys
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..base.boxes import corners_of, transformed
from ..base.results import Box, Transform
from ..input.pictures import Picture

Points = NDArray[np.float64]

_PANEL_SIDE = 800
# The query is usually a close-up, and needs less room than the scene.
_QUERY_SIDE = 520
_MARGIN, _GAP, _HEADER, _LEAST_WIDTH = 28, 56, 84, 640
# More lines than this hide the pictures.
_MOST_LINES = 48
# Pillow draws lines without smoothing, so everything is drawn this many times too large and then shrunk.
_OVERSAMPLING = 2
_PAGE, _SOFT, _MATCH, _NO_MATCH, _SHADOW = "#111418", "#9aa4b0", "#2bf59a", "#f5b84a", "#000000a0"


@dataclass(frozen=True)
class _Panel:
    """A picture on a layer of its own, which clips an outline that leaves the picture."""

    picture: Picture
    image: Image.Image

    @classmethod
    def fitted(cls, picture: Picture, side: int) -> "_Panel":
        height, width, _ = picture.pixels.shape
        zoom = side * _OVERSAMPLING / max(width, height)
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        return cls(picture, Image.fromarray(picture.pixels).resize(size, Image.Resampling.BICUBIC))

    def place(self, points: Points) -> Points:
        """From the pixels of the full-size picture to the layer's."""
        zoom = max(self.image.size) / max(self.picture.pixels.shape[:2])
        return np.asarray((points - self.picture.origin) * self.picture.scale * zoom)

    def outline(self, corners: Points, colour: str) -> None:
        # Once round and one side more, so that the first corner gets a joint too.
        path = self.place(corners[[0, 1, 2, 3, 0, 1]]).ravel().tolist()
        for ink, width in ((_SHADOW, 6), (colour, 3)):
            ImageDraw.Draw(self.image, "RGBA").line(path, ink, width * _OVERSAMPLING, "curve")


def draw_matches(
    previews: tuple[Picture, Picture],
    box: Box | None,
    transform: Transform | None,
    pairs: Points,
    title: str,
    caption: str,
) -> Image.Image:
    """There is a `box` only for a match."""
    left, right = map(_Panel.fitted, previews, (_QUERY_SIDE, _PANEL_SIDE))
    accent = _MATCH if box else _NO_MATCH
    outline = corners_of(left.picture.box) / left.picture.scale + left.picture.origin
    left.outline(outline, accent)
    if transform is not None:
        right.outline(transformed(outline, transform), accent)
    elif box is not None:
        right.outline(corners_of(box), accent)

    margin, gap, header, least_width = (n * _OVERSAMPLING for n in (_MARGIN, _GAP, _HEADER, _LEAST_WIDTH))
    width, height = left.image.width + gap + right.image.width, max(left.image.height, right.image.height)
    canvas = Image.new("RGB", (max(width, least_width) + 2 * margin, header + height + margin), _PAGE)
    left_at = margin, header + (height - left.image.height) // 2
    right_at = margin + left.image.width + gap, header + (height - right.image.height) // 2
    canvas.paste(left.image, left_at)
    canvas.paste(right.image, right_at)

    draw = ImageDraw.Draw(canvas, "RGBA")
    _join(draw, left.place(pairs[:, :2]) + left_at, right.place(pairs[:, 2:]) + right_at)
    large, small = (ImageFont.load_default(size * _OVERSAMPLING) for size in (32, 19))
    baseline = header * 0.66
    draw.text((margin, baseline), title, accent, large, "ls")
    draw.text((margin * 1.6 + large.getlength(title), baseline), caption, _SOFT, small, "ls")
    return canvas.reduce(_OVERSAMPLING)


def _join(draw: ImageDraw.ImageDraw, starts: Points, ends: Points) -> None:
    """Every pair gets dots and an even sample gets lines, coloured from top to bottom so that each can be followed."""
    pairs = np.hstack([starts, ends])[starts[:, 1].argsort()].tolist()
    colours = [
        tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 1))
        for hue in np.linspace(0.45, 1.15, len(pairs)) % 1
    ]
    for at in np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_LINES)).round().astype(int):
        draw.line(pairs[at], (*colours[at], 190), round(1.5 * _OVERSAMPLING))
    for pair, colour in zip(pairs, colours, strict=True):
        for point in (pair[:2], pair[2:]):
            draw.circle(point, 3.5 * _OVERSAMPLING, colour, _PAGE, _OVERSAMPLING)
