"""RootSIFT (Arandjelović and Zisserman, 2012)."""

from dataclasses import replace

from gridsearch_core.plugin import Array, Features

from ..lib.vision.gradient_histograms import hellinger
from ..lib.vision.object_area import ObjectArea
from .sift import Sift


class RootSift(Sift):
    """SIFT under the Hellinger distance, which keeps a few large bins from ruling the rest."""

    def detect(self, grey: Array, count: int, wanted: ObjectArea | None) -> Features:
        found = super().detect(grey, count, wanted)
        return replace(found, vectors=hellinger(found.vectors))
