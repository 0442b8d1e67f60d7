"""Random-projection hashing (Indyk and Motwani, 1998; Charikar, 2002)."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from gridsearch_core.plugin import Array, Codes, Model, ParallelMap, PostingLists, Quantizer, kernel

from ..simd import popcount

_SAMPLE = 100_000


class HashBits(Quantizer):
    """Signs of random projections. A few of them address each hash table, and all of them are compared."""

    bits: int = Field(128, ge=8, le=1024, multiple_of=8)
    tables: int = Field(4, ge=1, le=64)
    table_bits: int = Field(14, ge=1, le=24)
    seed: int = Field(0, ge=0)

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
        # Cutting at the median makes each bit as often 0 as 1.
        return {
            "directions": directions,
            "cuts": np.median(np.einsum("nd,db->nb", sample.astype(np.float32), directions), axis=0),
        }

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        bits = np.einsum("nd,db->nb", vectors.astype(np.float32), model["directions"]) > model["cuts"]
        addresses = bits[:, : self.tables * self.table_bits].reshape(len(bits), self.tables, self.table_bits)
        term = addresses @ (1 << np.arange(self.table_bits)) + (np.arange(self.tables) << self.table_bits)
        feature = np.repeat(np.arange(len(bits)), self.tables)
        return Codes(term.ravel(), feature, np.packbits(bits, axis=1)[feature])

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        assert lists.payload is not None
        word = np.uint8 if self.bits % 64 else np.uint64
        return _squared_hamming(payload.view(word), lists.starts, lists.stops, lists.payload.view(word))


@kernel
def _squared_hamming(query: Array, starts: Array, stops: Array, stored: Array) -> Array:
    # The share of differing bits estimates an angle, so its square goes with the squared distance.
    out = np.empty((stops - starts).sum(), np.float32)
    at = 0
    for i in range(len(starts)):
        for posting in range(starts[i], stops[i]):
            differing = 0
            for k in range(query.shape[1]):
                differing += int(popcount(query[i, k] ^ stored[posting, k]))
            out[at] = differing * differing
            at += 1
    return out
