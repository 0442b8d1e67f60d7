"""The route that writes out hits which a person has reviewed. It changes nothing."""

import json
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, File, HTTPException, Response, UploadFile
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from gridsearch_core import Hit, InputError, PictureInfo
from gridsearch_core.api.browsing import pictures_by_id
from gridsearch_core.base.errors import some_of

from .. import schemas
from ..forms import StrictForm
from ..responses import export_response, preview_url
from ..service import Searching

# Parsed JSON takes many times its size in memory.
_BYTES_FOR_A_HIT = 500

router = APIRouter()


class ExportForm(StrictForm):
    hits: UploadFile = Field(description="A JSON array of hits in order, each with any `verdict` and `corrected`.")
    query: str = Field("query", max_length=500, description="The name of what was searched for.")
    format: Literal["csv", "coco"] = "csv"


class _Given(BaseModel):
    """A hit as a search gave it, with what the person decided."""

    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    match: bool
    confidence: float = Field(ge=0, le=1)
    score: FiniteFloat
    rank: int | None = Field(None, ge=1, lt=2**31)
    verdict: Literal["right", "wrong"] | None = None
    corrected: bool = False
    start: FiniteFloat | None = None
    end: FiniteFloat | None = None
    is_query: bool = False
    changed: bool = False
    preview: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Reviewed(Hit):
    rank: int
    decided_by: Literal["person", "engine"]
    corrected: bool


@router.post("/export", response_model=schemas.Coco, responses=schemas.content("text/csv"))
def export(form: Annotated[ExportForm, File()], service: Searching) -> Response:
    """Reviewed hits as CSV or COCO, in their order. Those marked wrong are left out, and those marked right match."""
    kept = [(name, hit) for name, hit in _read(form.hits, service.limits.matches) if hit.verdict != "wrong"]
    pictures = pictures_by_id(service.index, (name for name, _ in kept))
    if gone := sorted({f"'{name}'" for name, _ in kept if name not in pictures}):
        raise HTTPException(409, f"The index no longer has {some_of(gone, 2)}: search again, and then export.")
    hits = [_reviewed(hit, pictures[name], row) for row, (name, hit) in enumerate(kept, 1)]
    return export_response({form.query: hits}, form.format, also=("rank", "decided_by", "corrected"))


def _read(upload: UploadFile, most: int) -> list[tuple[str, _Given]]:
    """Each with its id, which pydantic would refuse if it stands for bytes that are not UTF-8."""
    if (upload.size or 0) > (most_bytes := max(most * _BYTES_FOR_A_HIT, 1_000_000)):
        raise HTTPException(413, f"'hits' may have at most {most_bytes:,} bytes.")
    try:
        listed = json.load(upload.file)
    except (ValueError, RecursionError):
        listed = None
    if not (isinstance(listed, list) and all(isinstance(h, dict) and isinstance(h.get("id"), str) for h in listed)):
        raise InputError("'hits' must be a file with a JSON array of hits, each with its 'id'.")
    if len(listed) > most:
        raise HTTPException(413, f"An export may have at most {most:,} hits, not {len(listed):,}.")
    hits = []
    for number, hit in enumerate(listed, 1):
        try:
            hits.append((hit["id"], _Given.model_validate(hit)))
        except ValidationError as error:
            first = error.errors()[0]
            field = "".join(map(str, first["loc"][:1]))
            raise InputError(f"The '{field}' of hit {number:,} is not valid: {first['msg'].lower()}.") from None
    return hits


def _reviewed(given: _Given, picture: PictureInfo, row: int) -> _Reviewed:
    x0, y0, x1, y1 = given.box
    if x0 > x1 or y0 > y1:
        raise InputError(f"The box in '{picture.id}' must be x0, y0, x1, y1, with its top left corner first.")
    x0, y0, x1, y1 = (float(min(max(edge, 0), side)) for edge, side in zip(given.box, picture.size * 2, strict=True))
    # Only the versions are compared, since clients escape an id in different ways.
    then, now = (url.partition("&v=")[2] for url in (given.preview or "", preview_url(picture)))
    return _Reviewed(
        id=picture.id,
        rank=given.rank or row,
        box=(x0, y0, x1, y1),
        match=given.match or given.verdict == "right",
        changed=given.changed or then not in ("", now),
        decided_by="person" if given.verdict else "engine",
        **given.model_dump(include={"confidence", "score", "corrected", "start", "end", "is_query"}),
        **{key: getattr(picture, key) for key in ("size", "metadata", "video", "time", "file", "page", "member")},
    )
