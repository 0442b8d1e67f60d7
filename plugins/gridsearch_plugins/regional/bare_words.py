"""A quantizer's words alone, which find pictures."""

from gridsearch_core.plugin import Array, Codes, Grid, Points, RegionalFeature, Rows


class BareWords(RegionalFeature):
    """Each feature's word in its cell, without the payload."""

    features: str

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert codes is not None
        return Rows(codes.term, codes.feature)
