"""Whitened vectors, each stored as a word and as two bits a dimension."""

import math

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model, ParallelMap, Quantizer, kernel

from ..simd import centred_dot, width_of
from .kmeans import descend, grow_tree
from .projections import covariance, product

_BYTE_STEPS = 24  # in one standard deviation
_LEVELS_LENGTH = 0.94  # the root mean square of the levels -1.5, -0.5, 0.5 and 1.5 that stand for a normal value
_MAX_WORDS = 256 * 256
_SAMPLE_PER_WORD = 30
_WHITENING_SAMPLE = 60_000
# Whitening on a few pictures would erase what they show, so it sets in as the sample grows past this size.
_WHITENING_ONSET = 2000
_CHUNK = 1 << 14


class PatchCodes(Quantizer):
    """Whitens vectors, so that what is rare in the collection counts most, and keeps a word and a code of each."""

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
        some = unit(sample[:_WHITENING_SAMPLE])
        mean = some.sum(axis=0) / (len(some) + 1)
        variances, axes = np.linalg.eigh(covariance(some - mean, some - mean))
        variances += (variances.mean() + 1e-12) * _WHITENING_ONSET / len(some)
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
        return Codes(words[:, 0], payload=levels[:, 0] | levels[:, 1] << 2 | levels[:, 2] << 4 | levels[:, 3] << 6)

    def _words(self, total: int) -> int:
        return min(_MAX_WORDS, max(1, total // self.features_per_word))


def unit(vectors: Array) -> Array:
    vectors = vectors.astype(np.float32)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-20)))


def whitened(vectors: Array, model: Model) -> Array:
    return unit(product(unit(vectors) - model["mean"], model["projection"]))


def as_bytes(white: Array) -> Array:
    return np.asarray(np.rint(white * (_BYTE_STEPS * math.sqrt(white.shape[1])) + 128).clip(0, 255).astype(np.uint8))


def decoded(codes: Array) -> Array:
    levels = np.concatenate([codes >> shift & 3 for shift in (0, 2, 4, 6)], axis=-1).astype(np.float32) - 1.5
    return np.asarray(levels / (_LEVELS_LENGTH * math.sqrt(levels.shape[-1])))


def word_similarities(white: Array, model: Model) -> Array:
    """Of one whitened vector to each word's centre."""
    centres, query = model["centres"], as_bytes(white[None])
    dots = _word_dots(query, centres[math.isqrt(len(centres)) :], width_of(len(white)))
    return np.asarray((dots - 128 * (query.astype(int) - 128).sum()) / (len(white) * _BYTE_STEPS**2))


def code_similarities(white: Array, codes: Array, starts: Array, least: float) -> tuple[Array, Array]:
    """Of whitened vectors to the codes of pictures that begin at `starts`.

    Returns each code's similarity to the first vector. For the others, it returns the best similarity in each picture,
    among the codes whose similarity to the first is at least `least`.
    """
    query, dimensions = as_bytes(white), white.shape[1]
    offsets = (3 * (query.astype(np.int32) - 128).sum(axis=1) // 2).astype(np.int32)
    scale = np.float32(1 / (dimensions * _BYTE_STEPS * _LEVELS_LENGTH))
    first, best = _code_dots(query, offsets, codes, starts, int(least / scale), width_of(dimensions))
    return first * scale, best[:, 1:] * scale


@kernel
def _word_dots(query: Array, centres: Array, width: tuple[int, ...]) -> Array:
    dots = np.empty(len(centres), np.int32)
    for word in range(len(centres)):
        dots[word] = centred_dot(query, 0, centres, word, width)
    return dots


@kernel
def _code_dots(
    query: Array, offsets: Array, codes: Array, starts: Array, least: int, width: tuple[int, ...]
) -> tuple[Array, Array]:
    first, best = np.empty(len(codes), np.float32), np.zeros((len(starts) - 1, len(query)), np.int32)
    quarter, twos = len(width), np.uint64(0x0303030303030303)  # in words of eight bytes
    packed, unpacked = codes.view(np.uint64), np.empty((np.diff(starts).max(), 4 * quarter), np.uint64)
    levels = unpacked.view(np.uint8)
    for picture in range(len(starts) - 1):
        own, start, count = best[picture], starts[picture], starts[picture + 1] - starts[picture]
        for patch in range(count):
            code, out = packed[start + patch], unpacked[patch]
            for shift in range(4):
                for k in range(quarter):
                    out[shift * quarter + k] = code[k] >> np.uint64(2 * shift) & twos
        for patch in range(count):
            first[start + patch] = centred_dot(query, 0, levels, patch, width) - offsets[0]
        for patch in range(count):
            for part in range(1, len(query) if first[start + patch] >= least else 0):
                own[part] = max(own[part], np.int32(centred_dot(query, part, levels, patch, width) - offsets[part]))
    return first, best.astype(np.float32)
