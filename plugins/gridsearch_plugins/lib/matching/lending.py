"""Choosing the features that hits lend to a query, and carrying them back into its frame."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Box, Candidate, Codes, Features, Field, Points, Pooled, ranges, starts_of

_LARGEST_FEATURE = 0.15  # of the object's size: larger ones describe mostly its surroundings


def lent(
    field: Field, sources: Sequence[Candidate], outline: Box, margin: float, count: int
) -> tuple[dict[str, Array], Array]:
    """The strongest `count` features of each source in the query's frame, as columns, and how many each has."""
    pictures, size = (
        np.array([source.picture for source in sources], np.int32),
        max(outline[2] - outline[0], outline[3] - outline[1]),
    )
    x0, y0, x1, y1 = np.add(outline, np.array([-1, -1, 1, 1]) * margin * size).tolist()
    rows = field.row_counts[pictures].astype(np.int64)
    starts, picture, row = starts_of(rows).tolist(), pictures.repeat(rows), ranges(0 * rows, rows).astype(np.int32)
    stored = field.points(picture, row)
    # One row for each feature. They come strongest first, as the extractor gave them.
    is_new = (np.diff(field.feature_numbers(picture, row), prepend=np.int32(-1)) != 0) | (row == 0)
    backs = np.linalg.inv(np.array([source.transform for source in sources]).reshape(-1, 3, 3)).astype(np.float32)[
        :, :2
    ]
    zooms, runs = np.sqrt(abs(backs[:, 0, 0] * backs[:, 1, 1] - backs[:, 0, 1] * backs[:, 1, 0])), []
    for back, zoom, start, stop in zip(backs, zooms, starts, starts[1:], strict=False):
        x, y = back[:, :2] @ stored.xy[start:stop].T + back[:, 2:]
        fits = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) & is_new[start:stop]
        if "scale" not in field.lacks:
            fits &= stored.scale[start:stop] * zoom < _LARGEST_FEATURE * size
        runs.append(start + fits.nonzero()[0][:count])
    chosen, lengths = np.concatenate([np.zeros(0, np.int64), *runs]), np.array(list(map(len, runs)), np.int64)
    lender = np.repeat(np.arange(len(runs)), lengths)
    own, back, zoom, codes = stored[chosen], backs[lender], zooms[lender], field.codes(picture[chosen], row[chosen])
    shape = back[..., :2] / zoom[:, None, None]
    columns = {
        "xy": np.vecdot(back[..., :2], own.xy[:, None]) + back[..., 2],
        "scale": own.scale * zoom,
        "angle": own.angle,
        "polarity": own.polarities() ^ np.array([source.swapped for source in sources], bool)[lender],
        "shape": shape if own.shape is None else shape @ own.shape,
        "term": codes.term.astype(np.uint32),
        "trust": np.array([source.confidence for source in sources], float)[lender],
    }
    return columns | ({} if codes.payload is None else {"payload": codes.payload}), lengths


def borrowed(field: Field, pooled: Pooled, count: int) -> tuple[Features, Array]:
    """The first `count` features of each source of any shard, and the confidence of each one's source."""
    assert field.quantizer
    starts = starts_of(pooled.lengths)[:-1]
    rows = ranges(starts, starts + np.minimum(pooled.lengths, count))
    own = {name: column.take(rows, axis=0) for name, column in pooled.columns.items()}
    points = Points(own["xy"], own["scale"], own["angle"], own["polarity"], own["shape"])
    vectors = field.quantizer.decode(Codes(own["term"].astype(np.int64), payload=own.get("payload")), field.model)
    return Features(points, vectors), own["trust"]
