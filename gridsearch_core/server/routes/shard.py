"""The route through which this index is searched as one shard of several."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from .. import schemas
from ..service import Searching

_BYTES = "application/octet-stream"

router = APIRouter()


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post(
    "/shard/v2",
    response_class=Response,
    responses=schemas.content(_BYTES),
    openapi_extra={"requestBody": schemas.content(_BYTES)[200]},
)
def shard(message: Annotated[bytes, Depends(_body)], service: Searching) -> Response:
    """For `Shards`, and for commands with several `--index`. The messages are not for other programs."""
    if service.answerer is None:
        raise HTTPException(400, "This server searches shards, and cannot be one: name its shards instead.")
    return Response(service.answerer.answer(message), media_type=_BYTES)
