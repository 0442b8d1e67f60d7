"""Telling copies of one picture from different pictures of one object, which alone are new evidence."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Candidate

_STEPS = 200  # boxes are the same if they agree to this part of their pictures' sides


def originals(hits: Sequence[Candidate], sizes: Array) -> list[bool]:
    """False for a hit whose box is where an earlier one's is, in a picture of the same shape."""
    sides = sizes[[hit.picture for hit in hits]]
    boxes = np.array([hit.box for hit in hits]).reshape(-1, 4) / np.tile(sides, 2)
    places = np.column_stack([boxes, np.log(sides[:, 0] / sides[:, 1])]) * _STEPS
    kept, is_original = np.empty_like(places), []
    count = 0
    for place in places:
        is_original.append(not (abs(kept[:count] - place).max(axis=1) < 1).any())
        kept[count], count = place, count + is_original[-1]
    return is_original
