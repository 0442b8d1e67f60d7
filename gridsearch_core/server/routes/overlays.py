"""One picture laid over another, of which each is an upload or a picture of the index."""

import json
import math
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, File, UploadFile
from pydantic import Field
from typing_extensions import TypedDict

import gridsearch_core
from gridsearch_core import Box, InputError, Overlay, PictureSource
from gridsearch_core.api.comparison import overlay_by
from gridsearch_core.base.boxes import corners_of
from gridsearch_core.base.results import Transform
from gridsearch_core.report.markup import data_url

from .. import schemas
from ..forms import BOX, StrictForm, optional_box, read_uploads, stored_example
from ..responses import Json
from ..service import Searching, Service

# How far a transform may shrink or enlarge, at the object's corners.
_MOST_ZOOM = 1000

router = APIRouter()


class OnlyOverlay(TypedDict):
    overlay: schemas.Overlay


class OverlayForm(StrictForm):
    a: UploadFile | None = Field(None, description="A picture of the object.")
    b: UploadFile | None = Field(None, description="The picture to lay it over.")
    box: str = Field("", description=f"The object's place in `a`: {BOX}")
    stored_a: str = Field("", description="In place of `a` and `box`, a picture of the index, as `stored` in a search.")
    stored_b: str = Field("", description="Likewise in place of `b`. Its box says where to look.")
    mirror: bool = False
    transform: str = Field("", description="A hit's `transform` as JSON. It is used, and nothing is compared.")

    def pictures(self, service: Service) -> list[tuple[PictureSource, Box | None]]:
        """The first and the second, with their boxes."""
        sides = (("a", self.a, self.stored_a), ("b", self.b, self.stored_b))
        for name, upload, text in sides:
            if (upload is None) != bool(text):
                raise InputError(f"An overlay needs either an upload '{name}' or 'stored_{name}', and not both.")
        if self.box and self.stored_a:
            raise InputError("'box' goes with an upload: put the box of a stored picture inside 'stored_a'.")
        examples = {name: stored_example(text, service) for name, _, text in sides if text}
        stored = {name: service.picture(picture.id) for name, (picture, _) in examples.items()}
        files = iter(read_uploads([upload for _, upload, _ in sides if upload], service.limits, stored.values()))
        return [
            (service.at_full_size(stored[name]), examples[name][1]) if name in stored else (next(files), box)
            for name, box in (("a", optional_box(self.box)), ("b", None))
        ]


@router.post("/overlay", response_model=schemas.Overlaid | OnlyOverlay)
def overlay(form: Annotated[OverlayForm, File()], service: Searching) -> Json:
    """As /compare, with the first picture laid over the second, and their differences."""
    a, b = form.pictures(service)
    if form.transform:
        size = gridsearch_core.read_picture(a[0], longest=1).size
        transform = _transform(form.transform, a[1] or (0, 0, *size))
        return Json({"overlay": _overlay_json(overlay_by(transform, *a, b[0]))})
    comparison = gridsearch_core.compare(a, b, mirror=form.mirror)
    laid = comparison.overlay()
    return Json(comparison.to_json() | {"overlay": laid and _overlay_json(laid)})


def _transform(text: str, box: Box) -> Transform:
    """One that keeps the box in one piece, and at a size that can be drawn."""
    with suppress(ValueError, TypeError, OverflowError, RecursionError), np.errstate(all="ignore"):
        matrix = np.array(json.loads(text), float).reshape(3, 3)
        depths = corners_of(box) @ matrix[2, :2] + matrix[2, 2]
        zooms = np.sqrt(np.abs(np.linalg.det(matrix) / depths**3))
        is_drawable = (np.abs(np.log(zooms)) < math.log(_MOST_ZOOM)).all() and abs(np.sign(depths).sum()) == len(depths)
        if is_drawable and np.isfinite(matrix).all():
            return tuple(map(tuple, matrix.tolist()))
    raise InputError(f"'transform' must be the three rows of a matrix that carries 'a' onto 'b', not '{text}'.")


def _overlay_json(laid: Overlay) -> dict[str, Any]:
    pictures = {"base": laid.base, "warped": laid.warped, "differences": laid.differences}
    shown = {name: data_url(picture, quality=92) for name, picture in pictures.items()}
    return {**shown, "box": laid.box, "transform": laid.transform, "changes": laid.changes}
