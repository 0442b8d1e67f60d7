"""Two pictures and no index: whether the object in one is in the other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..base.arguments import ConfigSource, name_of
from ..base.results import Box, Transform
from ..base.system import scratch_folder
from ..input.decoder import PictureSource
from ..input.pictures import Picture
from .comparison_picture import PANEL_SIDE, draw_matches
from .index import Index
from .pictures import read_picture

# The share of a box that is shown all round it: the whole picture would leave a small logo too small to see.
_SURROUNDINGS = 0.35


@dataclass(frozen=True, eq=False)
class Comparison:
    """Coordinates are pixels of the upright, full-size pictures. Without a match there is no box, transform or pair."""

    previews: tuple[Picture, Picture] = field(repr=False)
    """The object in `a` with its surroundings, and the whole of `b`."""
    match: bool
    confidence: float
    """As a hit's: that of the best guess if there is no match, or 0."""
    box: Box | None = None
    """The object's place in `b`."""
    transform: Transform | None = None
    """From `a` to `b`, if a reranker fitted it."""
    pairs: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 4)), repr=False)
    """The matched points, one a row: x and y in `a`, then in `b`."""

    @property
    def mirrored(self) -> bool:
        return self.transform is not None and bool(np.linalg.det(self.transform) < 0)

    @property
    def verdict(self) -> str:
        return ("Match, mirrored." if self.mirrored else "Match.") if self.match else "No match."

    def picture(self) -> Image.Image:
        """Both pictures side by side under the verdict, with the matched points joined and the object outlined."""
        points = f", {len(self.pairs):,} matched point{'s' * (len(self.pairs) > 1)}" if len(self.pairs) else ""
        caption = f"Confidence {self.confidence:.2f}{points}"
        return draw_matches(self.previews, self.box, self.transform, self.pairs, self.verdict, caption)

    def to_json(self) -> dict[str, Any]:
        return {
            "match": self.match,
            "confidence": round(self.confidence, 4),
            "box": self.box and [round(edge, 1) for edge in self.box],
            "transform": self.transform and [list(row) for row in self.transform],
            "mirrored": self.mirrored,
            "pairs": self.pairs.round(1).tolist(),
        }


def compare(
    a: PictureSource,
    b: PictureSource,
    *,
    box: Box | None = None,
    config: ConfigSource | None = None,
    mirror: bool = False,
    plugins: Iterable[object] = (),
) -> Comparison:
    """Look in `b` for the object in `a`, or in its `box`. `mirror` also finds the object's mirror image.

    This searches a temporary index of `b` alone, so the verdict means what it does in `Index.search`.
    """
    plugins = list(plugins) if isinstance(plugins, Iterator) else plugins
    name_a, name_b = name_of(a, "the first picture"), name_of(b, "the second picture")
    previews = (
        read_picture(a, longest=(1, PANEL_SIDE), box=box, margin=_SURROUNDINGS, name=name_a, plugins=plugins),
        read_picture(b, longest=(1, PANEL_SIDE), name=name_b, plugins=plugins),
    )
    with (
        scratch_folder() as folder,
        Index.create(folder, config, plugins=plugins) as index,
    ):
        index.add_image(name_b, b)
        hits = index.search(a, box, top=1, mirror=mirror)
    if not (hits and hits[0].match):
        return Comparison(previews, False, hits[0].confidence if hits else 0.0)
    (hit,) = hits
    pairs = np.asarray(() if hit.pairs is None else hit.pairs, float).reshape(-1, 4)
    return Comparison(previews, True, hit.confidence, hit.box, hit.transform, pairs)
