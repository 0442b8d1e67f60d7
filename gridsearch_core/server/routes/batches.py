"""The route that searches for many objects, and totals how much each is seen."""

from typing import Annotated

from fastapi import APIRouter, File, Response

from gridsearch_core import search_batch
from gridsearch_core.api.breakdown import columns_for
from gridsearch_core.report.batch_page import render_batch
from gridsearch_core.report.totals_table import totals_to_csv

from .. import schemas
from ..forms import BatchForm, at_most
from ..responses import Json, export_response, text_file
from ..service import Searching

router = APIRouter()


@router.post(
    "/batch",
    response_model=schemas.Batch | schemas.Coco,
    responses={200: {"content": schemas.content("text/csv")[200]["content"] | {"text/html": {}}}},
)
def batch(form: Annotated[BatchForm, File()], service: Searching) -> Response:
    """Every match of each of several objects, with its totals."""
    index, limits = service.index, service.limits
    if form.by:
        columns_for(form.by, index.info().metadata_keys)
    options = form.options(service, all_instances=True)
    top = form.top and at_most("top", form.top, limits.top)
    objects = form.objects(limits)
    # One thread, since the request holds one place among those that run.
    report = search_batch(index, objects, top=top, limit=max(1, limits.matches // len(objects)), threads=1, **options)
    if form.format == "json":
        return Json(report.to_json(form.by))
    if form.format == "html":
        return text_file(render_batch(index, report, "the request", form.by), "report.html", "text/html")
    if form.format == "totals":
        return text_file(totals_to_csv(report, form.by), "totals.csv")
    return export_response(report.hits, form.format)
