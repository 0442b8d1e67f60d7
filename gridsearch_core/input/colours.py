"""Any colour mode or transparency as 8-bit RGB and a mask."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# White, black, and grey for a logo that is both; in order of preference.
_BACKGROUNDS = (255, 0, 128)
_VISIBLE_CONTRAST = 64
# Fringes and highlights do not rule out a background.
_NEGLIGIBLE_SHARE = 0.03


def eight_bit_converter(image: Image.Image) -> tuple[str, Callable[[Image.Image], Image.Image]]:
    """The mode to resize `image` in, and a function that brings any crop of it to that mode.

    Alpha is premultiplied, or the colours hidden under transparent pixels would bleed into the edges.
    """
    image.load()
    if image.mode == "La":
        return "RGBa", lambda crop: crop.convert("LA").convert("RGBA").convert("RGBa")
    if image.has_transparency_data:
        return "RGBa", lambda crop: crop.convert("RGBA").convert("RGBa")
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return mode, lambda crop: crop if crop.mode == mode else crop.convert(mode)


def flatten(image: Image.Image) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
    """RGB pixels and the mask of opaque ones, with a contrasting background where the image is transparent."""
    if image.mode != "RGBa":
        return np.array(image if image.mode == "RGB" else image.convert("RGB")), None
    image = image.convert("RGBA")
    alpha = np.asarray(image.getchannel("A"))
    # Relative to the most opaque pixel, so that a faint watermark keeps its shape.
    mask = alpha > alpha.max() // 2
    canvas = Image.new("RGB", image.size, (_background(np.asarray(image.convert("L"))[mask]),) * 3)
    canvas.paste(image, mask=image)
    return np.array(canvas), None if mask.all() else mask


def _background(content: NDArray[np.uint8]) -> int:
    """The grey level that hides the least of the content."""
    counts = np.bincount(content, minlength=256)

    def hidden(level: int) -> float:
        alike = np.abs(np.arange(256) - level) < _VISIBLE_CONTRAST
        return max(float(counts[alike].sum()), _NEGLIGIBLE_SHARE * content.size)

    return min(_BACKGROUNDS, key=hidden)
