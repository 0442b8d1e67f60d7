"""Choosing the features that hits lend to a query, and carrying them back into its frame."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Box, Candidate, Features, Field, Points, ranges, starts_of

_LARGEST_FEATURE = 0.15  # of the object's size: larger ones describe mostly its surroundings


def lent(field: Field, sources: Sequence[Candidate], outline: Box, margin: float, count: int) -> tuple[Features, Array]:
    """The strongest `count` features of each source in the query's frame, and the number of each one's source."""
    assert field.quantizer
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
    backs = np.linalg.inv(np.array([source.transform for source in sources])).astype(np.float32)[:, :2]
    zooms, runs = np.sqrt(abs(backs[:, 0, 0] * backs[:, 1, 1] - backs[:, 0, 1] * backs[:, 1, 0])), []
    for back, zoom, start, stop in zip(backs, zooms, starts, starts[1:], strict=False):
        x, y = back[:, :2] @ stored.xy[start:stop].T + back[:, 2:]
        fits = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) & is_new[start:stop]
        if "scale" not in field.lacks:
            fits &= stored.scale[start:stop] * zoom < _LARGEST_FEATURE * size
        runs.append(start + fits.nonzero()[0][:count])
    chosen, lender = np.concatenate(runs), np.repeat(np.arange(len(runs)), list(map(len, runs)))
    own, back, zoom = stored[chosen], backs[lender], zooms[lender]
    xy, shape = np.vecdot(back[..., :2], own.xy[:, None]) + back[..., 2], back[..., :2] / zoom[:, None, None]
    polarity = own.polarities() ^ np.array([source.swapped for source in sources])[lender]
    moved = Points(xy, own.scale * zoom, own.angle, polarity, shape if own.shape is None else shape @ own.shape)
    return Features(moved, field.quantizer.decode(field.codes(picture[chosen], row[chosen]), field.model)), lender
