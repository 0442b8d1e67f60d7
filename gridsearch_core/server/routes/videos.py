"""The files of indexed videos, in the ranges that a player asks for."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePath
from typing import BinaryIO

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from gridsearch_core import InputError
from gridsearch_core.api.browsing import open_video

from .. import schemas
from ..forms import PictureId
from ..service import Reading

# Any name can hold a video, `page.html` too, so the type never comes from the system's table.
_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".3gp": "video/3gpp",
    ".webm": "video/webm",
    ".mkv": "video/x-matroska",
    ".avi": "video/x-msvideo",
    ".mpg": "video/mpeg",
    ".mpeg": "video/mpeg",
}
_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)
_CHUNK = 1 << 18

router = APIRouter()


@router.head("/video", include_in_schema=False)
@router.get(
    "/video",
    response_class=Response,
    responses=schemas.content("*/*") | {206: {"description": "The bytes that the Range header asked for."}},
)
def video(video_id: PictureId, request: Request, service: Reading) -> Response:
    """The file of an indexed video, given a hit's `video`."""
    with ExitStack() as unless_sent:
        try:
            file = unless_sent.enter_context(open_video(service.index, video_id))
        except InputError as error:
            raise HTTPException(404, str(error)) from None
        status = os.fstat(file.fileno())
        size, tag = status.st_size, f'"{status.st_size:x}-{status.st_mtime_ns:x}"'
        part = _asked(request.headers.get("range", ""), size) if request.headers.get("if-range", tag) == tag else None
        sent = part or range(size)
        headers = {
            "Content-Type": _TYPES.get(PurePath(video_id).suffix.lower(), "application/octet-stream"),
            "Content-Length": str(len(sent)),
            "Accept-Ranges": "bytes",
            "ETag": tag,
        } | ({"Content-Range": f"bytes {part[0]}-{part[-1]}/{size}"} if part else {})
        unless_sent.pop_all()
    return _FileStream(file, sent if request.method == "GET" else range(0), 206 if part else 200, headers)


def _asked(header: str, size: int) -> range | None:
    """None stands for the whole file, which HTTP allows in answer to several ranges or a malformed one."""
    first, last = found.groups() if (found := _RANGE.fullmatch(header)) else ("", "")
    if not (first or last) or (first and last and int(first) > int(last)):
        return None
    part = range(int(first), min(int(last or size) + 1, size)) if first else range(max(size - int(last), 0), size)
    if not part:
        sentence = f"The range lies outside the video's {size:,} bytes."
        raise HTTPException(416, sentence, {"Content-Range": f"bytes */{size}"})
    return part


class _FileStream(StreamingResponse):
    """Sends from the very file that was checked, where a FileResponse would open its path again."""

    def __init__(self, file: BinaryIO, part: range, status: int, headers: dict[str, str]) -> None:
        self._file = file
        super().__init__(self._chunks(part), status, headers)

    def _chunks(self, part: range) -> Iterator[bytes]:
        self._file.seek(part.start)
        for start in part[::_CHUNK]:
            yield self._file.read(min(_CHUNK, part.stop - start))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)
