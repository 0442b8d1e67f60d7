"""Binary signatures: where a vector lies within its word.

The residual r, from the word's centre to the vector, is stored as the signs s of random projections, and in the last
byte its length. A matrix W, fitted by least squares, reads it back: r ≈ |r| s W. A query keeps its own residual q
to three bits a value, so that |q - r|² = |q|² + |r|² - 2 |r| (W q)·s costs three bit counts for each 64 signs.
"""

import numpy as np

from gridsearch_core.plugin import Array, Model, PostingLists, kernel

from ..floats import WIDTH, load, splat, store
from ..simd import below, popcount, prefetch

_LENGTH_BITS = 8
FIT_SAMPLE = 30_000
_TABLE_STEPS = 32767
_STEP = 0.73  # of the mean size: the best of eight even steps for a normal distribution
_BLOCK = 16
_READ_AHEAD = 512  # postings of the list after the next


@kernel
def project(vectors: Array, matrix: Array) -> Array:
    """`vectors @ matrix` for a multiple of four rows, on the calling thread.

    This module avoids BLAS: its threads would compete with ours, and a fork while they work hangs the process.
    """
    out = np.zeros((len(vectors), matrix.shape[1]), np.float32)
    # A few rows of the matrix serve a block of vectors before the next are read, so that both stay in the cache.
    for block in range(0, len(vectors), 32):
        for d in range(0, matrix.shape[0], 4):
            first, second, third, fourth = matrix[d], matrix[d + 1], matrix[d + 2], matrix[d + 3]
            for i in range(block, min(block + 32, len(vectors))):
                a, b, c, e, row = vectors[i, d], vectors[i, d + 1], vectors[i, d + 2], vectors[i, d + 3], out[i]
                for k in range(len(row)):
                    row[k] += a * first[k] + b * second[k] + c * third[k] + e * fourth[k]
    return out


@kernel
def _project_wide(vectors: Array, matrix: Array) -> Array:
    """The same for a multiple of 32 columns, with the sums in registers."""
    count, columns = len(vectors), matrix.shape[1]
    out = np.empty((count + 3, columns), np.float32)
    for i in range(0, count, 4):
        second, third, fourth = min(i + 1, count - 1), min(i + 2, count - 1), min(i + 3, count - 1)
        for k in range(0, columns, 2 * WIDTH):
            a0 = a1 = b0 = b1 = c0 = c1 = e0 = e1 = splat(0)
            for d in range(len(matrix)):
                left, right = load(matrix, d * columns + k), load(matrix, d * columns + k + WIDTH)
                a, b = splat(vectors[i, d]), splat(vectors[np.uint64(second), d])
                c, e = splat(vectors[np.uint64(third), d]), splat(vectors[np.uint64(fourth), d])
                a0, a1, b0, b1 = a0 + a * left, a1 + a * right, b0 + b * left, b1 + b * right
                c0, c1, e0, e1 = c0 + c * left, c1 + c * right, e0 + e * left, e1 + e * right
            for row, (left, right) in enumerate(((a0, a1), (b0, b1), (c0, c1), (e0, e1))):
                store(out, (i + row) * columns + k, left)
                store(out, (i + row) * columns + k + WIDTH, right)
    return out[:count]


def _orthonormal(rows: Array) -> Array:
    """Gram-Schmidt."""
    for i, row in enumerate(rows):
        row /= np.sqrt(np.sum(row * row))
        rows[i + 1 :] -= np.sum(rows[i + 1 :] * row, axis=1, keepdims=True) * row
    return rows


def _solve(matrix: Array, wanted: Array) -> Array:
    """Gauss-Jordan. A positive definite matrix needs no pivoting."""
    table = np.hstack([matrix, wanted])
    for i in range(len(table)):
        pivot = table[i] / table[i, i]
        table -= table[:, i, None] * pivot
        table[i] = pivot
    return table[:, len(table) :]


def _residuals(points: Array, centres: Array) -> tuple[Array, Array]:
    residuals = np.subtract(points, centres, dtype=np.float32)
    return residuals, np.sqrt(np.einsum("nd,nd->n", residuals, residuals))


def fit(points: Array, their_centres: Array, centres: Array, bits: int) -> dict[str, Array]:
    residuals, lengths = _residuals(points, their_centres)
    dimensions, signs = points.shape[1], bits - _LENGTH_BITS
    random = np.random.default_rng(0)
    side = max(dimensions, signs)
    directions = np.zeros((dimensions, bits), np.float32)
    directions[:, :signs] = _orthonormal(random.standard_normal((signs, side))).T[:dimensions]
    # Vectors in every direction are mixed in, so that a small or flat sample still gives a sound fit.
    units = np.concatenate([residuals[lengths > 0], random.standard_normal((2 * side, dimensions), np.float32)])
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    units = units[len(units) % 4 :]
    codes = np.where(project(units, directions)[:, :signs] > 0, np.float32(1), np.float32(-1))
    across, reader = np.ascontiguousarray(codes.T), np.zeros((bits, dimensions), np.float32)
    moments = project(across, units)
    reader[:signs] = _solve(project(across, codes) + np.eye(signs), moments)
    explained = float(np.sum(reader[:signs] * moments) / len(units))
    # Least squares shrinks. Undoing that puts a vector at distance zero from its own signature.
    query_directions = np.ascontiguousarray(reader.T / explained)
    table = project(centres.astype(np.float32), query_directions)
    table_step = float(abs(table).max()) / _TABLE_STEPS or 1.0
    # Pictures added later may lie further from their words than the sample, most of all if it was tiny.
    length_step = max(2 * float(lengths.max()), float(np.linalg.norm(points.std(axis=0))) * 2, 1) / 255
    return {
        "directions": directions,
        "reader": reader / np.float32(np.sqrt(explained)),
        "query_directions": query_directions,
        "projected_centres": np.rint(table / table_step).astype(np.int16),
        "steps": np.array([table_step, length_step], np.float32),
    }


def sign(points: Array, their_centres: Array, model: Model) -> Array:
    residuals, lengths = _residuals(points, their_centres)
    payload = np.packbits(project(residuals, model["directions"]) > 0, axis=1, bitorder="little")
    payload[:, -1] = np.rint(lengths / model["steps"][1]).clip(0, 255)
    return payload


def read_back(payload: Array, their_centres: Array, model: Model) -> Array:
    signs = (np.unpackbits(payload, axis=1, bitorder="little").view(np.int8) * 2 - 1).astype(np.float32)
    vectors = _project_wide(signs, model["reader"])
    vectors *= payload[:, -1:] * model["steps"][1]
    vectors += their_centres
    return vectors


def query_payload(points: Array, words: Array, squared: Array, model: Model) -> Array:
    """For each of a point's words: W q in three planes of bits, then three floats."""
    projected = _project_wide(points.astype(np.float32), model["query_directions"])
    payload = np.zeros((words.size, 3 * projected.shape[1] // 64 + 2), np.uint64)
    table, table_step = model["projected_centres"], model["steps"][0]
    _round_residuals(projected, words, squared, table, table_step, payload, payload.view(np.float32))
    return payload


@kernel
def _round_residuals(
    projected: Array, words: Array, squared: Array, table: Array, table_step: float, planes: Array, floats: Array
) -> None:
    """Each value of W q becomes a sign, and a size of 1, 3, 5 or 7 half steps."""
    bits, f = projected.shape[1], np.float32
    chunks, used = bits // 64, np.uint64((1 << 64 - _LENGTH_BITS) - 1)
    negated, sizes = np.empty(bits, np.float32), np.empty(bits, np.float32)
    for i in range(len(words)):
        for probe in range(words.shape[1]):
            coming = table[words[min(i + 1, len(words) - 1), probe]]
            for k in range(0, bits, 32):
                prefetch(coming, k)
            row, point, centre, total = i * words.shape[1] + probe, projected[i], table[words[i, probe]], f(0)
            for k in range(bits):
                negated[k] = f(centre[k]) * table_step - point[k]
                sizes[k] = abs(negated[k])
                total += sizes[k]
            step, half_steps = _STEP * total / (bits - _LENGTH_BITS), 0
            for chunk in range(chunks):
                mask, at = used if chunk == chunks - 1 else ~np.uint64(0), 64 * chunk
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
    stored, chunks = lists.payload.view(np.uint64), (0,) * (lists.payload.shape[1] // 8)
    return _scan(
        payload, payload.view(np.float32), lists.starts, lists.stops, stored.ravel(), model["steps"][1], chunks
    )


@kernel
def _scan(
    planes: Array, floats: Array, starts: Array, stops: Array, stored: Array, length_step: float, width: tuple[int, ...]
) -> Array:
    chunks, f, u = len(width), np.float32, np.uint64
    out = np.empty((stops - starts).sum() + _BLOCK, np.float32)
    at = 0
    for i in range(len(starts)):
        if i + 2 < len(starts):
            for word in range(starts[i + 2] * chunks, min(stops[i + 2], starts[i + 2] + _READ_AHEAD) * chunks, 8):
                prefetch(stored, word)
        squared, agreeing, per_step = floats[i, 6 * chunks], floats[i, 6 * chunks + 1], floats[i, 6 * chunks + 2]
        own, count = planes[i], stops[i] - starts[i]
        # Whole blocks leave no slow remainder. What they write past the list, the next list overwrites.
        blocks = min(-(-count // _BLOCK) * _BLOCK, len(stored) // chunks - starts[i])
        run, row = stored[starts[i] * chunks :], out[at:]
        for j in range(blocks):
            wrong = u(0)
            for chunk in range(chunks):
                differing = run[j * chunks + chunk] ^ own[chunk]
                if chunk == chunks - 1:
                    differing &= u((1 << 64 - _LENGTH_BITS) - 1)
                wrong += popcount(differing) + (popcount(differing & own[chunks + chunk]) << u(1))
                wrong += popcount(differing & own[2 * chunks + chunk]) << u(2)
            length = f(np.int32(run[j * chunks + chunks - 1] >> u(64 - _LENGTH_BITS))) * length_step
            row[j] = max(squared + length * (length - agreeing + per_step * f(np.int32(wrong))), f(0))
        at += count
    return out[:at]
