"""What the agreed words of `provides` promise about a picture's data. A later stage would take the blame otherwise."""

import numpy as np

from ..plugin import Array, Codes, Extractor, Features, RegionalFeature, Rows
from .contracts import Contract
from .stages import Stage


def promised_features(stage: Stage[Extractor], features: Features, is_query: bool) -> Features:
    contract, provided = Contract(stage), stage.words("provides")
    vectors = contract.features(features).vectors
    if "binary vectors" in provided and len(vectors):
        wanted = "bits packed into uint8, as np.packbits gives, since it provides binary vectors"
        contract.expect(vectors.dtype == np.uint8, wanted, str(vectors.dtype))
    if "outlines" in provided:
        contract.expect(len(vectors) <= 1, "at most one vector, since it provides outlines", str(len(vectors)))
    if "patch grid" in provided and not is_query:
        wanted = "a whole regular grid, row by row, since it provides patch grid"
        contract.expect(_is_grid(features.points.xy), wanted, "other points")
    return features


def _is_grid(xy: Array) -> bool:
    xs, ys = np.unique(xy[:, 0]), np.unique(xy[:, 1])
    if len(xs) * len(ys) != len(xy) or not np.array_equal(xy, np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)):
        return False
    # Positions may have been rounded to whole pixels.
    return all(len(steps) == 0 or np.ptp(steps) <= 1 for steps in (np.diff(xs), np.diff(ys)))


def promised_rows(stage: Stage[RegionalFeature], rows: Rows, codes: Codes | None) -> Rows:
    """For rows that `Contract.rows` has passed."""
    contract, provided = Contract(stage), stage.words("provides")
    if not len(rows.term):
        return rows
    if "points" in provided:
        contract.expect(rows.cell is None, "rows that belong to points, since it provides points", "rows with 'cell'")
    for word in sorted(provided & {"points", "payloads"}):
        is_kept = rows.payload is not None or codes is None or codes.payload is None
        contract.expect(is_kept, f"the quantizer's payloads, since it provides {word}", "none")
    if "payloads" in provided:
        contract.expect(np.ptp(rows.term) == 0, "all rows under one term, since it provides payloads", "several terms")
    if "histograms by cell" in provided:
        wanted = "rows with a 'weight', in ascending order of 'cell', since it provides histograms by cell"
        is_in_order = rows.cell is not None and (rows.cell[:-1] <= rows.cell[1:]).all()
        contract.expect(is_in_order and rows.weight is not None, wanted, "others")
    return rows
