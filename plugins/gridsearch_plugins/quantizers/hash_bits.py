"""Random-projection hashing (Indyk and Motwani, 1998; Charikar, 2002)."""

import math
from itertools import combinations
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from gridsearch_core.plugin import Array, Box, Codes, Features, Model, ParallelMap, PostingLists, Quantizer

from ..lib.clustering.hamming import squared_hamming
from ..lib.clustering.projections import cut_at_medians, product

_SAMPLE = 100_000
_AIM = 0.2  # the standard deviation of the object's features about the centre, as a share of each side
_EQUALLY_STRONG = 20  # the order among the first few features says little


class HashBits(Quantizer):
    """Signs of random projections. A few of them address each hash table, and all of them are compared."""

    bits: int = Field(128, ge=8, le=1024, multiple_of=8)
    tables: int = Field(4, ge=1, le=64)
    table_bits: int = Field(14, ge=1, le=24)
    seed: int = Field(0, ge=0)
    query_radius: int = Field(0, ge=0, le=2)
    """Also probe the buckets whose address differs in up to this many bits."""

    @model_validator(mode="after")
    def _tables_fit(self) -> Self:
        if self.tables * self.table_bits > self.bits:
            raise ValueError(f"{self.tables} tables of {self.table_bits} bits need more than the {self.bits} bits")
        return self

    def needs(self) -> set[str]:
        return {"euclidean vectors"}

    def provides(self) -> set[str]:
        return {"distances"}

    def sample_size(self, total: int) -> int:
        return min(total, _SAMPLE)

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        directions = np.random.default_rng(self.seed).standard_normal((sample.shape[1], self.bits), np.float32)
        return cut_at_medians(sample, directions)

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        return self._rows(self.compress(vectors, model), self.query_radius if is_query else 0)

    def compact_bytes(self) -> int:
        return self.bits // 8

    def worth_sending(self, features: Features, outline: Box) -> Array:
        """Strong features, near the centre, where people aim, and small, for large ones take in the backdrop."""
        xy, scale = features.points.xy, features.points.scale
        rank = np.unique(xy, axis=0, return_index=True)[1]  # of several directions at one place, only the first
        off_centre = np.square((xy[rank] - outline[:2]) / np.subtract(outline[2:], outline[:2]) - 0.5).sum(axis=1)
        cost = np.log((rank + _EQUALLY_STRONG) * scale[rank] ** 2) + off_centre / (2 * _AIM**2)
        return np.asarray(rank[np.argsort(cost, kind="stable")])

    def compress(self, vectors: Array, model: Model) -> Array:
        return np.packbits(product(vectors, model["directions"]) > model["cuts"], axis=1)

    def expand(self, compact: Array, model: Model) -> Codes:
        return self._rows(compact, self.query_radius)

    def _rows(self, compact: Array, radius: int) -> Codes:
        bits = np.unpackbits(compact, axis=1, count=self.tables * self.table_bits)
        places = [1 << bit for bit in range(self.table_bits)]
        own = bits.reshape(len(bits), self.tables, -1) @ places + (np.arange(self.tables) << self.table_bits)
        flips = [sum(flipped) for count in range(radius + 1) for flipped in combinations(places, count)]
        feature = np.repeat(np.arange(len(bits)), self.tables * len(flips))
        return Codes((own[:, :, None] ^ flips).ravel(), feature, compact.take(feature, axis=0))

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        assert lists.payload is not None
        word = f"u{math.gcd(self.bits // 8, 8)}"
        return squared_hamming(payload.view(word), lists.starts, lists.stops, lists.payload.view(word))
