"""The route that searches for many objects, and totals how much each is seen."""

from typing import Annotated

from fastapi import APIRouter, File, Request, Response
from fastapi.concurrency import run_in_threadpool

from gridsearch_core import ProgressCallback, search_batch
from gridsearch_core.api.breakdown import columns_for
from gridsearch_core.report.batch_page import render_batch
from gridsearch_core.report.totals_table import totals_to_csv

from .. import schemas
from ..forms import BatchForm, at_most
from ..responses import Json, export_response, text_file
from ..service import Service, stop_if_abandoned, taking_turn

router = APIRouter()


@router.post(
    "/batch",
    response_model=schemas.Batch | schemas.Coco,
    responses={200: {"content": schemas.content("text/csv")[200]["content"] | {"text/html": {}}}},
)
async def batch(form: Annotated[BatchForm, File()], request: Request) -> Response:
    """Every match of each of several objects, with its totals."""
    async with taking_turn(request, await form.lane(request)) as service:
        return await run_in_threadpool(_answer, form, service, lambda _: stop_if_abandoned(request))


def _answer(form: BatchForm, service: Service, note: ProgressCallback) -> Response:
    index, limits = service.index, service.limits
    if form.by:
        columns_for(form.by, index.info().metadata_keys)
    options = form.options(service, all_instances=True)
    top = form.top and at_most("top", form.top, limits.top)
    objects = form.objects(limits)
    share = max(1, limits.matches // len(objects))
    # One thread, since the request holds one place among those that run.
    report = search_batch(index, objects, top=top, limit=share, threads=1, progress=note, **options)
    if form.format == "json":
        return Json(report.to_json(form.by))
    if form.format == "html":
        return text_file(render_batch(index, report, "the request", form.by), "report.html", "text/html")
    if form.format == "totals":
        return text_file(totals_to_csv(report, form.by), "totals.csv")
    return export_response(report.hits, form.format)
