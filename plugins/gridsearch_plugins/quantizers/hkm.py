"""Hierarchical k-means (Nistér and Stewénius, 2006), optionally with a signature for each feature."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model, ParallelMap, PostingLists, Quantizer

from ..simd import width_of
from . import signatures
from .kmeans import byte_range, descend, grow_tree, to_bytes

_MAX_WORDS = 1 << 24
_MAX_SAMPLE = 8_000_000  # a gigabyte of SIFT
_SAMPLE_PER_WORD = 40
_WIDEST_BEAM = 32


class HierarchicalKMeans(Quantizer):
    """A tree of k-means whose leaves are the visual words."""

    words: int | None = Field(None, ge=1, le=_MAX_WORDS)
    """About how many. None sizes the vocabulary to the collection."""
    features_per_word: int = Field(128, ge=1)
    max_words: int = Field(1_000_000, ge=1, le=_MAX_WORDS)
    max_branching: int = Field(256, ge=2, le=4096)
    """The tree is as shallow as this allows."""
    iterations: int = Field(6, ge=1, le=1000)
    beam: int = Field(3, ge=1, le=256)
    """Branches followed at each level. 1 is the classic greedy descent."""
    signature_bits: Literal[0, 64, 128, 256] = 0
    query_words: int = Field(1, ge=1, le=256)
    """The nearest words that each query feature is looked up in."""
    query_beam: int = Field(3, ge=1, le=256)

    def needs(self) -> set[str]:
        return {"euclidean vectors"}

    def provides(self) -> set[str]:
        return {"distances", "decoding"} if self.signature_bits else set()

    def _word_count(self, total: int) -> int:
        return min(self.words or self.max_words, max(1, total // (1 if self.words else self.features_per_word)))

    def sample_size(self, total: int) -> int:
        return min(total, max(signatures.FIT_SAMPLE, _SAMPLE_PER_WORD * self._word_count(total)), _MAX_SAMPLE)

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        value_range = byte_range(sample)
        points = to_bytes(sample, value_range)
        words = self._word_count(total)
        depth = max(1, math.ceil(math.log(words, self.max_branching) - 1e-9))
        branching = round(words ** (1 / depth))
        model = {
            "range": value_range,
            "tree": np.array([branching, depth, sample.shape[1]]),
            "centres": grow_tree(points, branching, depth, self.iterations, parallel),
        }
        if self.signature_bits:
            some, leaves = points[: signatures.FIT_SAMPLE], _leaves(model)
            nearest, _ = _nearest_words(some, model, self.beam, 1)
            model |= signatures.fit(some, leaves[nearest[:, 0]], leaves, self.signature_bits)
        return model

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        points = to_bytes(vectors, model["range"])
        if not is_query:
            term = _nearest_words(points, model, self.beam, 1)[0][:, 0]
            payload = signatures.sign(points, _leaves(model)[term], model) if self.signature_bits else None
            return Codes(term, payload=payload)
        words, squared = _nearest_words(points, model, self.query_beam, self.query_words)
        payload = signatures.query_payload(points, words, squared, model) if self.signature_bits else None
        return Codes(words.ravel(), np.repeat(np.arange(len(words)), words.shape[1]), payload)

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        return signatures.distances(payload, lists, model)

    def decode(self, codes: Codes, model: Model) -> Array:
        assert codes.payload is not None
        low, step = model["range"]
        vectors = signatures.read_back(codes.payload, _leaves(model)[codes.term], model)
        return np.asarray(vectors[:, : model["tree"][2]] * step + low)


def _leaves(model: Model) -> Array:
    branching, depth, _ = model["tree"].tolist()
    return model["centres"][-(branching**depth) :]


def _nearest_words(points: Array, model: Model, beam: int, count: int) -> tuple[Array, Array]:
    branching, depth, _ = model["tree"].tolist()
    if count > 1 and depth > 2:
        # A feature's nearest words lie under more branches when these are smaller.
        beam = max(beam, min(beam ** (depth - 1), _WIDEST_BEAM))
    reachable = min(beam, branching ** (depth - 1)) * branching
    return descend(points, model["centres"], branching, depth, beam, min(count, reachable), width_of(points.shape[1]))
