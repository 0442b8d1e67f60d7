"""RANSAC for a homography: exact fits to four random matches, then least squares on the largest set of inliers."""

import cv2
import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Points, kernel

from ..lib.geometry.spatial_check import PairCheck, places_of

_THINNEST = 1.0  # twice the area in pixels, below which three points count as on a line


class Homography(PairCheck):
    """Counts the matches that agree on a perspective transform of a plane, by their positions alone."""

    tolerance: float = pydantic.Field(0.04, gt=0, le=1)
    """How far an inlier may lie from its place, as a share of the object's size."""
    hypotheses: int = pydantic.Field(2000, ge=1, le=100_000)
    min_inliers: int = pydantic.Field(6, ge=4)
    """Pictures with fewer keep their order. Any four matches fit."""
    match_inliers: int = pydantic.Field(12, ge=1, le=1000)
    """Pictures with this many are matches."""
    seed: int = pydantic.Field(0, ge=0)

    def provides(self) -> set[str]:
        return set()  # the stages that need "transforms" take them to be affine

    def fit(self, query: Points, stored: Points, size: float) -> tuple[Array, Array]:
        xy = np.hstack([query.xy, stored.xy], dtype=np.float64)
        places = np.array([np.unique(places_of(points.xy), return_inverse=True)[1] for points in (query, stored)])
        samples = np.random.default_rng(self.seed).integers(len(xy), size=(self.hypotheses, 4))
        transform, inliers = _best_sample(xy, places, samples, self.tolerance * size)
        if inliers.sum() > 4 and (refitted := cv2.findHomography(xy[inliers, :2], xy[inliers, 2:])[0]) is not None:
            more, taken = np.empty_like(inliers), np.empty(places.shape, bool)
            if _count_inliers(refitted, xy, places, self.tolerance * size, taken, more) >= self.min_inliers:
                return refitted, more
        return transform, inliers


@kernel
def _count_inliers(h: Array, xy: Array, places: Array, reach: float, taken: Array, out: Array) -> int:
    """One for each place at most. `reach` is in the query's pixels, and det(H) / w³ is the local change of area."""
    det = 0.0
    for k in range(3):
        det += h[0, k] * (h[1, (k + 1) % 3] * h[2, (k + 2) % 3] - h[1, (k + 2) % 3] * h[2, (k + 1) % 3])
    count = 0
    for i in range(len(xy)):
        taken[0, i] = taken[1, i] = False
    for i in range(len(xy)):
        x, y = xy[i, 0], xy[i, 1]
        w = h[2, 0] * x + h[2, 1] * y + h[2, 2]
        ex, ey = h[0, 0] * x + h[0, 1] * y + h[0, 2] - w * xy[i, 2], h[1, 0] * x + h[1, 1] * y + h[1, 2] - w * xy[i, 3]
        # Points beyond the horizon have a negative change of area, and fail.
        out[i] = ex * ex + ey * ey < reach * reach * det / w and not (taken[0, places[0, i]] or taken[1, places[1, i]])
        if out[i]:
            taken[0, places[0, i]] = taken[1, places[1, i]] = True
            count += 1
    return count


@kernel
def _area(xy: Array, column: int, a: int, b: int, c: int) -> float:
    x, y = column, column + 1
    return float((xy[b, x] - xy[a, x]) * (xy[c, y] - xy[a, y]) - (xy[b, y] - xy[a, y]) * (xy[c, x] - xy[a, x]))


@kernel
def _through_four(xy: Array, four: Array, h: Array) -> bool:
    """H is the sum, over three of the points, of the matched point times the line through the other two.

    Each is weighed by how the fourth point's triangle on that line changes its area. No view of a plane flips one.
    """
    before, after = _area(xy, 0, four[0], four[1], four[2]), _area(xy, 2, four[0], four[1], four[2])
    if before * after <= 0 or min(abs(before), abs(after)) < _THINNEST:
        return False
    for k in range(9):
        h[k // 3, k % 3] = 0
    for k in range(3):
        a, b, c = four[k], four[(k + 1) % 3], four[(k + 2) % 3]
        before, after = _area(xy, 0, four[3], b, c), _area(xy, 2, four[3], b, c)
        if before * after <= 0 or min(abs(before), abs(after)) < _THINNEST:
            return False
        line = (xy[b, 1] - xy[c, 1], xy[c, 0] - xy[b, 0], xy[b, 0] * xy[c, 1] - xy[c, 0] * xy[b, 1])
        for row, coordinate in enumerate((xy[a, 2], xy[a, 3], 1.0)):
            for column in range(3):
                h[row, column] += after / before * coordinate * line[column]
    return True


@kernel
def _best_sample(xy: Array, places: Array, samples: Array, reach: float) -> tuple[Array, Array]:
    best, inliers, most = np.zeros((3, 3)), np.zeros(len(xy), np.bool_), 0
    h, agreeing, taken = best.copy(), inliers.copy(), np.zeros(places.shape, np.bool_)
    for four in samples:
        count = _count_inliers(h, xy, places, reach, taken, agreeing) if _through_four(xy, four, h) else 0
        if count > most:
            best, inliers, most = h.copy(), agreeing.copy(), count
    return best, inliers
