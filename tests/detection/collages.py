"""Small pictures with logos in known places, and detectors of the toy pipeline."""

from functools import cache

import numpy as np
import toys
from PIL import Image

from gridsearch_core import Detector
from gridsearch_core.demo import draw_logo

# Any picture that shares a word with an example matches it.
TOY = {"extends": toys.PIPELINE, "search": {"rerankers": ["worst_first"]}}


def toy_detector(objects, **options):
    return Detector(objects, TOY, plugins=toys.PLUGINS, **options)


@cache
def logo(name, width=240):
    whole = draw_logo(name)
    return whole.resize((width, round(width * whole.height / whole.width)), Image.Resampling.LANCZOS)


def collage(*placed, size=(480, 360)):
    """Each is a picture and its corner. Returns the collage and their boxes."""
    image = Image.new("RGB", size, (120, 135, 150))
    for picture, x, y in placed:
        image.paste(picture, (x, y))
    return image, [(x, y, x + picture.width, y + picture.height) for picture, x, y in placed]


def overlap(a, b):
    def area(box):
        return np.maximum(np.subtract(box[2:], box[:2]), 0).prod()

    shared = area([*np.maximum(a[:2], b[:2]), *np.minimum(a[2:], b[2:])])
    return shared / (area(a) + area(b) - shared)


def names(found):
    return [one.name for one in found]
