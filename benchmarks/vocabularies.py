"""Recall and CPU time of each way to assign words, against the exact search, and the error of each way to learn them.

Assignment: all methods search the same words, the leaves of an `hkm` tree learned from the set's descriptors. Recall is
the share of descriptors, from pictures that were not learned from, that get a word as near as the nearest.
Learning: each method learns its own words from one sample. The error is the mean squared distance from the held-out
descriptors to their nearest word.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import cv2
import numpy as np
from common import FEATURES, Row, parser_for, positive, report
from descriptors import raw_records
from gridsearch_plugins.lib.clustering.kmeans import nearest_exactly
from gridsearch_plugins.quantizers.annoy import AnnoyForest
from gridsearch_plugins.quantizers.hkm import HierarchicalKMeans
from gridsearch_plugins.quantizers.kd_forest import KdForest
from gridsearch_plugins.quantizers.kmeans import FlatKMeans

from gridsearch_core.indexing.vocabulary import _sample
from gridsearch_core.plugin import Array

Result = TypeVar("Result")

_QUERIES = 2000
_FLAT = {"kmeans": FlatKMeans, "kd_forest": KdForest, "annoy": AnnoyForest}
_BOUNDS = {"kmeans": [0], "kd_forest": [32, 256, 2048], "annoy": [1000, 8000]}


def timed(function: Callable[[], Result]) -> tuple[Result, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def assignment(sample: Array, queries: Array, words: int) -> Iterator[Row]:
    tree = HierarchicalKMeans(words=words)
    model, learning = timed(lambda: tree.train(sample[: tree.sample_size(len(sample))], len(sample), map))
    centres = tree.centres(model)
    nearest = nearest_exactly(queries, centres, 1)[1][:, 0]

    def row(method: str, search: Callable[[], tuple[Array, Array]], building: float) -> Row:
        (found, _), seconds = timed(search)
        squared = np.square(queries - centres[found[:, 0]].astype(np.float32)).sum(axis=1)
        figures = {"recall": float(np.mean(squared <= nearest)), "µs": 1e6 * seconds / len(queries)}
        return {"words": len(centres), "method": method, **figures, "build s": building}

    for name, kind in _FLAT.items():
        search, building = timed(partial(kind().searcher, centres))
        for bound in _BOUNDS[name]:
            yield row(f"{name}, bound {bound}" if bound else name, partial(search, queries, 1, bound), building)
        del search
    for beam in (1, 3, 32):
        search = partial(HierarchicalKMeans(beam=beam).nearest, queries, model, False)
        yield row(f"hkm, beam {beam}", search, learning)


def learning(sample: Array, queries: Array, words: int) -> Iterator[Row]:
    for name, kind in (_FLAT | {"hkm": HierarchicalKMeans}).items():
        quantizer = kind(words=words)
        model, seconds = timed(partial(quantizer.train, sample, len(sample), map))
        error = float(nearest_exactly(queries, quantizer.centres(model), 1)[1].mean())
        yield {
            "method": name,
            "words": len(quantizer.centres(model)),
            "sample": len(sample),
            "error": error,
            "s": seconds,
        }


def main() -> None:
    parser = parser_for(__doc__, queries=False)
    parser.add_argument("--words", type=positive, nargs="*", default=[4096, 65_536, 1_000_000])
    parser.add_argument("--learned-words", type=positive, default=2500)
    parser.set_defaults(preset="default")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    records = sorted(raw_records(args, args.set), key=lambda record: record.entry.id)
    queries = _sample(records[::20], FEATURES, _QUERIES)
    del records[::20]
    sample = _sample(records, FEATURES, 3_000_000)
    list(learning(sample[:300], queries, 289))  # loads the kernels
    rows = list(learning(sample[: 16 * args.learned_words], queries, args.learned_words))
    report(args.work, f"vocabulary-learning-{args.set}", rows)
    for words in args.words:
        report(args.work, f"word-assignment-{args.set}-{words}", list(assignment(sample, queries, words)))


if __name__ == "__main__":
    main()
