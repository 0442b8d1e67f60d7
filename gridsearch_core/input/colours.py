"""Any depth, colour mode or transparency as 8-bit RGB and a mask."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# White, black, and grey for a logo that is both; in order of preference.
_BACKGROUNDS = (255, 0, 128)
_VISIBLE_CONTRAST = 64
# Fringes and highlights do not rule out a background.
_NEGLIGIBLE_SHARE = 0.03


def value_range(values: NDArray[Any]) -> tuple[float, float]:
    """The values that stand for black and white. Cameras store 10, 12 or 14 bits in 16, and rarely say so."""
    if values.dtype.kind == "f":
        values = values[np.isfinite(values)]
        return float(values.min(initial=0)), float(values.max(initial=1))
    return float(values.min(initial=0)), 2.0 ** int(values.max(initial=255)).bit_length() - 1


def to_bytes(values: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    scaled = (np.nan_to_num(values).astype(np.float32) - black) * (255 / (white - black))
    return np.asarray(scaled.round().clip(0, 255), dtype=np.uint8)


def eight_bit_converter(image: Image.Image) -> tuple[str, Callable[[Image.Image], Image.Image]]:
    """The mode to resize `image` in, and a function that brings any crop of it to that mode.

    Alpha is premultiplied, or the colours hidden under transparent pixels would bleed into the edges.
    """
    image.load()
    if image.mode == "F" or image.mode.startswith("I"):
        return _deep_grey_converter(image)
    if image.mode == "La":
        return "RGBa", lambda crop: crop.convert("LA").convert("RGBA").convert("RGBa")
    if image.has_transparency_data:
        return "RGBa", lambda crop: crop.convert("RGBA").convert("RGBa")
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return mode, lambda crop: crop if crop.mode == mode else crop.convert(mode)


def _deep_grey_converter(image: Image.Image) -> tuple[str, Callable[[Image.Image], Image.Image]]:
    """Pillow's own conversion clips everything above 255 to white."""
    black, white = value_range(np.asarray(image))
    transparent_value = image.info.get("transparency")

    def convert(crop: Image.Image) -> Image.Image:
        values = np.asarray(crop)
        grey = Image.fromarray(to_bytes(values, black, white))
        if transparent_value is None:
            return grey
        grey.putalpha(Image.fromarray(values != transparent_value))
        return grey.convert("RGBA").convert("RGBa")

    return "L" if transparent_value is None else "RGBa", convert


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
