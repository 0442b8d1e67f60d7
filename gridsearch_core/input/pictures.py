"""A picture, or a box in it, as upright RGB pixels at a working size."""

import math
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress

from PIL import ExifTags, Image

from ..base.errors import QueryError, UnknownFormatError
from ..base.results import Box
from .colours import eight_bit_converter, flatten
from .decoder import PictureSource, open_picture
from .deep_pictures import in_eight_bits
from .exif import taken_at
from .working_pixels import Picture as Picture

Longest = int | tuple[float, float] | Callable[[float, float], float] | None
"""A length, a range, or a function from the width and height of the box to a length."""

# Annotation tools round outwards, or count pixels from one.
BOX_OVERSHOOT = 2
_BAND_PIXELS = 4_000_000
_HEAVY_PIXELS = 25_000_000
_DRAFT_FORMATS = ("JPEG", "MPO")

# By EXIF orientation: the turn that makes the stored picture upright, then what it does to the stored axes.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SWAPS_AXES = (5, 6, 7, 8)
_REVERSES_X = (2, 3, 7, 8)
_REVERSES_Y = (3, 4, 6, 7)


def read_picture(
    source: PictureSource,
    *,
    longest: Longest = None,
    box: Box | None = None,
    margin: float = 0.0,
    name: str | None = None,
) -> Picture:
    """Read a picture, or the `box` in it. Raises PictureError for the picture and QueryError for the box.

    The longest side of the box is resized to `longest`, or clamped into it if that is a range. `margin` adds that
    share of the longest side all round, as far as the picture goes. `name` is what messages call the source.
    """
    with open_picture(source, name) as opened:
        image = in_eight_bits(opened)
        # A TIFF's tags stay with its file. To ask a deep PNG would decode it in 8 bits, and spoil the caller's image.
        orientation, taken = _orientation(image), taken_at(opened if opened.format == "TIFF" else image)
        width, height = image.size[::-1] if orientation in _SWAPS_AXES else image.size
        x0, y0, x1, y1 = (0, 0, width, height) if box is None else checked_box(box, width, height)
        side = max(x1 - x0, y1 - y0)
        scale = scale_for(x1 - x0, y1 - y0, longest)

        border = margin * side
        left, top = max(0, math.floor(x0 - border)), max(0, math.floor(y0 - border))
        right, bottom = min(width, math.ceil(x1 + border)), min(height, math.ceil(y1 + border))
        region = _stored_region((left, top, right, bottom), image.size, orientation)
        # Drafting changes the image object, so a caller's own is decoded in full.
        working = _resized(image, region, scale, may_draft=image is not source)

    pixels, mask = flatten(working.transpose(_TURNS[orientation]) if orientation in _TURNS else working)
    working_box = ((x0 - left) * scale, (y0 - top) * scale, (x1 - left) * scale, (y1 - top) * scale)
    return Picture(pixels, mask, (width, height), scale, (left, top), working_box, taken)


def pixel_count(source: PictureSource) -> int:
    """From its header, without decoding it."""
    with open_picture(source, None) as image:
        return image.width * image.height


def is_heavy(source: PictureSource) -> bool:
    """Whether decoding it takes over 100 MB. Only a JPEG that is not progressive is halved as it is decoded."""
    with suppress(UnknownFormatError), open_picture(source, None) as image:
        shrinks = image.format in _DRAFT_FORMATS and not image.info.get("progressive")
        return image.width * image.height > _HEAVY_PIXELS * (4 if shrinks else 1)
    return False


def scale_for(width: float, height: float, longest: Longest) -> float:
    if longest is None:
        return 1.0
    if callable(longest):
        return longest(width, height) / max(width, height)
    side = max(width, height)
    low, high = longest if isinstance(longest, Sequence) else (longest, longest)
    return min(max(side, low), high) / side


def _orientation(image: Image.Image) -> int:
    if image.format not in _DRAFT_FORMATS:
        # Pillow turns a TIFF itself as it loads, and a PNG may keep its tag behind the pixels.
        image.load()
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        # Damaged metadata is common, and viewers show such a picture as it is stored.
        return 1


def checked_box(box: Box, width: int, height: int) -> Box:
    picture = f"the picture is {width} x {height} pixels"
    try:
        x0, y0, x1, y1 = edges = tuple(box)
        finite = not isinstance(box, bytes) and all(math.isfinite(edge) for edge in edges)
    except (TypeError, ValueError, OverflowError):
        finite = False
    if not finite:
        raise QueryError(f"A box is four finite numbers x0, y0, x1, y1, not {box!r}; {picture}.")
    x0, y0, x1, y1 = map(float, edges)
    subject = f"The box {x0:g},{y0:g},{x1:g},{y1:g}"
    if x1 < x0 or y1 < y0:
        raise QueryError(f"{subject} is reversed: give its corners as left, top, right, bottom; {picture}.")
    if max(-x0, -y0, x1 - width, y1 - height) > BOX_OVERSHOOT or x0 >= width or y0 >= height:
        raise QueryError(f"{subject} reaches outside the picture, which is {width} x {height} pixels.")
    x0, y0, x1, y1 = max(x0, 0.0), max(y0, 0.0), min(x1, width), min(y1, height)
    if min(x1 - x0, y1 - y0) < 1:
        raise QueryError(f"{subject} is empty: it must be at least one pixel wide and high; {picture}.")
    return x0, y0, x1, y1


def _stored_region(upright: Box, stored_size: tuple[int, int], orientation: int) -> Box:
    """Mapping the region back, instead of turning the picture, spares a full-size copy."""
    x0, y0, x1, y1 = upright
    width, height = stored_size
    if orientation in _SWAPS_AXES:
        x0, y0, x1, y1 = y0, x0, y1, x1
    if orientation in _REVERSES_X:
        x0, x1 = width - x1, width - x0
    if orientation in _REVERSES_Y:
        y0, y1 = height - y1, height - y0
    return x0, y0, x1, y1


def _resized(image: Image.Image, region: Box, scale: float, *, may_draft: bool) -> Image.Image:
    x0, y0, x1, y1 = region
    size = max(1, round((x1 - x0) * scale)), max(1, round((y1 - y0) * scale))
    full_width = image.width
    if may_draft and scale <= 0.5 and image.format in _DRAFT_FORMATS:
        drafted = image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        shrink = round(full_width / drafted[1][2]) if drafted else 1
        x0, y0, x1, y1 = (edge / shrink for edge in region)
        scale *= shrink

    # Averaging blocks is fast, and leaving the last halving to the bicubic filter hides its aliasing.
    factor = max(1, int(0.5 / scale))
    left, top = math.floor(x0), math.floor(y0)
    reduced = _reduced(image, (left, top, math.ceil(x1), math.ceil(y1)), factor)
    within = (x0 - left) / factor, (y0 - top) / factor, (x1 - left) / factor, (y1 - top) / factor
    if size == reduced.size and within == (0, 0, *size):  # resizing would only copy it
        return reduced
    return reduced.resize(size, Image.Resampling.BICUBIC, within)


def _reduced(image: Image.Image, region: tuple[int, int, int, int], factor: int) -> Image.Image:
    """Convert and shrink in bands, so that a huge picture is in memory only once. It may return `image` itself."""
    left, top, right, bottom = region
    mode, convert = eight_bit_converter(image)
    if factor == 1 and image.mode == mode != "RGBa" and region == (0, 0, *image.size):
        return image
    reduced = Image.new(mode, (math.ceil((right - left) / factor), math.ceil((bottom - top) / factor)))
    rows = factor * max(1, _BAND_PIXELS // ((right - left) * factor))
    for y in range(top, bottom, rows):
        band = convert(image.crop((left, y, right, min(y + rows, bottom))))
        reduced.paste(band.reduce(factor) if factor > 1 else band, (0, (y - top) // factor))
    return reduced
