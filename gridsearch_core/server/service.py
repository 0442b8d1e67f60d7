"""What all routes share: the index, the detector, the limits, and the queues for threads."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any, TypeVar

from anyio import Semaphore, from_thread
from fastapi import Depends, HTTPException, Request
from PIL import Image

from gridsearch_core import Detector, Index, InputError, PictureInfo, Progress, Shards
from gridsearch_core.api.browsing import picture_by_id
from gridsearch_core.api.shards import answerer_of

from .group_jobs import GroupJobs
from .limits import Limits

_READERS = 4
_NO_INDEX = "This server has no index: start it with --index."

Part = TypeVar("Part")


class Service:
    def __init__(self, index: Index | Shards | None, detector: Detector | None, limits: Limits, writable: bool) -> None:
        self._index, self._detector, self.limits, self.writable = index, detector, limits, writable
        self.has_index = index is not None
        self.answerer = answerer_of(index, limits) if isinstance(index, Index) else None
        self._group_jobs = None if index is None else GroupJobs(index, limits)
        # Apart, so that thumbnails never wait for searches, nor searches for the index's writer lock.
        self.lanes = {"read": Semaphore(_READERS), "search": Semaphore(limits.running), "write": Semaphore(1)}
        # Nor do quick searches wait for those that take seconds.
        self.lanes["slow"] = Semaphore(max(1, limits.running // 2))
        self.progress: dict[str, Progress] = {}
        """Of the running searches, by their tickets."""

    @property
    def index(self) -> Index | Shards:
        return _present(self._index, _NO_INDEX)

    @property
    def group_jobs(self) -> GroupJobs:
        return _present(self._group_jobs, _NO_INDEX)

    @property
    def detector(self) -> Detector:
        return _present(self._detector, "This server knows no objects: start it with --objects.")

    @property
    def objects(self) -> list[str]:
        return self._detector.names if self._detector else []

    def picture(self, picture_id: str) -> PictureInfo:
        """By its id alone: given a string, an `Index` would also follow it as a path."""
        with suppress(InputError):
            return picture_by_id(self.index, picture_id)
        raise HTTPException(404, f"There is no picture '{picture_id}' in the index.")

    def at_full_size(self, picture: PictureInfo) -> Image.Image:
        """To the pixel, so that coordinates in it are those of the stored picture."""
        return Image.fromarray(self.index.preview(picture.id, max(picture.size)).pixels).resize(picture.size)


def _present(part: Part | None, otherwise: str) -> Part:
    if part is None:
        raise HTTPException(404, otherwise)
    return part


def stop_if_abandoned(request: Request) -> None:
    """For the thread that runs a route."""
    if from_thread.run(request.is_disconnected):
        raise HTTPException(408, "The client left while its request was running.")


@asynccontextmanager
async def taking_turn(request: Request, lane: str) -> AsyncIterator[Service]:
    service: Service = request.app.state.service
    if lane == "write" and not service.writable:
        raise HTTPException(403, "This server is read-only: start it with --writable to change the index.")
    async with service.lanes[lane]:
        if await request.is_disconnected():
            raise HTTPException(408, "The client left while its request was waiting.")
        yield service


def _turn_in(lane: str) -> Any:
    async def turn(request: Request) -> AsyncIterator[Service]:
        async with taking_turn(request, lane) as service:
            yield service

    # The turn ends with the route, so a client that reads slowly holds up no one.
    return Depends(turn, scope="function")


# A route that takes one of these runs when its turn has come.
Reading = Annotated[Service, _turn_in("read")]
Searching = Annotated[Service, _turn_in("search")]
Writing = Annotated[Service, _turn_in("write")]
