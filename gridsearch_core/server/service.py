"""What all routes share: the index, the limits, and the queues for threads."""

from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any, Protocol

from anyio import Semaphore
from fastapi import Depends, HTTPException, Request

from gridsearch_core import Box, IndexInfo, InputError, Listing, Picture, PictureInfo, SearchResult, Stored

from .limits import Limits

_READERS = 4


class ReadableIndex(Protocol):
    """The methods of `Index` that a read-only server calls."""

    def info(self) -> IndexInfo: ...
    def presets(self) -> list[str]: ...
    def metadata_values(self, key: str, /) -> dict[str, int]: ...
    def pictures(self, start: int, count: int, /, *, containing: str = "", where: Any = None) -> Listing: ...
    def picture(self, picture_id: Stored, /) -> PictureInfo: ...
    def preview(self, picture_id: str, longest: int, box: Box | None, /) -> Picture: ...
    def search(
        self,
        query: Sequence[Any],
        /,
        *,
        top: int = ...,
        negatives: Sequence[Any] = ...,
        where: Any = ...,
        instances: int = ...,
        mirror: bool = ...,
        config: str | None = ...,
        score_maps: bool = ...,
    ) -> SearchResult: ...


class Service:
    def __init__(self, index: ReadableIndex, limits: Limits, writable: bool) -> None:
        self.index, self.limits, self.writable = index, limits, writable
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
