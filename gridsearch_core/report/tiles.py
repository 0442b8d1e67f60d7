"""Small close-ups of hits, of which a page can hold thousands."""

import base64
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from PIL import Image

from gridsearch_core import Box, Hit, Picture, PictureError, Progress, ProgressCallback
from gridsearch_core.base.cores import usable_cores
from gridsearch_core.base.system import path_of_any_system

from .markup import escaped, placeholder
from .wording import CHANGED, OWN_PICTURE, box_text, place_name, when

# The more there are, the smaller each is.
_SIDES = ((300, 200), (2000, 128))
_SMALLEST_SIDE = 96
_QUALITY = 60
_MOST_UNFOLDED = 200
# Of the box's longer side, all round it.
_MARGIN = 0.2


class Previews(Protocol):
    """Where a page or a data set gets its pictures: an `Index`, `Shards` or `Detections`."""

    def preview(self, picture_id: str, longest: int = ..., box: Box | None = ...) -> Picture: ...


class Tiles:
    """Draws all the tiles of a page at once, on every core."""

    def __init__(self, previews: Previews, hits: Sequence[Hit], progress: ProgressCallback | None = None) -> None:
        side = next((side for most, side in _SIDES if len(hits) <= most), _SMALLEST_SIDE)
        self._drawn: dict[int, str] = {}
        pool = ThreadPoolExecutor(usable_cores())
        try:
            tiles = pool.map(lambda hit: _tile(previews, hit, side), hits)
            for done, (hit, tile) in enumerate(zip(hits, tiles, strict=True), 1):
                self._drawn[id(hit)] = tile
                if progress:
                    progress(Progress("Drawing the report", done, len(hits)))
        finally:
            pool.shutdown(cancel_futures=True)

    def of(self, hits: Sequence[Hit]) -> str:
        return f'<ul class="tiles">{"".join(self._drawn[id(hit)] for hit in hits)}</ul>' if hits else ""

    def more(self, hits: Sequence[Hit]) -> str:
        """Below the cards. They can be folded away, and start so if they would bury what follows."""
        details = f"<details{' open' * (len(hits) <= _MOST_UNFOLDED)}><summary>{len(hits):,} more</summary>"
        return f"{details}{self.of(hits)}</details>" if hits else ""


def _tile(previews: Previews, hit: Hit, side: int) -> str:
    (x0, y0, x1, y1), (width, height) = hit.box, hit.size
    margin = max(1, _MARGIN * max(x1 - x0, y1 - y0))
    left, top = max(0, round(x0 - margin)), max(0, round(y0 - margin))
    right, bottom = min(width, round(x1 + margin)), min(height, round(y1 + margin))
    try:
        pixels = previews.preview(hit.id, side, (left, top, right, bottom)).pixels
        # At this size, a JPEG's tables would be a third of it.
        Image.fromarray(pixels).save(file := io.BytesIO(), "WEBP", quality=_QUALITY, method=2)
        view = (
            f'<img src="data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}" alt="" loading="lazy">'
            f'<svg viewBox="{left} {top} {right - left} {bottom - top}" aria-hidden="true">'
            f'<rect x="{x0:.0f}" y="{y0:.0f}" width="{x1 - x0:.0f}" height="{y1 - y0:.0f}"/></svg>'
        )
    except PictureError as error:
        view = placeholder(error)
    name = place_name(hit)
    notes = filter(None, (when(hit), OWN_PICTURE * hit.is_query, CHANGED * hit.changed))
    return (
        f'<li title="{escaped(name)}, box {box_text(hit.box)}"><div class="view">{view}</div>'
        f"<b>{hit.confidence:.2f}</b> <bdi>{escaped(path_of_any_system(name).name or name)}</bdi>"
        f"{''.join(f'<p>{note}</p>' for note in notes)}</li>"
    )
