"""The route through which this index is searched as one shard of several."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from .. import schemas
from ..service import taking_turn

_BYTES = "application/octet-stream"

router = APIRouter()


@router.post(
    "/shard/v2",
    response_class=Response,
    responses=schemas.content(_BYTES),
    openapi_extra={"requestBody": schemas.content(_BYTES)[200]},
)
async def shard(request: Request) -> Response:
    """For `Shards`, and for commands with several `--index`. The messages are not for other programs."""
    if (answerer := request.app.state.service.answerer) is None:
        raise HTTPException(400, "This server searches shards, and cannot be one: name its shards instead.")
    message = await request.body()
    async with taking_turn(request, "search" if answerer.is_search(message) else "read"):
        return Response(await run_in_threadpool(answerer.answer, message), media_type=_BYTES)
