"""What vocabularies of visual words share, however they learn and search their centres."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model, ParallelMap, PostingLists, Quantizer

from . import signature_distances, signatures
from .kmeans import byte_range, to_bytes

MAX_WORDS = 1 << 24
_MAX_SAMPLE = 8_000_000  # a gigabyte of SIFT
_SAMPLE_PER_WORD = 40


class Vocabulary(Quantizer):
    """Has as many words as the collection calls for."""

    words: int | None = Field(None, ge=1, le=MAX_WORDS)
    """About how many. None sizes the vocabulary to the collection."""
    features_per_word: int = Field(128, ge=1)
    """Sizes the vocabulary if `words` is not given."""
    max_words: int = Field(1_000_000, ge=1, le=MAX_WORDS)
    """Bounds the vocabulary if `words` is not given."""
    iterations: int = Field(6, ge=1, le=1000)
    """Rounds of assigning the sample and moving the centres."""
    query_words: int = Field(1, ge=1, le=256)
    """The nearest words that each query feature is looked up in."""

    def unused_options(self) -> dict[str, str]:
        return {"features_per_word": "words", "max_words": "words"} if self.words else {}

    def _word_count(self, total: int) -> int:
        return min(self.words or self.max_words, max(1, total // (1 if self.words else self.features_per_word)))

    def sample_size(self, total: int) -> int:
        return min(total, max(signatures.FIT_SAMPLE, _SAMPLE_PER_WORD * self._word_count(total)), _MAX_SAMPLE)


class EuclideanVocabulary(Vocabulary):
    """Works on vectors scaled to bytes, and can sign each one's offset from its word."""

    signature_bits: Literal[0, 64, 72, 80, 88, 96, 128, 256] = 0
    """Stored with each feature, to measure distances within a word."""

    @abstractmethod
    def learn(self, points: Array, words: int, dimensions: int, parallel: ParallelMap) -> dict[str, Array]:
        """`dimensions` is the length of a vector before it was padded."""

    @abstractmethod
    def nearest(self, points: Array, model: Model, is_query: bool) -> tuple[Array, Array]:
        """Each point's word, or for a query up to `query_words`, nearest first, and the squared distances to them."""

    @abstractmethod
    def centres(self, model: Model) -> Array:
        """One row a word."""

    @abstractmethod
    def dimensions(self, model: Model) -> int:
        """As given to `learn`."""

    def needs(self) -> set[str]:
        return {"euclidean vectors"}

    def provides(self) -> set[str]:
        return {"distances", "decoding"} if self.signature_bits else set()

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        value_range = byte_range(sample)
        points = to_bytes(sample, value_range)
        model = {"range": value_range} | self.learn(points, self._word_count(total), sample.shape[1], parallel)
        if self.signature_bits:
            some, centres = points[: signatures.FIT_SAMPLE], self.centres(model)
            nearest, _ = self.nearest(some, model, False)
            model |= signatures.fit(some, centres[nearest[:, 0]], centres, self.signature_bits)
        return model

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        points = to_bytes(vectors, model["range"])
        words, squared = self.nearest(points, model, is_query)
        bits = self.signature_bits
        if not is_query:
            term = words[:, 0]
            payload = signatures.sign(points, self.centres(model)[term], model, bits) if bits else None
            return Codes(term, payload=payload)
        payload = signature_distances.query_payload(points, words, squared, model, bits) if bits else None
        return Codes(words.ravel(), np.repeat(np.arange(len(words)), words.shape[1]), payload)

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        return signature_distances.distances(payload, lists, model)

    def decode(self, codes: Codes, model: Model) -> Array:
        assert codes.payload is not None
        low, step = model["range"]
        vectors = signatures.read_back(codes.payload, self.centres(model)[codes.term], model)
        return np.asarray(vectors[:, : self.dimensions(model)] * step + low)
