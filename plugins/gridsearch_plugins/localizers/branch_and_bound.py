"""The paper's search for the best boxes in a whole collection."""

from typing import Literal

import numpy as np

from gridsearch_core.plugin import Candidate, Localizer, Scores

from ..lib.geometry.best_boxes import best_boxes

_CELLS_AT_ONCE = 4_000_000  # bounds the memory of the integral images


class BranchAndBound(Localizer):
    """Finds the best box of cells in the best pictures, exactly, without looking at the other pictures."""

    branch: Literal["edges", "rows"] = "rows"
    """`edges` splits all four edges, as the paper does. `rows` splits the top and bottom only, and takes the best left
    and right for equation 7 in one pass. The scores are the same."""

    def locate(self, scores: Scores, count: int) -> list[Candidate]:
        field, waiting = scores.field, scores.candidates
        pictures, values, boxes = waiting[:0], np.zeros(0), np.zeros((0, 4), np.int64)
        # The queue starts with the pictures of highest bound. Others join only if their bound beats the last result.
        joining = 2 * count
        while len(waiting):
            floor = values[-1] if len(values) == count else -np.inf
            fitting = np.cumsum(field.grid_shapes[waiting[:joining]].prod(axis=1)).searchsorted(_CELLS_AT_ONCE) + 1
            batch = waiting[: min(joining, fitting)]
            # In ascending order, the grids are read segment by segment.
            waiting, batch = waiting[len(batch) :], np.sort(batch[scores.bounds_of(batch) > floor])
            if not len(batch):
                break
            shapes, bounds = field.grid_shapes[batch].astype(np.int64), scores.bounds_of(batch)
            which, found, edges = best_boxes(*scores.grids(batch), shapes, bounds, count, floor, self.branch == "rows")
            values = np.concatenate([values, found])
            order = np.argsort(-values, kind="stable")[:count]
            pictures, boxes = np.concatenate([pictures, batch[which]])[order], np.concatenate([boxes, edges])[order]
            values, joining = values[order], 4 * joining
        boxes = np.minimum(boxes * field.cell, np.tile(field.sizes[pictures], 2))
        return list(map(Candidate, pictures.tolist(), values.tolist(), map(tuple, boxes.tolist())))
