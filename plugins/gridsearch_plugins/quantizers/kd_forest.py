"""Approximate k-means with a randomized k-d forest (Philbin et al., 2007), through OpenCV's FLANN."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array

from .kmeans import FlatKMeans, Search

_KD_TREES = 1  # FLANN's number for the algorithm


class KdForest(FlatKMeans):
    """k-means whose words are found in randomized k-d trees, nearest bin first."""

    trees: int = Field(8, ge=1, le=64)
    """Each splits on dimensions drawn from those of most variance."""
    bins: int = Field(256, ge=1, le=1 << 24)
    """The search stops after this many, in all trees together. A bin holds one word."""
    query_bins: int | None = Field(None, ge=1, le=1 << 24)
    """The same for a query. None means `bins`."""

    def bound(self, is_query: bool) -> int:
        return (self.query_bins or self.bins) if is_query else self.bins

    def searcher(self, centres: Array) -> Search:
        def build() -> cv2.flann.Index:
            cv2.setRNGSeed(1)
            return cv2.flann.Index(centres.astype(np.float32), {"algorithm": _KD_TREES, "trees": self.trees})

        # FLANN draws from its thread's generator. In a thread of its own, seeding that leaves the host's alone.
        with ThreadPoolExecutor(1) as thread:
            forest = thread.submit(build).result()

        def search(points: Array, count: int, bins: int) -> tuple[Array, Array]:
            words, squared = forest.knnSearch(points.astype(np.float32), count, params={"checks": bins})
            return words.astype(np.int64), squared

        return search
