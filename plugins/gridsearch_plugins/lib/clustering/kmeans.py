"""k-means and trees of it, on vectors of bytes."""

from collections.abc import Callable

import numpy as np

from gridsearch_core.plugin import Array, ParallelMap, kernel, starts_of

from ..floats import WIDTH, load, smaller, splat, store
from ..simd import LANES, below, centred_dot, centred_dots, centred_square, lowest_bit, popcount, width_of

# More points than this for each centre hardly move it.
_POINTS_PER_CENTRE = 128
_CHUNK = 1 << 15
_CACHED_CENTRES = 2048


def byte_range(sample: Array) -> Array:
    """The value that becomes byte 0, and the step to the next."""
    if sample.dtype == np.uint8:
        return np.array([0, 1], np.float32)
    low, high = float(sample.min()), float(sample.max())
    return np.array([low, (high - low) / 255 or 1], np.float32)


def to_bytes(vectors: Array, value_range: Array) -> Array:
    """Padded to whole vector registers."""
    if vectors.dtype != np.uint8:
        vectors = np.rint((vectors - value_range[0]) / value_range[1]).clip(0, 255).astype(np.uint8)
    padding = -vectors.shape[1] % LANES
    return np.pad(vectors, ((0, 0), (0, padding))) if padding else np.ascontiguousarray(vectors)


# With p and c both less 128, |p - c|² = |p|² + |c|² - 2 p·c. `centred_dot` leaves the 128 in c, which adds the same
# to all of one point's distances, and the point's own term takes that out again.


@kernel
def nearest_centres(points: Array, centres: Array, width: tuple[int, ...]) -> Array:
    labels = np.empty(len(points), np.int32)
    terms, products = np.empty(len(centres), np.int32), np.empty(len(centres), np.int32)
    for c in range(len(centres)):
        terms[c] = centred_square(centres, c, width)
    for i in range(len(points)):
        centred_dots(points, i, centres, 0, products, width)
        best = np.int64(1) << 62
        for c in range(len(centres)):
            best = min(best, np.int64(terms[c] - 2 * products[c]) << 32 | c)
        labels[i] = best & 0xFFFFFFFF
    return labels


@kernel
def _move_centres(points: Array, labels: Array, centres: Array) -> None:
    sums, counts = np.zeros(centres.shape, np.uint32), np.zeros(len(centres), np.int64)
    for i in range(len(points)):
        counts[labels[i]] += 1
        total, point = sums[labels[i]], points[i]
        for d in range(len(point)):
            total[d] += point[d]
    for c in range(len(centres)):
        for d in range(centres.shape[1] if counts[c] else 0):
            centres[c, d] = np.float32(sums[c, d]) / np.float32(counts[c]) + np.float32(0.5)


def kmeans(points: Array, count: int, iterations: int, assign: Callable[[Array, Array], Array] | None = None) -> Array:
    """Lloyd's algorithm. `points` are in random order, so the first are fair seeds.

    `assign(points, centres)` gives each point's centre in place of the exact search.
    """
    points, width = points[: count * _POINTS_PER_CENTRE], width_of(points.shape[1])
    centres = points[np.arange(count) % len(points)]
    for _ in range(iterations):
        _move_centres(points, assign(points, centres) if assign else nearest_centres(points, centres, width), centres)
    return np.asarray(centres)


def nearest_exactly(points: Array, centres: Array, count: int) -> tuple[Array, Array]:
    """Each point's `count` nearest centres, nearest first, and the squared distances to them."""
    best = np.zeros((len(points), 0), np.int64)
    for start in range(0, len(centres), _CACHED_CENTRES):
        block = centres[start : start + _CACHED_CENTRES]
        found, squared = descend(points, block, len(block), 1, 1, count, width_of(points.shape[1]))
        best = np.sort(np.hstack([best, squared.astype(np.int64) << 32 | found + start]), axis=1)[:, :count]
    return best & 0xFFFFFFFF, (best >> 32).astype(np.float32)


def grow_tree(points: Array, branching: int, depth: int, iterations: int, parallel: ParallelMap) -> Array:
    """The centres of all levels, one level after another. Node n's children start at row (n + 1) * branching."""
    width = width_of(points.shape[1])
    levels = [kmeans(points, branching, iterations)]
    groups = [np.arange(len(points))]
    for _ in range(depth - 1):
        above = levels[-1].reshape(len(groups), branching, -1)

        def label(job: tuple[Array, Array]) -> Array:
            return nearest_centres(points[job[0]], job[1], width)

        jobs = [(g[at : at + _CHUNK], above[n]) for n, g in enumerate(groups) for at in range(0, len(g), _CHUNK)]
        labels = np.concatenate(list(parallel(label, jobs)))
        nodes = labels + np.repeat(np.arange(len(groups)) * branching, [len(group) for group in groups])
        cuts = starts_of(np.bincount(nodes, minlength=len(levels[-1])))
        order = np.argsort(nodes.astype(np.min_scalar_type(len(levels[-1]))), kind="stable")
        groups = np.split(np.concatenate(groups)[order], cuts[1:-1])

        def split(job: tuple[Array, Array]) -> Array:
            members, parent = job[0][: branching * _POINTS_PER_CENTRE], job[1]
            return kmeans(points[members] if len(members) else parent[None].copy(), branching, iterations)

        levels.append(np.concatenate(list(parallel(split, zip(groups, levels[-1], strict=True)))))
    return np.concatenate(levels)


def descend(
    points: Array, centres: Array, branching: int, depth: int, beam: int, count: int, width: tuple[int, ...]
) -> tuple[Array, Array]:
    """Beam search for each point's `count` nearest leaves, nearest first, and the squared distances to them."""
    nodes = np.full((len(points), 1), -1)
    for level in range(depth):
        wanted = min(count if level == depth - 1 else beam, nodes.shape[1] * branching)
        best = np.full((len(points), wanted), 1 << 62)  # the distance in the high half, the node in the low half
        # Parent by parent, so that its children stay in the cache.
        _nearest_children(points, centres, nodes, np.argsort(nodes.ravel()), branching, best, width)
        nodes = best & 0xFFFFFFFF
    return nodes - (len(centres) - branching**depth), (best >> 32).astype(np.float32)


@kernel
def _nearest_children(
    points: Array, centres: Array, parents: Array, order: Array, branching: int, best: Array, width: tuple[int, ...]
) -> None:
    last, distances = best.shape[1] - 1, np.full(branching + 64, np.inf, np.float32)
    terms, own_terms, first = np.empty(branching, np.int32), np.empty(len(points), np.int32), -1
    products, middle = np.empty(branching, np.int32), np.full((1, points.shape[1]), 128, np.uint8)
    lowest = np.full(64, np.inf, np.float32)
    for i in range(len(points)):
        own_terms[i] = centred_dot(points, i, points, i, width) + centred_dot(points, i, middle, 0, width)
    for pair in order:
        i = pair // parents.shape[1]
        previous, first = first, (parents[i, pair % parents.shape[1]] + 1) * branching
        own = best[i]
        for child in range(branching if first != previous else 0):
            terms[child] = centred_square(centres, np.uint64(first + child), width)
        centred_dots(points, i, centres, first, products, width)
        for child in range(branching):
            distances[child] = np.int32(own_terms[i] + terms[child] - 2 * products[child])
        limit = np.float32(own[last] >> 32)
        if own[last] == 1 << 62 and last < WIDTH:
            # With no best yet, the nearest child of each lane sets a limit that spares inserting most others.
            least = splat(np.inf)
            for start in range(0, branching, WIDTH):
                least = smaller(least, load(distances, start))
            store(lowest, 0, least)
            for k in range(WIDTH):
                limit = min(limit, lowest[k] if popcount(below(lowest, 0, lowest[k])) >= last else limit)
        for start in range(0, branching, 64):
            near = below(distances, start, limit * np.float32(1 + 2**-22) + np.float32(1))
            while near:
                child = start + lowest_bit(near)
                near &= near - np.uint64(1)
                key = np.int64(distances[child]) << 32 | first + child
                for slot in range(last + 1):  # an insertion without a branch
                    own[slot], key = min(own[slot], key), max(own[slot], key)
