"""What all routes share: the index, the limits, and the queues for threads."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import Semaphore
from fastapi import Depends, HTTPException, Request

from gridsearch_core import Index, InputError, PictureInfo, Shards, Stored
from gridsearch_core.api.shards import answerer_of

from .group_jobs import GroupJobs
from .limits import Limits

_READERS = 4


class Service:
    def __init__(self, index: Index | Shards, limits: Limits, writable: bool) -> None:
        self.index, self.limits, self.writable = index, limits, writable
        self.answerer = answerer_of(index) if isinstance(index, Index) else None
        self.group_jobs = GroupJobs(index, limits)
        # Apart, so that thumbnails never wait for searches, nor searches for the index's writer lock.
        self.lanes = {"read": Semaphore(_READERS), "search": Semaphore(limits.running), "write": Semaphore(1)}

    def picture(self, picture_id: str) -> PictureInfo:
        """By its id alone: given a string, an `Index` would also follow it as a path."""
        try:
            return self.index.picture(Stored(picture_id))
        except InputError:
            raise HTTPException(404, f"There is no picture '{picture_id}' in the index.") from None


def _turn_in(lane: str) -> Any:
    async def turn(request: Request) -> AsyncIterator[Service]:
        service: Service = request.app.state.service
        if lane == "write" and not service.writable:
            raise HTTPException(403, "This server is read-only: start it with --writable to change the index.")
        async with service.lanes[lane]:
            if await request.is_disconnected():
                raise HTTPException(408, "The client left while its request was waiting.")
            yield service

    # The turn ends with the route, so a client that reads slowly holds up no one.
    return Depends(turn, scope="function")


# A route that takes one of these runs when its turn has come.
Reading = Annotated[Service, _turn_in("read")]
Searching = Annotated[Service, _turn_in("search")]
Writing = Annotated[Service, _turn_in("write")]
