"""Choosing the features that hits lend to a query, and carrying them back into its frame."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import (
    Array,
    Box,
    Candidate,
    Codes,
    Features,
    Field,
    Points,
    Pooled,
    kernel,
    ranges,
    starts_of,
)

# Two lent features are of one spot if they agree in place, as a share of the object's size, in scale and in direction.
_NEAR, _SCALE_RATIO, _LEAST_COSINE = 0.04, 1.4, 0.9
_LARGEST_FEATURE = 0.15  # of the object's size: larger ones describe mostly its surroundings


def lent(
    field: Field, sources: Sequence[Candidate], outline: Box, margin: float, count: int
) -> tuple[dict[str, Array], Array]:
    """The strongest `count` features of each source in the query's frame, as columns, and how many each has."""
    pictures, size = np.array([source.picture for source in sources], np.int32), _longer_side(outline)
    x0, y0, x1, y1 = np.add(outline, np.array([-1, -1, 1, 1]) * margin * size).tolist()
    rows = field.row_counts[pictures].astype(np.int64)
    starts, picture, row = starts_of(rows).tolist(), pictures.repeat(rows), ranges(0 * rows, rows).astype(np.int32)
    stored = field.points(picture, row)
    # One row for each feature. They come strongest first, as the extractor gave them.
    is_new = (np.diff(field.feature_numbers(picture, row), prepend=np.int32(-1)) != 0) | (row == 0)
    transforms = np.array([source.transform for source in sources]).reshape(-1, 3, 3)
    backs = np.linalg.inv(transforms).astype(np.float32)[:, :2]
    runs = []
    for back, zoom, start, stop in zip(backs, _zooms(backs), starts, starts[1:], strict=False):
        x, y = back[:, :2] @ stored.xy[start:stop].T + back[:, 2:]
        fits = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) & is_new[start:stop]
        if "scale" not in field.lacks:
            fits &= stored.scale[start:stop] * zoom < _LARGEST_FEATURE * size
        runs.append(start + fits.nonzero()[0][:count])
    chosen, lengths = np.concatenate([np.zeros(0, np.int64), *runs]), np.array(list(map(len, runs)), np.int64)
    lender = np.repeat(np.arange(len(runs)), lengths)
    own, back, codes = stored[chosen], backs[lender], field.codes(picture[chosen], row[chosen])
    # They travel between shards, so one matrix stands for scale, angle and shape.
    columns = {
        "xy": np.vecdot(back[..., :2], own.xy[:, None]) + back[..., 2],
        "frame": back[..., :2] @ own.frames(),
        "polarity": own.polarities() ^ np.array([source.swapped for source in sources], bool)[lender],
        "term": codes.term.astype(np.uint32),
        "trust": np.array([source.confidence for source in sources], np.float32)[lender],
    }
    return columns | ({} if codes.payload is None else {"payload": codes.payload}), lengths


def borrowed(field: Field, pooled: Pooled, outline: Box, count: int, most: int) -> tuple[Features, Array]:
    """The `most` useful among the first `count` features of each source of any shard, and their sources' confidences.

    What several sources show at one spot is the object, and the rest is mostly their backgrounds.
    """
    assert field.quantizer
    starts, lengths = starts_of(pooled.lengths)[:-1], np.minimum(pooled.lengths, count)
    rows, rank = ranges(starts, starts + lengths), ranges(0 * lengths, lengths)
    own = {name: column.take(rows, axis=0) for name, column in pooled.columns.items()}
    scale = _zooms(own["frame"])
    points = Points(own["xy"], scale, polarity=own["polarity"], shape=own["frame"] / scale[:, None, None])
    if len(rows) > most:
        # Numbered by merit, so that the choice does not depend on where the sources are stored.
        source = np.unique(-pooled.merit, return_inverse=True)[1].repeat(lengths)
        is_useful = recurring(points, source, own["term"], _NEAR * _longer_side(outline))
        kept = np.sort(np.lexsort((source, rank, ~is_useful))[:most])
        own, points = {name: column.take(kept, axis=0) for name, column in own.items()}, points[kept]
    vectors = field.quantizer.decode(Codes(own["term"].astype(np.int64), payload=own.get("payload")), field.model)
    return Features(points, vectors), own["trust"]


def _zooms(matrices: Array) -> Array:
    return np.asarray(np.sqrt(abs(matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0])))


def _longer_side(outline: Box) -> float:
    return max(outline[2] - outline[0], outline[3] - outline[1])


def recurring(points: Points, source: Array, term: Array, reach: float) -> Array:
    """Whether another source has a feature at each one's spot, and no earlier source has the same term there."""
    order, direction = np.argsort(points.xy[:, 0], kind="stable"), points.axes()[0]
    length = np.hypot(*direction)
    table = np.vstack([points.xy.T, direction / length, length], dtype=np.float32).take(order, axis=1)
    kinds = np.stack([source, term, points.polarities()], dtype=np.int64).take(order, axis=1)
    is_useful = np.empty(len(order), bool)
    is_useful[order] = _recurring(table, kinds, np.float32(reach))
    return is_useful


@kernel
def _recurring(table: Array, kinds: Array, reach: np.float32) -> Array:
    """The features are in the order of their x."""
    x, y, cos, sin, length = table[0], table[1], table[2], table[3], table[4]
    source, term, polarity, f = kinds[0], kinds[1], kinds[2], np.float32
    is_useful, first, stop = np.empty(len(x), np.bool_), 0, 0
    for i in range(len(x)):
        while x[first] < x[i] - reach:
            first += 1
        while stop < len(x) and x[stop] <= x[i] + reach:
            stop += 1
        others = repeats = 0
        for j in range(np.uint64(first), np.uint64(stop)):
            agrees = (abs(y[j] - y[i]) <= reach) & (cos[i] * cos[j] + sin[i] * sin[j] > f(_LEAST_COSINE))
            agrees &= (length[i] < f(_SCALE_RATIO) * length[j]) & (length[j] < f(_SCALE_RATIO) * length[i])
            agrees &= (polarity[i] == polarity[j]) & (source[i] != source[j])
            others += agrees
            repeats += agrees & (source[j] < source[i]) & (term[j] == term[i])
        is_useful[i] = others > 0 and repeats == 0
    return is_useful
