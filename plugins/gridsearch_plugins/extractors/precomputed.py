"""Stands for an extractor that has run elsewhere."""

from gridsearch_core.plugin import Array, Extractor, Features, PictureError


class PrecomputedFeatures(Extractor):
    """Finds nothing itself: each picture and each query brings its features, as `Precomputed`."""

    scale: bool = False
    """Whether the features have a scale."""
    angle: bool = False
    """Whether they have an angle."""
    binary: bool = False
    """Whether the vectors are bits, packed into bytes. Otherwise they are compared by Euclidean distance."""

    def provides(self) -> set[str]:
        return {"precomputed features", "binary vectors" if self.binary else "euclidean vectors"}

    def lacks(self) -> set[str]:
        return {part for part, is_there in (("scale", self.scale), ("angle", self.angle)) if not is_there}

    def extract(self, pixels: Array, mask: Array | None, is_query: bool) -> Features:
        raise PictureError("a picture", "this pipeline takes only `Precomputed` features, which Python can give")
