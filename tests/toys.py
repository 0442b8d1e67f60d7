"""A plugin with one component of each kind, for pictures whose features a test can read off their pixels.

A pixel with any red is a feature. Its red is its word, and its green is its payload.
"""

import sys
from collections import Counter
from dataclasses import replace
from typing import ClassVar

import numpy as np
from PIL import Image

from gridsearch_core import Index
from gridsearch_core.plugin import (
    Candidate,
    Codes,
    Extractor,
    Features,
    Localizer,
    Points,
    Quantizer,
    RegionalFeature,
    Reranker,
    Rows,
    Scorer,
    Scores,
    hookimpl,
)
from gridsearch_core.store.records import has_descriptors
from gridsearch_core.store.snapshot import Snapshot

SIZE = 96
PLUGINS = [sys.modules[__name__]]
PIPELINE = {
    "index": {
        "size": SIZE,
        "features": {"dots": {"extractor": "dots", "quantizer": "red"}},
        "fields": {"words": {"use": "visual_words", "features": "dots", "cell": 8}},
    },
    "search": {"min_size": 1, "scorers": [{"use": "votes", "field": "words"}], "localizer": "whole_picture"},
}


class Dots(Extractor):
    def provides(self):
        return {"euclidean vectors"}

    def extract(self, pixels, mask, is_query):
        y, x = np.nonzero(pixels[..., 0])
        xy = np.column_stack([x, y]).astype(np.float32) + 0.5
        return Features(Points(xy, np.full(len(x), 2, np.float32), np.zeros(len(x), np.float32)), pixels[y, x, :2])


class Red(Quantizer):
    def encode(self, vectors, model, is_query):
        return Codes(vectors[:, 0].astype(np.int64), payload=vectors[:, 1:].copy())


class Blues(RegionalFeature):
    """The number of pixels of each blue, other than none, in each cell."""

    uses_pixels: ClassVar[bool] = True

    def bundle(self, pixels, points, codes, grid):
        y, x = np.nonzero(pixels[..., 2])
        keys, counts = np.unique(grid.cells_of(np.column_stack([x, y])) * 256 + pixels[y, x, 2], return_counts=True)
        return Rows(keys % 256, cell=keys // 256, weight=counts.astype(np.float32))


class Votes(Scorer):
    """Each stored row with one of the query's words gives its weight."""

    def score(self, query, collection, so_far):
        field = collection.fields[self.field]
        terms = [example.rows[self.field].term for example in query.positives if self.field in example.rows]
        found = field.postings(np.unique(np.concatenate([np.zeros(0, np.int64), *terms])))
        rows = found.picture, found.row
        return Scores(field, found.picture, field.cells(*rows), field.weights(*rows))


class WholePicture(Localizer):
    def locate(self, scores, count):
        boxes = [(0, 0, *size) for size in scores.field.sizes.tolist()]
        return [Candidate(n, float(scores.bounds[n]), boxes[n]) for n in scores.candidates[:count].tolist()]


class WorstFirst(Reranker):
    def shortlist(self, collection):
        return len(collection)

    def rerank(self, query, candidates, context):
        return [replace(candidate, score=-candidate.score, match=True) for candidate in reversed(candidates)]


class Spy(Reranker):
    """Hands the test what a component sees."""

    seen: ClassVar[list] = []

    def rerank(self, query, candidates, context):
        self.seen.append(context)
        return list(candidates)


@hookimpl
def gridsearch_extractors():
    return {"dots": Dots}


@hookimpl
def gridsearch_quantizers():
    return {"red": Red}


@hookimpl
def gridsearch_regional_features():
    return {"blues": Blues}


@hookimpl
def gridsearch_scorers():
    return {"votes": Votes}


@hookimpl
def gridsearch_localizers():
    return {"whole_picture": WholePicture}


@hookimpl
def gridsearch_rerankers():
    return {"worst_first": WorstFirst, "spy": Spy}


def plugin_of(kind, /, **offers):
    return type("Extra", (), {f"gridsearch_{kind}s": hookimpl(lambda self: offers)})()


def dotted(seed, count=40, words=30, shape=(64, SIZE)):
    random = np.random.default_rng(seed)
    pixels = np.zeros((*shape, 3), np.uint8)
    places = random.choice(shape[0] * shape[1], count, replace=False)
    pixels.reshape(-1, 3)[places, :2] = random.integers((1, 0), (words + 1, 256), (count, 2))
    return pixels


def with_words(*words):
    pixels = np.zeros((64, SIZE, 3), np.uint8)
    pixels[10, 10 : 10 + len(words), 0] = words
    return pixels


def histogram(pixels, channel=0):
    return Counter(pixels[..., channel][pixels[..., channel] > 0].tolist())


def make_index(path, pictures=(), plugins=(), **changes):
    index = Index.create(path, {"extends": PIPELINE, **changes}, plugins=[*PLUGINS, *plugins], threads=1)
    for name, pixels in dict(pictures).items():
        index.add_image(name, pixels)
    return index


def context_of(index, query, scorers=None, **options):
    """What a reranker is given in this search."""
    search = {"rerankers": ["spy"]} | ({"scorers": scorers} if scorers else {})
    index.search(query, config={"search": search}, **options)
    return Spy.seen.pop()


def keeps_descriptors(index):
    return any(has_descriptors(record.blobs) for record in Snapshot.latest(index.path).records())


def ranking(hits):
    return [(hit.id, hit.score) for hit in hits]


def write_files(folder, pictures):
    """Saves each array as a PNG under its name, and returns their ids."""
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name, "PNG")
    return [str(folder.resolve() / name) for name in pictures]
