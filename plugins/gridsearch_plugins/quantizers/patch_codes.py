"""Whitened vectors, each stored as a word and as two bits a dimension."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model, ParallelMap, Quantizer

from ..lib.clustering.kmeans import descend, grow_tree
from ..lib.clustering.projections import covariance, product
from ..lib.clustering.whitened_codes import as_bytes, unit, whitened
from ..lib.simd import width_of

_MAX_WORDS = 256 * 256
_SAMPLE_PER_WORD = 30
_WHITENING_SAMPLE = 60_000
# Whitening on a few pictures would erase what they show, so it sets in as the sample grows past this size.
_WHITENING_ONSET = 2000
_CHUNK = 1 << 14


class PatchCodes(Quantizer):
    """Whitens vectors, so that what is rare in the collection counts most, and keeps a word and a code of each."""

    shrinkage: ClassVar[float] = 0.0
    """Axes whose variance is less than this many times the mean are hardly whitened."""
    dimensions: int = Field(256, ge=128, le=1024, multiple_of=128)
    """Kept after whitening. A code has a quarter as many bytes."""
    whitening: float = Field(0.5, ge=0, le=0.5)
    """Each principal axis is divided by this power of its variance."""
    features_per_word: int = Field(256, ge=1)

    def provides(self) -> set[str]:
        return {"patch codes"}

    def sample_size(self, total: int) -> int:
        return min(total, max(_WHITENING_SAMPLE, _SAMPLE_PER_WORD * self._words(total)))

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        sample = sample[sample.any(axis=1)] if sample.any() else sample
        some = unit(sample[:_WHITENING_SAMPLE])
        mean = some.sum(axis=0) / (len(some) + 1)
        variances, axes = np.linalg.eigh(covariance(some - mean, some - mean))
        variances += (variances.mean() + 1e-12) * (self.shrinkage + _WHITENING_ONSET / len(some))
        kept = (axes * variances**-self.whitening)[:, : -self.dimensions - 1 : -1]
        # A rotation spreads each vector over all dimensions, which suits one coarse scale for all.
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((self.dimensions,) * 2))[0]
        model = {"mean": mean, "projection": product(kept, rotation[: kept.shape[1]])}
        chunks = np.split(sample, range(_CHUNK, len(sample), _CHUNK))
        points = np.concatenate(list(parallel(lambda chunk: as_bytes(whitened(chunk, model)), chunks)))
        return model | {"centres": grow_tree(points, math.isqrt(self._words(total)), 2, 6, parallel)}

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        """A query keeps its whitened vectors as they are."""
        white, centres = whitened(vectors, model), model["centres"]
        words, _ = descend(as_bytes(white), centres, math.isqrt(len(centres)), 2, 3, 1, width_of(self.dimensions))
        if is_query:
            return Codes(words[:, 0], payload=white)
        levels = np.floor(white * math.sqrt(self.dimensions) + 2).clip(0, 3).astype(np.uint8).reshape(len(white), 4, -1)
        levels[~vectors.any(axis=1)] = 0  # see `are_nothing`
        return Codes(words[:, 0], payload=levels[:, 0] | levels[:, 1] << 2 | levels[:, 2] << 4 | levels[:, 3] << 6)

    def _words(self, total: int) -> int:
        return min(_MAX_WORDS, max(1, total // self.features_per_word))
