"""Binary signatures: where a vector lies within its word.

The residual r, from the word's centre to the vector, is stored as signs s. A matrix W reads it back: r ≈ |r| g s W. The
signs are chosen to make that close, and W is fitted to the signs so chosen, in turns. On SIFT, 80 such signs tell as
much about r as 120 signs of random projections. The last byte holds |r| in its upper six bits, and in the lower two the
gain g, which evens out the length of s W.

A model that the first release learned has no `overlaps`. Its signs are those of random projections, and its whole last
byte is |r|.
"""

import numpy as np

from gridsearch_core.plugin import Array, Model, kernel

from ..floats import WIDTH, load, splat, store
from .products import project_wide, read_only

LENGTH_BITS = 8
FIT_SAMPLE = 30_000
_TABLE_STEPS = 32767
_GAIN_MASK = 3
_ROUNDS = 3  # more gain nothing
_SWEEPS = 4
_DAMPING = 0.5  # of the first guess at the signs, as a share of the mean square of W's rows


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


def _plain_signs(vectors: Array, directions: Array, count: int) -> Array:
    """Columns after the first `count` only fill the row up, and are zero."""
    signs = project_wide(vectors, directions)
    np.copysign(np.float32(1), signs, out=signs)
    signs[:, count:] = 0
    return signs


def _closest_signs(units: Array, model: Model, count: int) -> tuple[Array, Array]:
    """And their gains."""
    signs, targets = _plain_signs(units, model["directions"], count), project_wide(units, model["query_directions"])
    pulls = project_wide(signs, model["overlaps"])
    _flip_while_closer(signs, np.subtract(targets, pulls, out=pulls), read_only(model["overlaps"]), count)
    targets -= pulls
    return signs, np.einsum("nk,nk->n", signs, targets).clip(min=0.25) ** -0.5


@kernel
def _flip_while_closer(signs: Array, pulls: Array, overlaps: Array, count: int) -> None:
    """`pulls` is (u - s W) Wᵀ and `overlaps` W Wᵀ, up to one factor.

    To flip sign k adds 4 (s[k] pulls[k] + overlaps[k, k]) to |u - s W|².
    """
    columns = len(overlaps)
    for i in range(len(signs)):
        for _ in range(_SWEEPS):
            has_flipped = False
            for k in range(count):
                if signs[i, k] * pulls[i, k] + overlaps[k, k] < 0:
                    change = splat(2 * signs[i, k])
                    signs[i, k], has_flipped = -signs[i, k], True
                    for other in range(0, columns, WIDTH):
                        at = i * columns + other
                        store(pulls, at, load(pulls, at) + change * load(overlaps, k * columns + other))
            if not has_flipped:
                break


def _fitted(units: Array, signs: Array, count: int) -> dict[str, Array]:
    """W by least squares, and what follows from it."""
    across, identity = np.ascontiguousarray(signs.T), np.eye(signs.shape[1])
    moments = project_wide(across, units)
    reader = _solve(project_wide(across, signs) + identity, moments).astype(np.float32)
    explained = np.float32(np.sum(reader * moments) / len(units))
    overlaps = project_wide(reader, reader.T)
    damped = overlaps + _DAMPING * np.trace(overlaps) / count * identity
    return {
        "directions": _solve(damped, reader).T.astype(np.float32, "C"),
        "overlaps": overlaps / explained,
        "reader": reader / np.sqrt(explained),
        # Least squares shrinks. Undoing that puts a vector at distance zero from its own signature.
        "query_directions": np.ascontiguousarray(reader.T / explained),
    }


def fit(points: Array, their_centres: Array, centres: Array, bits: int) -> dict[str, Array]:
    residuals, lengths = _residuals(points, their_centres)
    dimensions, count = points.shape[1], bits - LENGTH_BITS
    random = np.random.default_rng(0)
    # Vectors in every direction are mixed in, so that a small or flat sample still gives a sound fit.
    others = random.standard_normal((8 * max(dimensions, count), dimensions), np.float32)
    units = np.concatenate([residuals[lengths > 0], others])
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    # Random directions that lean towards those in which the residuals vary most.
    columns = -(-bits // WIDTH) * WIDTH
    start = project_wide(project_wide(units.T, units), random.standard_normal((dimensions, columns)))
    model = _fitted(units, _plain_signs(units, start, count), count)
    for _ in range(_ROUNDS):
        signs, gains = _closest_signs(units, model, count)
        model = _fitted(units, signs, count)
    table = project_wide(centres, model["query_directions"])
    table_step = float(abs(table).max()) / _TABLE_STEPS or 1.0
    # Pictures added later may lie further from their words than the sample, most of all if it was tiny.
    length_step = max(2 * float(lengths.max()), float(np.linalg.norm(points.std(axis=0))) * 2, 1) / 255
    spread = gains[: max(len(units) - len(others), count)].std()  # among the sample's own, if it has some
    return model | {
        "projected_centres": np.rint(table / table_step).astype(np.int16),
        "steps": np.array([table_step, length_step], np.float32),
        # One standard deviation is the best of four even steps for a normal distribution.
        "gain_step": np.array([np.clip(spread, 0.001, 0.25)], np.float32),
    }


def last_byte(model: Model) -> tuple[int, np.float32, np.float32, np.float32]:
    """A mask, a step, a least gain and its step: |r| = (byte & ~mask) step, and g = least + (byte & mask) its step."""
    mask, gain_step = (_GAIN_MASK, model["gain_step"][0]) if "overlaps" in model else (0, np.float32(0))
    return mask, model["steps"][1], np.float32(1 - gain_step * mask / 2), gain_step


def sign(points: Array, their_centres: Array, model: Model, bits: int) -> Array:
    residuals, lengths = _residuals(points, their_centres)
    mask, length_step, least_gain, gain_step = last_byte(model)
    last = np.rint(lengths / length_step / (mask + 1)).clip(0, 255 // (mask + 1)) * (mask + 1)
    if "overlaps" in model:
        residuals /= lengths.clip(min=1)[:, None]
        signs, gains = _closest_signs(residuals, model, bits - LENGTH_BITS)
        last += np.rint((gains - least_gain) / gain_step).clip(0, mask)
    else:
        signs = project_wide(residuals, model["directions"])
    payload = np.packbits(signs[:, :bits] > 0, axis=1, bitorder="little")
    payload[:, -1] = last
    return payload


def read_back(payload: Array, their_centres: Array, model: Model) -> Array:
    signs = np.unpackbits(payload[:, :-1], axis=1, bitorder="little").view(np.int8) * 2 - 1
    vectors = project_wide(signs, model["reader"][: signs.shape[1]])
    (mask, length_step, least_gain, gain_step), last = last_byte(model), payload[:, -1:]
    vectors *= (last & 255 - mask) * length_step * (least_gain + (last & mask) * gain_step)
    vectors += their_centres
    return vectors
