"""The paper's last step, with an affine transform from each single match."""

from collections.abc import Sequence

import numpy as np

from gridsearch_core.plugin import Array, Example, Matches

from ..lib.geometry.consensus import Tolerances
from ..lib.geometry.fits import fit_pictures
from ..lib.geometry.spatial_check import MOST_MATCHES, Fit, SpatialCheck


class Ransac(SpatialCheck):
    """Moves pictures whose matches agree on an affine transform to the front. The grid's box stays."""

    def needs(self) -> set[str]:
        return super().needs() | {"scale", "angle"}

    def fits(self, matches: Matches, example: Example, pictures: Array) -> Sequence[Fit]:
        tolerances = Tolerances(self.tolerance, np.radians(30), 1.7, self.hypotheses, 0.0)
        fits = fit_pictures(matches, example, pictures, tolerances, 1, MOST_MATCHES)
        return [Fit(fits.transform[n, 0], fits.pairs(n, 0), bool(fits.swapped[n, 0])) for n in range(len(pictures))]
