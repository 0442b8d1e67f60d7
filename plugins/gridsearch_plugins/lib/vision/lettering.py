"""Finding an object's prominent lettering: marks of one height in a row, with calm ground above and below them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gridsearch_core.plugin import Array

HEIGHT, MARGIN, COLUMN = 16, 4, 4
"""In a line's strip: the rows of its letters, those above and below them, and what its width is a multiple of."""
LETTERS = slice(MARGIN, -MARGIN)
GROUND = [1, 2, -3, -2]
"""Rows of a strip. Those next to the letters are left out, for they hold their blur."""
_SIDE = 160  # at which a square object is searched
_LOWEST, _LOWEST_PIXELS = 0.055 * _SIDE, 6  # of a mark, there and in the object's own pixels
_RIM = 4
_NARROWEST = 0.9  # of a line's height, as two digits are when seen from the side
_SPACING, _UNEVEN = 0.15, 1.5  # a gap within a word, against a letter's height and against the row's usual gap
_COARSE = 3.5  # the blur under which edges are counted
_INNER = 0.7  # of the oval that fills the box. What is centred further out may be background.
_MOST_LINES = 3
_CALM = 0.2  # the ground's edges, against those of the letters
_STROKES, _UPRIGHT = 0.2, 0.8  # letters have edges across the line: against their spread, and against those along it


@dataclass(frozen=True)
class Line:
    strip: Array
    """(HEIGHT + 2 * MARGIN, width) float32: its grey pixels, level and at one height."""
    to_pixels: Array
    """(3, 3), from the strip to the object's pixels."""
    share: float
    """How much of the object's coarse edges it holds."""


def lines_of(grey: Array) -> list[Line]:
    """The largest first. The strips of two lines hardly overlap."""
    zoom = _SIDE / math.sqrt(grey.size)
    size = [max(round(zoom * side), 1) for side in grey.shape[::-1]]
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    # Artwork is cut to its ink, so its letters may touch the rim.
    ground = float(np.median(np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])))
    padded = cv2.copyMakeBorder(small, _RIM, _RIM, _RIM, _RIM, cv2.BORDER_CONSTANT, value=(ground,))
    to_pixels = np.diag([*np.divide(grey.shape[::-1], size), 1]) @ [[1, 0, -_RIM], [0, 1, -_RIM], [0, 0, 1]]
    by_ink = [_marks(ink, max(_LOWEST, _LOWEST_PIXELS * zoom)) for ink in _inks(padded)]
    rows, every = [row for marks in by_ink for row in _rows(marks)], np.concatenate(by_ink)
    lines, taken = list[Line](), list[Array]()
    for marks in sorted(rows, key=_prominence, reverse=True):
        box, slope = _extent(marks)
        is_wide = box[2] - box[0] >= _NARROWEST * (box[3] - box[1])
        is_inner = math.hypot(*(box[:2] + box[2:] - padded.shape[::-1]) / size) < _INNER
        if is_wide and is_inner and not any(_overlap(box, other) for other in taken) and not _goes_on(marks, every):
            strip, to_padded = _levelled(padded, box, slope)
            if _is_lettering(strip):
                lines.append(Line(strip, to_pixels @ to_padded, _share_of_edges(small, box - _RIM)))
                taken.append(box)
                if len(lines) == _MOST_LINES:
                    break
    return lines


def _inks(grey: Array) -> Iterator[Array]:
    """Light and dark, at Otsu's threshold for the middle and at one on either side, which part blurred letters."""
    top, left = (side // 5 for side in grey.shape)
    middle = grey[top : len(grey) - top, left : grey.shape[1] - left]
    level = cv2.threshold(middle, 0, 255, cv2.THRESH_OTSU)[0]
    sides = [own.mean() for own in (middle[middle <= level], middle[middle > level]) if own.size]
    for tone in (level, *sides):
        is_light = grey > int((level + tone) / 2)
        yield from (is_light.view(np.uint8), (~is_light).view(np.uint8))


def _marks(ink: Array, lowest: float) -> Array:
    """(marks, 4), from left to right: the boxes of the blots that could be a letter, or a few that run together."""
    blots = cv2.connectedComponentsWithStatsWithAlgorithm(ink, 4, cv2.CV_32S, cv2.CCL_WU)[2]  # the quickest here
    x, y, width, height, area = blots[1:].T
    boxes = np.column_stack([x, y, x + width, y + height])
    is_inside = (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < ink.shape[::-1]).all(axis=1)
    marks = boxes[is_inside & (height >= lowest) & (width <= 3 * height) & (area >= 0.15 * width * height)]
    return np.asarray(marks[np.argsort(marks[:, 0], kind="stable")])


def _rows(marks: Array) -> list[Array]:
    """Each mark is chained to the next that stands beside it and is about as high."""
    if len(marks) < 2:
        return []
    left, top, right, bottom = marks.T
    lower, higher = np.minimum.outer(bottom - top, bottom - top), np.maximum.outer(bottom - top, bottom - top)
    beside, gap = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top), left - right[:, None]
    follows = np.triu((higher < 1.7 * lower) & (beside > 0.65 * lower) & (gap < 0.9 * higher) & (gap > -0.3 * lower), 1)
    last = np.where(follows.any(axis=1), follows.argmax(axis=1), np.arange(len(marks)))
    for _ in range(len(marks).bit_length()):
        last = last[last]
    return [marks[last == end] for end in np.flatnonzero(np.bincount(last) > 1)]


def _goes_on(row: Array, marks: Array) -> bool:
    """Whether the row is only a piece of a word, whose next letter is of another height or tone."""
    ends = row[[0, -1], :, None]
    height, (left, top, right, bottom) = ends[:, 3] - ends[:, 1], marks.T
    gaps = np.array([row[0, 0] - right, left - row[:, 2].max()]) / height
    beside = np.minimum(ends[:, 3], bottom) - np.maximum(ends[:, 1], top)
    is_alike = (beside > 0.5 * height) & (bottom - top < 2 * height) & (right - left > 0.3 * height)
    widest = np.maximum(_SPACING, _UNEVEN * np.median(row[1:, 0] - row[:-1, 2]) / height)
    return bool((is_alike & (gaps > -0.15) & (gaps < widest)).any())


def _prominence(marks: Array) -> float:
    """Length counts for more than height, so that a word comes before two parts of an emblem."""
    widths, heights = (marks[:, 2:] - marks[:, :2]).T
    return float(np.minimum(widths, heights) @ np.sqrt(heights))


def _extent(marks: Array) -> tuple[Array, float]:
    """The row's box, as if it were sheared level about its middle, and its slope."""
    left, top, right, bottom = marks.T
    x = (left + right - left.min() - right.max()) / 2
    spread = x - x.mean()
    # Letters differ less in their feet than in their heads. Two of them are too few to tell a slope.
    slope = float(spread @ (top + 3 * bottom) / 4 / (spread @ spread + 1)) if len(marks) > 2 else 0.0
    return np.array([left.min(), (top - slope * x).min(), right.max(), (bottom - slope * x).max()]), slope


def _overlap(a: Array, b: Array) -> bool:
    across, down = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    return bool(across > 0 and down >= 0.3 * min(a[3] - a[1], b[3] - b[1]))


def _levelled(grey: Array, box: Array, slope: float) -> tuple[Array, Array]:
    """The strip, and the map from it to `grey`."""
    (left, top), (length, height) = box[:2], box[2:] - box[:2]
    down, width = height / HEIGHT, COLUMN * round(length / height * HEIGHT / COLUMN)
    across = length / width
    to_grey = np.array([[across, 0, left], [across * slope, down, top - MARGIN * down - slope * length / 2], [0, 0, 1]])
    smooth = cv2.GaussianBlur(grey, (0, 0), math.sqrt(down**2 - 1) / 2) if down > 1.2 else grey
    centred = to_grey[:2] @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]] - [[0, 0, 0.5], [0, 0, 0.5]]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    strip = cv2.warpAffine(smooth, centred, (width, HEIGHT + 2 * MARGIN), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return strip.astype(np.float32), to_grey


def _share_of_edges(grey: Array, box: Array) -> float:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), _COARSE)
    energy = np.square(cv2.Sobel(smooth, -1, 1, 0)) + np.square(cv2.Sobel(smooth, -1, 0, 1))
    left, top, right, bottom = np.maximum(box + np.array([-1, -1, 1, 1]) * 2 * _COARSE, 0).astype(int)
    return float(energy[top:bottom, left:right].sum() / energy.sum())


def _is_lettering(strip: Array) -> bool:
    """A rule or a frame along the line has no edges across it, so it leaves the ground calm."""
    smooth = cv2.GaussianBlur(strip, (0, 0), 0.7)
    across, along = (abs(cv2.Sobel(smooth, -1, *order, scale=1 / 8)) for order in ((1, 0), (0, 1)))
    edges = across[LETTERS].mean()
    least = max(_STROKES * strip[LETTERS].std(), _UPRIGHT * along[MARGIN + 1 : -MARGIN - 1].mean())
    return bool(edges > least and across[GROUND].mean() < _CALM * edges)
