"""The route that searches for many objects, and totals how much each is seen."""

from typing import Annotated

from fastapi import APIRouter, File, Response

from gridsearch_core import BatchReport, search_batch
from gridsearch_core.api.breakdown import Keys, columns_for
from gridsearch_core.report.batch_page import render_batch
from gridsearch_core.report.export import to_coco, to_csv
from gridsearch_core.report.tiles import Previews
from gridsearch_core.report.totals_table import totals_to_csv

from .. import schemas
from ..forms import BatchForm, ReportFormat, at_most
from ..responses import Json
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
    return batch_response(report, form.by, form.format, index, "the request")


def batch_response(report: BatchReport, by: Keys, kind: ReportFormat, previews: Previews, title: str) -> Response:
    if kind == "json":
        return Json(report.to_json(by))
    if kind == "coco":
        return Json(to_coco(report.hits), headers=_saved_as("hits.json"))
    if kind == "html":
        text, name, media_type = render_batch(previews, report, title, by), "report.html", "text/html"
    elif kind == "totals":
        text, name, media_type = totals_to_csv(report, by), "totals.csv", "text/csv"
    else:
        text, name, media_type = to_csv(report.hits), "hits.csv", "text/csv"
    return Response(text.encode(errors="backslashreplace"), media_type=media_type, headers=_saved_as(name))


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
