"""Distances from a query's vectors to stored signatures, in the terms of `signatures.py`.

A query keeps W q, for its own residual q, to three bits a value, so that |q - r|² = |q|² + |r|² - 2 |r| g (W q)·s costs
three bit counts for each 64 signs. A signature is read in such chunks. The last one ends where the signature does, and
so may overlap the one before.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gridsearch_core.plugin import Array, Model, PostingLists, kernel

from ..simd import below, popcount, prefetch
from .products import project_wide
from .signatures import LENGTH_BITS, last_byte

_STEP = 0.73  # of the mean size: the best of eight even steps for a normal distribution
_BLOCK = 16
_READ_AHEAD = 512  # postings of the list after the next


def query_payload(points: Array, words: Array, squared: Array, model: Model, bits: int) -> Array:
    """For each of a point's words: W q in three planes of bits, then three floats."""
    projected = project_wide(points, model["query_directions"])
    payload = np.zeros((words.size, 3 * -(-bits // 64) + 2), np.uint64)
    table, table_step = model["projected_centres"], model["steps"][0]
    _round_residuals(projected, words, squared, table, table_step, bits, payload, payload.view(np.float32))
    return payload


@kernel
def _last_signs(bits: int) -> np.uint64:
    """A mask of the last chunk, without the length and without the overlap."""
    overlap = np.uint64(-bits % 64)
    return np.uint64((1 << 64 - LENGTH_BITS) - 1) >> overlap << overlap


@kernel
def _round_residuals(
    projected: Array,
    words: Array,
    squared: Array,
    table: Array,
    table_step: float,
    bits: int,
    planes: Array,
    floats: Array,
) -> None:
    """Each value of W q becomes a sign, and a size of 1, 3, 5 or 7 half steps."""
    columns, f = projected.shape[1], np.float32
    chunks, used = (bits + 63) // 64, _last_signs(bits)
    negated, sizes = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for i in range(len(words)):
        for probe in range(words.shape[1]):
            coming = table[words[min(i + 1, len(words) - 1), probe]]
            for k in range(0, columns, 32):
                prefetch(coming, k)
            row, point, centre, total = i * words.shape[1] + probe, projected[i], table[words[i, probe]], f(0)
            for k in range(columns):
                negated[k] = f(centre[k]) * table_step - point[k]
                sizes[k] = abs(negated[k])
                total += sizes[k]
            step, half_steps = _STEP * total / (bits - LENGTH_BITS), 0
            for chunk in range(chunks):
                mask, at = used if chunk == chunks - 1 else ~np.uint64(0), min(64 * chunk, bits - 64)
                high = ~below(sizes, at, 2 * step) & mask
                low = (below(sizes, at, step) ^ below(sizes, at, 3 * step)) & mask ^ high
                planes[row, chunk] = below(negated, at, 0)
                planes[row, chunks + chunk], planes[row, 2 * chunks + chunk] = low, high
                half_steps += int(popcount(mask)) + 2 * int(popcount(low)) + 4 * int(popcount(high))
            # Scaled so that a signature with the same signs gives exactly the sum of the sizes.
            floats[row, 6 * chunks], floats[row, 6 * chunks + 1] = squared[i, probe], 2 * total
            floats[row, 6 * chunks + 2] = 4 * total / half_steps


def distances(payload: Array, lists: PostingLists, model: Model) -> Array:
    assert lists.payload is not None
    stored, width = lists.payload.ravel(), (0,) * lists.payload.shape[1]
    return _scan(payload, payload.view(np.float32), lists.starts, lists.stops, stored, *last_byte(model), width)


@intrinsic  # type: ignore[untyped-decorator]
def _chunk_at(_: Any, array: Any, place: Any) -> Any:
    """The eight bytes from any place in an array of bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.gep(data, [context.cast(builder, values[1], place, types.intp)])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, place), generate


@kernel
def _scan(
    planes: Array,
    floats: Array,
    starts: Array,
    stops: Array,
    stored: Array,
    gain_mask: int,
    length_step: np.float32,
    least_gain: np.float32,
    gain_step: np.float32,
    width: tuple[int, ...],
) -> Array:
    """The length of `width` tells the compiler how many bytes a signature has."""
    size, f, u = len(width), np.float32, np.uint64
    chunks, used = (size + 7) // 8, _last_signs(8 * size)
    total = longest = 0
    for i in range(len(starts)):
        total, longest = total + stops[i] - starts[i], max(longest, stops[i] - starts[i])
    out, tallies = np.empty(total + _BLOCK, np.float32), np.empty(longest + _BLOCK, np.int32)
    at = 0
    for i in range(len(starts)):
        if i + 2 < len(starts):
            for byte in range(starts[i + 2] * size, min(stops[i + 2], starts[i + 2] + _READ_AHEAD) * size, 64):
                prefetch(stored, byte)
        squared, agreeing, per_step = floats[i, 6 * chunks], floats[i, 6 * chunks + 1], floats[i, 6 * chunks + 2]
        own, count = planes[i], stops[i] - starts[i]
        # Whole blocks leave no slow remainder. What they write past the list, the next list overwrites.
        blocks = min(-(-count // _BLOCK) * _BLOCK, len(stored) // size - starts[i])
        first = starts[i] * size
        for j in range(blocks):
            wrong = u(0)
            for chunk in range(chunks):
                differing = _chunk_at(stored, first + j * size + min(8 * chunk, size - 8)) ^ own[chunk]
                if chunk == chunks - 1:
                    differing &= used
                wrong += popcount(differing) + (popcount(differing & own[chunks + chunk]) << u(1))
                wrong += popcount(differing & own[2 * chunks + chunk]) << u(2)
            last = _chunk_at(stored, first + j * size + size - 8) >> u(64 - LENGTH_BITS)
            tallies[j] = wrong << u(LENGTH_BITS) | last
        # Apart from the bit counts, which AVX2 lacks, so that this loop at least takes vectors.
        for j in range(blocks):
            tally = tallies[j]
            length, level = f(np.int32(tally & 255 - gain_mask)) * length_step, f(np.int32(tally & gain_mask))
            twice_dot = (least_gain + level * gain_step) * (agreeing - per_step * f(np.int32(tally >> LENGTH_BITS)))
            out[u(at + j)] = max(squared + length * (length - twice_dot), f(0))
        at += count
    return out[:at]
