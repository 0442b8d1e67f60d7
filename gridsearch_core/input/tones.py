"""Which values of a picture of more than 8 bits stand for black and for white. Its file rarely says."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# What cameras store in 16 bits.
_DEPTHS = (8, 10, 12, 14, 16)
_MOST_SAMPLES = 500_000
# Content that spans less of its range than this share would be left with under 16 levels.
_FAINT = 1 / 16
# A value is far out if it is this many times the span of the others away from them.
_FAR = 2
# The shares at each end that may be far out. The later ones are for sparse content, such as a little ink on paper.
_TAILS = (0.03, 0.003, 0.0001)
# Floats beyond 1 have no look that a viewer would give them, so a larger highlight can be set aside.
_WIDE_TAIL = 0.15
# The levels that far values keep if they have detail, since they may be a logo.
_TAIL_LEVELS = 32
_LEAST_DETAIL = 16


class Tones(NamedTuple):
    """A curve through points. NaN is black."""

    values: tuple[float, ...]
    levels: tuple[float, ...] = (0, 255)

    def to_bytes(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if values.dtype.name == "uint16":
            return np.asarray(self.to_bytes(np.arange(65536))[values])
        result = np.empty(values.shape, np.uint8)
        rows = max(1, _MOST_SAMPLES * len(values) // values.size)
        for y in range(0, len(values), rows):
            result[y : y + rows] = np.nan_to_num(np.interp(values[y : y + rows], self.values, self.levels)).round()
        return result


_SIXTEEN_BITS = Tones((0, 65535))


@np.errstate(all="ignore")
def tones_of(values: NDArray[Any], opacity: NDArray[Any] | None = None, *, has_profile: bool = False) -> Tones:
    """`values` is height x width x colours. A colour profile marks a picture that was finished for viewing."""
    grid = _sample(values, opacity)
    ordered = np.sort(grid[np.isfinite(grid)])
    is_float = values.dtype.kind == "f"
    if not ordered.size:
        return Tones((0, 1)) if is_float else _SIXTEEN_BITS
    content = _without_markers(_without_markers(ordered, grid), grid)
    low, high = _bulk(content, grid, (_WIDE_TAIL, *_TAILS) if is_float and _is_outshone(content) else _TAILS)
    below, above = content[content < low], content[content > high]
    # Values well below zero are measurements, which have no customary white.
    black, white = min(low, 0), high if -low > _FAINT * high and low < high else _white(high, is_float)
    has_lamps = _has_detail(above) and above[-1] > white
    if has_lamps and high > 0:
        # Their glow lifts `high` a little, which must not cost two bits.
        white = min(white, 1.25 * high)

    if values.dtype.name == "uint16":
        is_colour, is_widened = values.shape[2] > 1, not (ordered % 257).any()
        # A viewer shows 14 bits dim, not black, so less evidence is needed to leave them so.
        is_dim = 2**12 <= high < 2**14 and high - low > _FAINT * white
        is_finished = has_profile or (has_lamps and high >= 2**13) or (is_colour and ordered[-1] > white)
        if is_widened or (is_colour and has_lamps) or (is_dim and is_finished):
            return _SIXTEEN_BITS
    elif is_float and low > -_FAINT and _FAINT < content[int(0.9 * content.size)] <= 1 and _is_scene(grid, 0, 1):
        # What outshines white is a highlight, however much of it there is.
        black, white, above = 0, 1, content[content > 1 + _FAR]
    is_inked = white in (1, 65535) and 0 <= ordered[0] < low - _FAINT * white
    is_paper = is_inked and (low > 0.6 * white or _has_detail(below))
    is_offset = white == high and high / 2 < low < high and white not in (1, *(2**depth - 1 for depth in _DEPTHS))
    if is_offset or (0 < high - low < _FAINT * (white - black) and not is_paper):
        black, white = low, high

    points = [(black, 0), (white, 255)]
    if _has_detail(below := below[below < black]):
        points[:1] = [(below[0], 0), (black, _TAIL_LEVELS)]
    if _has_detail(above := above[above > white]):
        points[-1:] = [(white, 255 - _TAIL_LEVELS), (above[-1], 255)]
    return Tones(*zip(*points, strict=True))


def opacity_tones(opacity: NDArray[Any]) -> Tones:
    """Alpha may use all 16 bits where the colours use 12, or only 12 as they do."""
    most = float(np.nan_to_num(opacity.max(), nan=1, posinf=1))
    if opacity.dtype.kind == "f":
        return Tones((0, max(most, 1)))
    return Tones((0, most if most in [2**depth - 1 for depth in _DEPTHS] else np.iinfo(opacity.dtype).max))


def _sample(values: NDArray[Any], opacity: NDArray[Any] | None) -> NDArray[np.float64]:
    """Evenly spread values, NaN where unseen. Each is the median of three neighbours, which no hot pixel survives."""
    step = math.ceil(math.sqrt(values.size / _MOST_SAMPLES))
    here: tuple[slice, slice]
    if min(values.shape[:2]) < 8:
        here = np.s_[::step, ::step]
        grid = values[here].astype(np.float64)
    else:
        here = np.s_[:-1:step, :-1:step]
        a, b, c = values[here], values[1::step, :-1:step], values[:-1:step, 1::step]
        grid = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)).astype(np.float64)
    if opacity is not None:
        grid[opacity[here] == 0] = np.nan
    return grid


def _without_markers(ordered: NDArray[np.float64], grid: NDArray[np.float64]) -> NDArray[np.float64]:
    """One value far from all others, such as -9999, marks missing data or a saturated sensor. Or it is the ground."""
    start, stop = np.searchsorted(ordered, ordered[0], "right"), np.searchsorted(ordered, ordered[-1])
    if stop - start < _LEAST_DETAIL or not (reach := _FAR * (ordered[stop - 1] - ordered[start])):
        return ordered

    def is_marker(value: float, gap: float, count: int) -> bool:
        is_ground = count > 0.8 * ordered.size and 0 <= value <= 65535
        is_impossible = value < 0 or value > 2**32
        return gap > reach and not is_ground and (is_impossible or _is_scene(grid, ordered[start], ordered[stop - 1]))

    drops_least = is_marker(ordered[0], ordered[start] - ordered[0], int(start))
    drops_most = is_marker(ordered[-1], ordered[-1] - ordered[stop - 1], ordered.size - int(stop))
    return ordered[start if drops_least else 0 : stop if drops_most else None]


def _bulk(ordered: NDArray[np.float64], grid: NDArray[np.float64], tails: tuple[float, ...]) -> tuple[float, float]:
    """The least and the greatest value that is not far out. On a flat ground, what is far out is the picture."""
    for share in tails:
        count = int(share * ordered.size)
        low, high = ordered[count], ordered[-1 - count]
        if _is_scene(grid, low, high):
            reach = _FAR * (high - low)
            near = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
            # A highlight that fades out fills all the room that it is given.
            glows = ordered[-1] > high + _FAR**2 * reach and _has_detail(ordered[ordered > near[-1]])
            return float(near[0]), float(high if glows else near[-1])
    return float(ordered[0]), float(ordered[-1])


def _is_outshone(ordered: NDArray[np.float64]) -> bool:
    """Whether most values, though no flat ground, are faint beside a greatest one that is beyond 1."""
    quarter, half, most = (ordered[int(share * ordered.size)] for share in (0.25, 0.5, 1 - _WIDE_TAIL))
    return bool(ordered[-1] > max(1, most / _FAINT) and quarter < half)


def _is_scene(grid: NDArray[np.float64], low: float, high: float) -> bool:
    """Whether the values in this range show something. In noise, near ones differ as much as distant ones."""
    within = np.where((grid >= low) & (grid <= high), grid, np.nan)

    def difference(rows: int, columns: int) -> float:
        differences = np.abs(within - np.roll(within, (rows, columns), (0, 1)))
        return float(np.nansum(differences) / np.isfinite(differences).sum())

    return difference(0, 2) < 0.85 * difference(grid.shape[0] // 7, grid.shape[1] // 5)


def _has_detail(ordered: NDArray[np.float64]) -> bool:
    return ordered.size >= _LEAST_DETAIL and bool(ordered[ordered.size // 8] < ordered[-1 - ordered.size // 8])


def _white(high: float, is_float: bool) -> float:
    if is_float:
        return 1 if high <= 1 else 255 if 128 < high <= 255 else high
    return next((2.0**depth - 1 for depth in _DEPTHS if high < 2**depth), high)
