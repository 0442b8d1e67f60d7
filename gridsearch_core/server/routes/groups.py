"""What repeats in the index."""

from dataclasses import asdict
from typing import Annotated, Literal, NotRequired

from fastapi import APIRouter, Form, Response
from pydantic import Field
from typing_extensions import TypedDict

from gridsearch_core import Progress
from gridsearch_core.api.browsing import pictures_by_id
from gridsearch_core.report.groups import groups_csv

from .. import schemas
from ..forms import WHERE, StrictForm, conditions
from ..responses import Json, preview_url, text_file
from ..service import Reading

router = APIRouter()


class GroupsForm(StrictForm):
    motifs: bool = Field(False, description="Find what recurs in otherwise different pictures.")
    where: str = Field("", description=WHERE)
    format: Literal["json", "csv"] = "json"
    details: bool = Field(False, description="Adds each member's `preview`, if it is still in the index.")


class Member(TypedDict):
    id: str
    box: schemas.Box
    size: schemas.Size
    video: NotRequired[str]
    time: NotRequired[float]
    file: NotRequired[str]
    page: NotRequired[int]
    member: NotRequired[str]
    changed: NotRequired[bool]
    preview: NotRequired[str]


class Group(TypedDict):
    members: list[Member]


class Groups(TypedDict):
    groups: list[Group]
    current: bool


@router.post(
    "/groups",
    response_model=Groups,
    responses=schemas.content("text/csv") | {202: {"model": Progress, "description": "Not done yet: ask again."}},
)
def groups(form: Annotated[GroupsForm, Form()], service: Reading) -> Response:
    """The pictures that show the same thing. The first request starts the job, and the same request fetches it."""
    answer = service.group_jobs.ask(form.motifs, conditions(form.where))
    if isinstance(answer, Progress):
        return Json(asdict(answer), 202, {"Retry-After": "2"})
    found, is_current = answer
    if form.format == "csv":
        return text_file(groups_csv(found), "groups.csv")
    listed = [group.to_json() for group in found]
    if form.details:
        members = [member for group in listed for member in group["members"]]
        pictures = pictures_by_id(service.index, {member["id"] for member in members})
        for member in members:
            if picture := pictures.get(member["id"]):
                member["preview"] = preview_url(picture)
    return Json({"groups": listed, "current": is_current})
