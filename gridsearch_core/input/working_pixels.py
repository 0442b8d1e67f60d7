"""What reading a picture gives, which can itself be given as a picture."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from ..base.display import Drawn
from ..base.results import Box


@dataclass(frozen=True)
class Picture(Drawn):
    """Working pixels, and their place in the upright, full-size picture: full = origin + working / scale."""

    pixels: NDArray[np.uint8]
    """Height x width x 3, RGB."""
    mask: NDArray[np.bool_] | None
    """True where opaque. None if nothing is transparent."""
    size: tuple[int, int]
    """Width and height of the upright, full-size picture."""
    scale: float
    """Working pixels per full-size pixel."""
    origin: tuple[float, float]
    """The corner of `pixels[0, 0]`, in full-size pixels."""
    box: Box
    """The requested box, or the whole picture, in working pixels. Not rounded, as the shape of `pixels` is."""
    taken: datetime | None = None
    """When it was taken, if the file that it was read from says so."""


def object_box(source: object, box: Box | None = None) -> Box | None:
    """The object's place in an example: `box`, or else the one that a `Picture` was read with, if any."""
    if box is not None or not isinstance(source, Picture):
        return box
    (x0, y0, x1, y1), (width, height) = source.box, source.size
    # A stored copy's sides are rounded, so its box can be a pixel or so from the whole.
    slack = 1.5 * max(1, source.scale)
    is_whole = math.dist((x1 - x0, y1 - y0), (width * source.scale, height * source.scale)) <= slack
    return None if is_whole else source.box
