"""k-majority (Grana et al., 2013): k-means for bit vectors, under the Hamming distance."""

from functools import partial

import numpy as np
from pydantic import Field

from gridsearch_core.plugin import Array, Codes, Model, ParallelMap, PostingLists, kernel

from ..lib.clustering.hamming import squared_hamming
from ..lib.clustering.vocabulary import MAX_WORDS, Vocabulary
from ..lib.simd import below, lowest_bit, popcount

_CHUNK = 4096


class KMajority(Vocabulary):
    """Words for packed bits. Each feature is stored whole, so distances and decoding are exact."""

    max_words: int = Field(16_384, ge=1, le=MAX_WORDS)
    """Bounds the vocabulary if `words` is not given. Each feature is compared with every word."""

    def needs(self) -> set[str]:
        return {"binary vectors"}

    def provides(self) -> set[str]:
        return {"distances", "decoding"}

    def train(self, sample: Array, total: int, parallel: ParallelMap) -> Model:
        points = _padded(sample)
        centres = points[np.arange(self._word_count(total)) % len(points)]
        chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
        for _ in range(self.iterations):
            labels = np.concatenate(list(parallel(partial(_nearest, centres=centres, count=1), chunks)))
            _vote(points, labels[:, 0], centres)
        return {"centres": centres, "bytes": np.array([sample.shape[1]])}

    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        points, centres = _padded(vectors), model["centres"]
        if not is_query:
            return Codes(_nearest(points, centres, 1)[:, 0], payload=points)
        words = _nearest(points, centres, min(self.query_words, len(centres)))
        feature = np.repeat(np.arange(len(words)), words.shape[1])
        return Codes(words.ravel(), feature, points[feature])

    def distances(self, payload: Array, lists: PostingLists, model: Model) -> Array:
        assert lists.payload is not None
        return squared_hamming(payload.view(np.uint64), lists.starts, lists.stops, lists.payload.view(np.uint64))

    def decode(self, codes: Codes, model: Model) -> Array:
        assert codes.payload is not None
        return codes.payload[:, : model["bytes"][0]]


def _padded(vectors: Array) -> Array:
    """To whole 64-bit words."""
    if vectors.dtype != np.uint8:
        raise ValueError(f"binary vectors must be bits packed into uint8, not {vectors.dtype}")
    return np.ascontiguousarray(np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % 8))))


def _nearest(points: Array, centres: Array, count: int) -> Array:
    """Each point's `count` nearest centres, nearest first."""
    return _nearest_columns(points.view(np.uint64), centres.view(np.uint64).T.copy(), count) & 0xFFFFFFFF


@kernel
def _nearest_columns(points: Array, columns: Array, count: int) -> Array:
    words = columns.shape[1]
    best = np.full((len(points), count), 1 << 62)  # the distance in the high half, the word in the low half
    distances = np.full(words + 64, np.inf, np.float32)
    for i in range(len(points)):
        own = best[i]
        distances[:words] = 0
        for part in range(len(columns)):
            bits, column = points[i, part], columns[part]
            for word in range(words):
                distances[word] += np.float32(np.int32(popcount(bits ^ column[word])))
        for start in range(0, words, 64):
            near = below(distances, start, np.float32(own[count - 1] >> 32))
            while near:
                word = start + lowest_bit(near)
                near &= near - np.uint64(1)
                key = np.int64(distances[word]) << 32 | word
                for slot in range(count):
                    own[slot], key = min(own[slot], key), max(own[slot], key)
    return best


@kernel
def _vote(points: Array, labels: Array, centres: Array) -> None:
    """Each bit of a centre becomes that of most of its points. A tie leaves it."""
    lead = np.zeros((len(centres), 8, centres.shape[1]), np.int32)
    for i in range(len(points)):
        for bit in range(8):
            for byte in range(points.shape[1]):
                lead[labels[i], bit, byte] += 2 * (points[i, byte] >> bit & 1) - 1
    for word, bit, byte in np.ndindex(lead.shape):
        if lead[word, bit, byte]:
            centres[word, byte] = centres[word, byte] & ~(1 << bit) | (lead[word, bit, byte] > 0) << bit
