"""Whitened vectors, their codes of two bits a dimension, and the similarities between the two."""

import math

import numpy as np

from gridsearch_core.plugin import Array, Model, kernel

from ..simd import centred_dot, width_of
from .projections import product

_BYTE_STEPS = 24  # in one standard deviation
_CODES_IN_CACHE = 64
_LEVELS_LENGTH = 0.94  # the root mean square of the levels -1.5, -0.5, 0.5 and 1.5 that stand for a normal value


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


def are_nothing(codes: Array) -> Array:
    """The code of a vector of zeros is all zeros. No other starts with eight."""
    return np.asarray(codes.view(np.uint64)[:, 0] == 0)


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


def similarities_to(white: Array, codes: Array) -> Array:
    """Of one whitened vector to each code."""
    runs = np.append(np.arange(0, len(codes), _CODES_IN_CACHE), len(codes))
    return code_similarities(white[None], codes, runs, 0)[0]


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


@kernel
def code_sums(codes: Array, rows: Array) -> Array:
    """For each line of `rows`, the sum of those codes, `decoded`. A row of -1 is left out."""
    quarter = codes.shape[1]
    sums, scale = np.zeros((len(rows), 4, quarter), np.float32), np.float32(1 / (_LEVELS_LENGTH * (4 * quarter) ** 0.5))
    for line in range(len(rows)):
        for row in rows[line]:
            for shift in range(4 if row >= 0 else 0):
                code, out = codes[row], sums[line, shift]
                for k in range(quarter):
                    out[k] += (np.float32(code[k] >> 2 * shift & 3) - np.float32(1.5)) * scale
    return sums.reshape(len(rows), 4 * quarter)
