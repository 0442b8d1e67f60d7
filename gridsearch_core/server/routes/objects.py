"""The known objects, and which of them are in a picture."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, File, HTTPException, Request, Response, UploadFile
from pydantic import Field
from typing_extensions import TypedDict

from gridsearch_core import Detection, InputError, PictureError, PictureSource

from .. import schemas
from ..forms import StrictForm, exact_parameter, json_object, read_uploads
from ..responses import Json, detailed_json, export_response, jpeg
from ..service import Reading, Searching, Service

_DETAILS = {"size", "example", "transform", "pairs"}

router = APIRouter()


class DetectForm(StrictForm):
    image: UploadFile | None = Field(None, description="The picture to look at.")
    stored: str = Field("", description='In its place, a picture of the index, as JSON: {"id": "..."}.')
    min_confidence: float | None = Field(None, ge=0, le=1, description="A hit that is this sure is a match.")
    details: bool = Field(False, description="Adds what explains each hit.")
    format: Literal["json", "csv", "coco"] = "json"


class KnownObject(TypedDict):
    name: str
    icon: str


class KnownObjects(TypedDict):
    objects: list[KnownObject]


class NamedHit(schemas.Hit):
    name: str


class Detections(TypedDict):
    found: list[NamedHit]
    guesses: list[NamedHit]


@router.get("/objects", response_model=KnownObjects)
def objects(service: Reading) -> Json:
    """The objects that /api/detect looks for, each with the URL of its icon."""
    urls = {name: f"api/icon?name={quote(name, safe='', errors='surrogatepass')}" for name in service.objects}
    return Json({"objects": [{"name": name, "icon": url} for name, url in urls.items()]})


@router.get("/icon", response_class=Response, responses=schemas.content("image/jpeg"))
def icon(name: str, request: Request, service: Reading) -> Response:
    """A small picture of a known object."""
    name = exact_parameter(request, "name")
    with suppress(InputError):
        if picture := service.detector.icon(name):
            return Response(jpeg(picture), media_type="image/jpeg")
    raise HTTPException(404, f"There is no picture of an object named '{name}'.")


@router.post("/detect", response_model=Detections | schemas.Coco, responses=schemas.content("text/csv"))
def detect(form: Annotated[DetectForm, File()], service: Searching) -> Response:
    """The name and box of every known object in one picture, the surest first."""
    detector = service.detector
    if bool(form.image) == bool(form.stored):
        raise InputError("Give one picture: upload it as 'image' in a multipart form, or name it as 'stored'.")
    content: PictureSource
    if form.image:
        name, content = form.image.filename or "the upload", read_uploads([form.image], service.limits)[0]
    else:
        name, content = _stored(form.stored, service)
    try:
        found = detector.detect(content, min_confidence=form.min_confidence)
    except PictureError as error:
        raise PictureError(name, error.reason) from None
    if form.format != "json":
        by_name = {each: [replace(hit, id=name) for hit in found if hit.name == each] for each in detector.names}
        return export_response(by_name, form.format)

    def details(hit: Detection) -> dict[str, Any]:
        return {key: value for key, value in detailed_json(hit).items() if key in _DETAILS} if form.details else {}

    def listed(hits: Iterable[Detection]) -> list[dict[str, Any]]:
        return [hit.to_json() | {"id": name} | details(hit) for hit in hits]

    return Json({"found": listed(found), "guesses": listed(found.guesses)})


def _stored(text: str, service: Service) -> tuple[str, PictureSource]:
    given = json_object(text, "stored") or {}
    if given.keys() != {"id"} or not isinstance(given["id"], str):
        raise InputError(f"""'stored' is {{"id": "..."}}, not '{text}'.""")
    picture = service.picture(given["id"])
    read_uploads([], service.limits, [picture])
    return picture.id, service.at_full_size(picture)
