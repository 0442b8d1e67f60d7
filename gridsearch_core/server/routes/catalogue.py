"""What the index holds."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated

import xxhash
from fastapi import APIRouter, HTTPException, Query, Request, Response

from gridsearch_core import Index, PictureError
from gridsearch_core.api.browsing import browse
from gridsearch_core.api.commits import commit_of

from .. import schemas
from ..forms import BOX, WHERE, PictureId, at_most, conditions, exact_parameter, optional_box
from ..responses import Json, jpeg, picture_json
from ..service import Reading

router = APIRouter()


@router.get("/info", response_model=schemas.Info)
def info(service: Reading) -> Json:
    """The index's name and size, and what this server allows."""
    own = {"writable": service.writable, "objects": len(service.objects), "limits": asdict(service.limits)}
    if not service.has_index:
        return Json({"name": "", "pictures": 0, "commit": "", "presets": [], "metadata_keys": [], **own})
    # The mark comes first, so that it is never newer than the rest.
    commit, about = commit_of(service.index), service.index.info()
    return Json(
        {
            "name": Path(about.path).name if isinstance(service.index, Index) else "Shards",
            "pictures": about.pictures,
            "commit": commit,
            "presets": service.index.presets(),
            "metadata_keys": about.metadata_keys,
            **own,
        }
    )


@router.get("/commit", response_model=schemas.Commit)
def commit(service: Reading) -> Json:
    """A mark that changes whenever the index does. It is cheap enough to ask for every second."""
    return Json({"commit": commit_of(service.index) if service.has_index else ""})


@router.get("/metadata", response_model=schemas.Values)
def metadata(key: str, request: Request, service: Reading) -> Json:
    """The values of one metadata key, most frequent first."""
    counts = service.index.metadata_values(exact_parameter(request, "key"))
    values = [{"value": value, "count": count} for value, count in islice(counts.items(), service.limits.listed)]
    return Json({"values": values, "more": len(counts) > len(values)})


@router.get("/pictures", response_model=schemas.Listing)
def pictures(
    request: Request,
    service: Reading,
    start: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    count: Annotated[int, Query(ge=1)] = 100,
    containing: Annotated[str, Query(description="Only ids that contain this text.")] = "",
    name: Annotated[str, Query(description="Only names, without their folders, that contain this text.")] = "",
    video: Annotated[str, Query(description="Only the frames of this video.")] = "",
    where: Annotated[str, Query(description=WHERE)] = "",
) -> Json:
    """One page of the pictures, in order of id."""
    texts = {key: exact_parameter(request, key) for key in ("containing", "name", "video")}
    count = at_most("count", count, service.limits.listed)
    listing = browse(service.index, start, count, where=conditions(where), **texts)
    return Json({"total": listing.total, "pictures": list(map(picture_json, listing.pictures))})


@router.get("/picture", response_model=schemas.Picture)
def picture(picture_id: PictureId, service: Reading) -> Json:
    """One picture's size and metadata."""
    return Json(picture_json(service.picture(picture_id)))


@router.get(
    "/preview",
    response_class=Response,
    responses=schemas.content("image/jpeg") | {304: {"description": "The client's copy is still good."}},
)
def preview(
    picture_id: PictureId,
    request: Request,
    service: Reading,
    size: Annotated[int, Query(ge=1, description="The most pixels along the longer side.")] = 640,
    box: Annotated[str, Query(description=f"Only this part: {BOX}")] = "",
) -> Response:
    """A picture of the index, upright and scaled down."""
    size, place = at_most("size", size, service.limits.preview_size), optional_box(box)
    try:
        content = jpeg(service.index.preview(service.picture(picture_id).id, size, place))
    except PictureError as error:
        raise HTTPException(404, f"There is no preview of '{picture_id}': {error.reason}.") from None
    # Of the content, because a file can change without the index knowing.
    tag = f'"{xxhash.xxh3_128_hexdigest(content)}"'
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers={"ETag": tag})
    return Response(content, media_type="image/jpeg", headers={"ETag": tag})
