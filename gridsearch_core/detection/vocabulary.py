"""A vocabulary that owes nothing to the known objects, so that each is prepared alone and no other changes its hits."""

import string

import cv2
import numpy as np

from ..base.arrays import Array
from ..indexing.vocabulary import feature_counts, learn
from ..indexing.workers import Workers
from ..input.pictures import read_picture
from ..pipeline.features import extracted_record
from ..pipeline.stages import Pipeline
from ..store.entries import Entry
from ..store.records import Record
from ..store.trained import trained_arrays

_PICTURES = 20
_WIDTH, _HEIGHT, _SHAPES = 800, 600, 900
_SMALLEST, _LARGEST = 7, 200


def generic_vocabulary(pipeline: Pipeline, workers: Workers) -> dict[str, Array]:
    """The arrays of a vocabulary's file. They are the same every time."""

    def record(seed: int) -> Record:
        picture = read_picture(dead_leaves(seed), longest=pipeline.resolution.longest)
        return extracted_record(pipeline, Entry(str(seed), picture.size), picture)

    records = list(workers.map(record, range(_PICTURES)))
    counts = feature_counts(pipeline, records)
    return trained_arrays(
        {name: learn(pipeline, name, records, count, None, workers.map) for name, count in counts.items() if count}, {}
    )


def dead_leaves(seed: int) -> Array:
    """Shapes of all sizes that hide one another give edges and corners as photographs do. Some are letters."""
    random, pixels = np.random.default_rng(seed), np.full((_HEIGHT, _WIDTH, 3), 128, np.uint8)
    # With a density of 1 / r³, every octave of sizes covers the same area.
    radii = np.sort(random.uniform(_LARGEST**-2, _SMALLEST**-2, _SHAPES) ** -0.5)[::-1] * (1 + seed % 3)
    for radius in radii.tolist():
        x, y, turn, *colour = random.integers(0, [_WIDTH, _HEIGHT, 180, 256, 256, 256]).tolist()
        outline = (x, y), (2 * radius, 2 * radius * random.uniform(0.1, 1)), turn
        match random.integers(3):
            case 0:
                cv2.ellipse(pixels, outline, colour, cv2.FILLED, cv2.LINE_AA)
            case 1:
                cv2.fillConvexPoly(pixels, cv2.boxPoints(outline).astype(np.int32), colour, cv2.LINE_AA)
            case _:
                word = "".join(random.choice(list(string.ascii_letters), 3))
                cv2.putText(pixels, word, (x, y), cv2.FONT_HERSHEY_SIMPLEX, radius / 16, colour, 2, cv2.LINE_AA)
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), 0.8))
