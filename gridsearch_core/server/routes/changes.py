"""The routes that change the index. Each change is on disk when it is answered."""

from typing import Annotated, cast

from fastapi import APIRouter, File

from gridsearch_core import Index, InputError

from .. import schemas
from ..forms import AddForm, PictureId, json_object, read_uploads
from ..responses import Json, picture_json
from ..service import Writing

# Percent-encoded, it still fits the request line that proxies allow.
_LONGEST_ID = 500

router = APIRouter()


@router.put("/picture", response_model=schemas.Picture)
def add(picture_id: PictureId, form: Annotated[AddForm, File()], service: Writing) -> Json:
    """Adds a picture under the client's id, or replaces the one that has it."""
    if len(picture_id) > _LONGEST_ID:
        raise InputError(f"A new id may have at most {_LONGEST_ID} characters.")
    (file,) = read_uploads([form.image], service.limits)
    cast(Index, service.index).add_image(picture_id, file, json_object(form.metadata, "metadata"))
    return Json(picture_json(service.picture(picture_id)))


@router.delete("/picture", response_model=schemas.Removed)
def remove(picture_id: PictureId, service: Writing) -> Json:
    """Takes one picture or frame out of the index. Its file stays."""
    return Json({"removed": cast(Index, service.index).remove(service.picture(picture_id).id)})
