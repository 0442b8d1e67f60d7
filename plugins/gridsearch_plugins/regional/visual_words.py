"""The paper's grid feature (equation 1)."""

from gridsearch_core.plugin import Array, Codes, Grid, Points, RegionalFeature, Rows


class VisualWords(RegionalFeature):
    """Bundles each feature's words in the cell that its point falls in."""

    features: str

    def provides(self) -> set[str]:
        return {"points"}

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert codes is not None
        return Rows(codes.term, codes.feature, codes.payload)
