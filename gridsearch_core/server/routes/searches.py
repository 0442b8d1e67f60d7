"""The routes that look at uploads, and change nothing."""

from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, File, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

import gridsearch_core
from gridsearch_core.api.batches import search_all
from gridsearch_core.base.arguments import TOP

from .. import schemas
from ..forms import CompareForm, SearchForm, UprightForm, at_most, optional_box, read_uploads
from ..responses import Json, detailed_json, export_response, jpeg
from ..service import Reading, Searching, Service, stop_if_abandoned, taking_turn

_GUESSES = 20
_UPRIGHT_SIZE = 1600

router = APIRouter()


@router.post("/search", response_model=schemas.Hits | schemas.Coco, responses=schemas.content("text/csv"))
async def search(form: Annotated[SearchForm, File()], request: Request) -> Response:
    """The places where the index's pictures show an object, best first."""

    def note(progress: gridsearch_core.Progress) -> None:
        stop_if_abandoned(request)
        if form.ticket:
            service.progress[form.ticket] = progress

    async with taking_turn(request, await form.lane(request)) as service:
        try:
            return await run_in_threadpool(_answer, form, service, note)
        finally:
            service.progress.pop(form.ticket, None)


@router.get("/progress", response_model=schemas.SearchProgress)
def progress(ticket: str, service: Reading) -> Json:
    """How far the search with this ticket has come. Both numbers are 0 until it reports, and once it has ended."""
    latest = service.progress.get(ticket)
    return Json({"done": latest.done, "total": latest.total} if latest else {"done": 0, "total": 0})


def _answer(form: SearchForm, service: Service, note: gridsearch_core.ProgressCallback) -> Response:
    is_export, limits = form.format != "json", service.limits
    options = form.options(service, all_instances=is_export)
    top = at_most("top", form.top, limits.top) if form.top else min(TOP, limits.top)
    positives, negatives = form.examples(service)
    options |= {"negatives": negatives, "score_maps": form.details and not is_export, "progress": note}
    if options["ids"] is not None:
        hits = service.index.search(positives, top=None if form.all else form.top, **options)
    elif form.all or (is_export and not form.top):
        hits = search_all(service.index, positives, limits.matches, top, **options)
        hits = hits[: max(top, sum(hit.match for hit in hits) + (_GUESSES if form.all else 0))]
        if is_export and len(hits) == limits.matches and not hits.complete:
            raise HTTPException(413, f"More than {limits.matches:,} hits match: narrow the search, or give 'top'.")
    else:
        hits = service.index.search(positives, top=top, **options)
    if not is_export:
        # The evidence is most of an answer's size.
        detailed = (detailed_json(hit, evidence=rank < limits.top) for rank, hit in enumerate(hits))
        answer = hits.to_json() | ({"quick": True} if form.quick and form.has_slow_preset(service) else {})
        return Json(answer | ({"hits": list(detailed), "timings": hits.timings} if form.details else {}))
    if hits.missing:
        raise gridsearch_core.ShardError(hits.missing[0], "did not answer, and an export cannot be marked as partial")
    first, _ = positives[0]
    name = PurePath(first.id).name if isinstance(first, gridsearch_core.Stored) else form.image[0].filename
    return export_response({name or "query": hits}, form.format)


@router.post("/compare", response_model=schemas.Comparison)
def compare(form: Annotated[CompareForm, File()], service: Searching) -> Json:
    """Whether the object in `a` is in `b`, by the default pipeline. The index plays no part."""
    a, b = read_uploads([form.a, form.b], service.limits)
    return Json(gridsearch_core.compare(a, b, box=optional_box(form.box), mirror=form.mirror).to_json())


@router.post("/upright", response_class=Response, responses=schemas.content("image/jpeg"))
def upright(form: Annotated[UprightForm, File()], service: Searching) -> Response:
    """The upload as the engine sees it, scaled down. `X-Picture-Width` and `X-Picture-Height` give its full size."""
    size = at_most("size", form.size, service.limits.preview_size) if form.size else _UPRIGHT_SIZE
    (file,) = read_uploads([form.image], service.limits)
    picture = gridsearch_core.read_picture(file, longest=(1, size), box=optional_box(form.box))
    headers = {"X-Picture-Width": str(picture.size[0]), "X-Picture-Height": str(picture.size[1])}
    return Response(jpeg(picture), media_type="image/jpeg", headers=headers)
