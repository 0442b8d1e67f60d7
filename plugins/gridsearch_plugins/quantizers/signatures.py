"""Binary signatures: where a vector lies within its word.

The residual r, from the word's centre to the vector, is stored as the signs s of random projections, and in the last
byte its length. A matrix W, fitted by least squares, reads it back: r ≈ |r| s W. A query keeps its own residual q
unrounded, so that |q - r|² = |q|² + |r|² - 2 |r| (W q)·s costs one signed sum a posting.
"""

import numpy as np

from gridsearch_core.plugin import Array, Model, PostingLists, kernel

from .simd import prefetch, signed_sum, width_of

_LENGTH_BITS = 8
_FIT_SAMPLE = 30_000
_TABLE_STEPS = 32767


@kernel
def project(vectors: Array, matrix: Array) -> Array:
    """`vectors @ matrix` on the calling thread: BLAS would start threads of its own beside ours."""
    out = np.zeros((len(vectors), matrix.shape[1]), np.float32)
    for i in range(len(vectors)):
        row = out[i]
        for d in range(0, matrix.shape[0], 4):
            a, b, c, e = vectors[i, d], vectors[i, d + 1], vectors[i, d + 2], vectors[i, d + 3]
            for k in range(len(row)):
                row[k] += a * matrix[d, k] + b * matrix[d + 1, k] + c * matrix[d + 2, k] + e * matrix[d + 3, k]
    return out


def _residuals(points: Array, centres: Array) -> tuple[Array, Array]:
    residuals = np.subtract(points, centres, dtype=np.float32)
    return residuals, np.sqrt(np.einsum("nd,nd->n", residuals, residuals))


def fit(points: Array, their_centres: Array, centres: Array, bits: int) -> dict[str, Array]:
    residuals, lengths = _residuals(points[:_FIT_SAMPLE], their_centres[:_FIT_SAMPLE])
    dimensions, signs = points.shape[1], bits - _LENGTH_BITS
    random = np.random.default_rng(0)
    side = max(dimensions, signs)
    directions = np.zeros((dimensions, bits), np.float32)
    directions[:, :signs] = np.linalg.qr(random.standard_normal((side, side)))[0][:dimensions, :signs]
    # Vectors in every direction are mixed in, so that a small or flat sample still gives a sound fit.
    units = np.concatenate([residuals[lengths > 0], random.standard_normal((2 * side, dimensions), np.float32)])
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    codes = np.where(project(units, directions)[:, :signs] > 0, 1.0, -1.0)
    reader = np.zeros((bits, dimensions), np.float32)
    reader[:signs] = np.linalg.solve(codes.T @ codes + np.eye(signs), codes.T @ units)
    explained = float(np.mean(np.sum((codes @ reader[:signs]) * units, axis=1)))
    # Least squares shrinks. Undoing that puts a vector at distance zero from its own signature.
    query_directions = np.ascontiguousarray(reader.T / explained)
    table = project(centres.astype(np.float32), query_directions)
    table_step = float(abs(table).max()) / _TABLE_STEPS or 1.0
    # Pictures added later may lie further from their words than the sample, most of all if it was tiny.
    length_step = max(2 * float(lengths.max()), float(np.linalg.norm(points[:_FIT_SAMPLE].std(axis=0))) * 2, 1) / 255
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
    signs = np.unpackbits(payload, axis=1, bitorder="little").astype(np.float32) * 2 - 1
    return np.asarray(their_centres + project(signs, model["reader"]) * (payload[:, -1:] * model["steps"][1]))


def query_payload(points: Array, words: Array, squared: Array, model: Model) -> Array:
    """For each of a point's words: W q as bytes, then as two floats their step and |q|²."""
    projected = project(points.astype(np.float32), model["query_directions"])
    # |W q| spreads about its root mean square, which is known from |q|. Four of those fill a byte.
    gain = 4 * np.sqrt(np.mean(model["query_directions"] ** 2)) / 127
    steps = np.maximum(np.sqrt(squared) * gain, np.float32(1e-6))
    bits = projected.shape[1]
    payload = np.empty((words.size, bits + 8), np.uint8)
    _round_residuals(projected, words, model["projected_centres"], model["steps"][0], steps, payload)
    payload[:, bits:].view(np.float32)[:] = np.column_stack([steps.ravel(), squared.ravel()])
    return payload


@kernel
def _round_residuals(projected: Array, words: Array, table: Array, table_step: float, steps: Array, out: Array) -> None:
    for i in range(len(words)):
        for probe in range(words.shape[1]):
            point, centre, row = projected[i], table[words[i, probe]], out[i * words.shape[1] + probe]
            gain = np.float32(1) / steps[i, probe]
            for k in range(len(point)):
                value = (point[k] - np.float32(centre[k]) * table_step) * gain + np.float32(128)
                row[k] = np.int32(min(max(value, np.float32(0)), np.float32(255)))


def distances(payload: Array, lists: PostingLists, model: Model) -> Array:
    assert lists.payload is not None
    bits = 8 * lists.payload.shape[1]
    factors = payload[:, bits:].view(np.float32)
    return _scan(payload, factors, lists.starts, lists.stops, lists.payload, model["steps"][1], width_of(bits))


@kernel
def _scan(
    query: Array, factors: Array, starts: Array, stops: Array, stored: Array, length_step: float, width: tuple[int, ...]
) -> Array:
    out = np.empty((stops - starts).sum(), np.float32)
    last = stored.shape[1] - 1
    middle = np.float32(127.5 * 8 * stored.shape[1])
    at = 0
    for i in range(len(starts)):
        if i + 2 < len(starts):
            for posting in range(starts[i + 2], min(stops[i + 2], starts[i + 2] + 32), 4):
                prefetch(stored, posting)
        twice_step, squared = np.float32(2) * factors[i, 0], factors[i, 1]
        run, row = stored[starts[i] : stops[i]], out[at : at + stops[i] - starts[i]]
        for j in range(len(row)):
            length = np.float32(run[j, last]) * length_step
            product = np.float32(signed_sum(query, i, run, j, width)) - middle
            row[j] = max(squared + length * (length - twice_step * product), np.float32(0))
        at += len(row)
    return out
