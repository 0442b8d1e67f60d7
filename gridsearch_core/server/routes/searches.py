"""The routes that look at uploads, and change nothing."""

from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, File, Response

import gridsearch_core
from gridsearch_core.report.export import to_coco, to_csv

from .. import schemas
from ..forms import CompareForm, PictureForm, SearchForm, at_most, optional_box, read_uploads
from ..responses import Json, detailed_json, jpeg
from ..service import Searching

_TOP = 20
_UPRIGHT_SIZE = 1600

router = APIRouter()


@router.post("/search", response_model=schemas.Hits | schemas.Coco, responses=schemas.content("text/csv"))
def search(form: Annotated[SearchForm, File()], service: Searching) -> Response:
    """The places where the index's pictures show an object, best first."""
    options = form.options(service, all_instances=form.format != "json")
    top = at_most("top", form.top or _TOP, service.limits.top) if form.top or options["ids"] is None else None
    positives, negatives = form.examples(service)
    score_maps = form.details and form.format == "json"
    hits = service.index.search(positives, negatives=negatives, top=top, score_maps=score_maps, **options)
    if form.format == "json":
        details = {"hits": list(map(detailed_json, hits)), "timings": hits.timings} if form.details else {}
        return Json(hits.to_json() | details)
    if hits.missing:
        raise gridsearch_core.ShardError(hits.missing[0], "did not answer, and an export cannot be marked as partial")
    first, _ = positives[0]
    name = PurePath(first.id).name if isinstance(first, gridsearch_core.Stored) else form.image[0].filename
    results = {name or "query": hits}
    if form.format == "coco":
        return Json(to_coco(results), headers={"Content-Disposition": 'attachment; filename="hits.json"'})
    table = to_csv(results).encode(errors="backslashreplace")
    return Response(table, media_type="text/csv", headers={"Content-Disposition": 'attachment; filename="hits.csv"'})


@router.post("/compare", response_model=schemas.Comparison)
def compare(form: Annotated[CompareForm, File()], service: Searching) -> Json:
    """Whether the object in `a` is in `b`, by the default pipeline. The index plays no part."""
    a, b = read_uploads([form.a, form.b], service.limits)
    return Json(gridsearch_core.compare(a, b, box=optional_box(form.box), mirror=form.mirror).to_json())


@router.post("/upright", response_class=Response, responses=schemas.content("image/jpeg"))
def upright(form: Annotated[PictureForm, File()], service: Searching) -> Response:
    """The upload as the engine sees it, scaled down. `X-Picture-Width` and `X-Picture-Height` give its full size."""
    (file,) = read_uploads([form.image], service.limits)
    picture = gridsearch_core.read_picture(file, longest=(1, _UPRIGHT_SIZE))
    headers = {"X-Picture-Width": str(picture.size[0]), "X-Picture-Height": str(picture.size[1])}
    return Response(jpeg(picture), media_type="image/jpeg", headers=headers)
