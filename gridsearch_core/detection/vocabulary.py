"""Vocabularies that owe nothing to the known objects, so that each is prepared alone."""

import math
import string
from functools import partial
from typing import NamedTuple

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
from ..store.trained import Models, models_in, trained_arrays
from .cache import Cache
from .examples import pipeline_key

_PICTURES = 20
_WIDTH, _HEIGHT, _SHAPES = 800, 600, 900
_SMALLEST, _LARGEST = 7, 200
# A quantizer sizes its vocabulary for a collection. These are collections so many times as large as the pictures.
_SIZES = {"fine": 16, "coarse": 0.25}


class Vocabularies(NamedTuple):
    fine: Models
    """For looking a picture up among many objects."""
    coarse: Models
    """For looking an object up in one picture, where each word should still hold some features."""


def vocabularies_for(pipeline: Pipeline, cache: Cache, threads: int | None) -> Vocabularies:
    with Workers(threads) as workers:
        arrays, _ = cache.fetch(pipeline_key(pipeline), partial(_learned, pipeline, workers))
    own = ({key.removeprefix(size): arrays[key] for key in arrays if key.startswith(size)} for size in _SIZES)
    return Vocabularies(*map(models_in, own))


def _learned(pipeline: Pipeline, workers: Workers) -> dict[str, Array]:
    def record(seed: int) -> Record:
        picture = read_picture(dead_leaves(seed), longest=pipeline.resolution.longest)
        return extracted_record(pipeline, Entry(str(seed), picture.size), picture)

    records = list(workers.map(record, range(_PICTURES)))
    counts = {name: count for name, count in feature_counts(pipeline, records).items() if count}
    arrays: dict[str, Array] = {}
    for size, factor in _SIZES.items():
        models = {n: learn(pipeline, n, records, math.ceil(factor * counts[n]), None, workers.map) for n in counts}
        arrays |= {size + key: array for key, array in trained_arrays(models, {}).items()}
    return arrays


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
