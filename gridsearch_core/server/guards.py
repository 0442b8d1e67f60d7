"""The checks that every request passes before a route sees it. A new route is guarded unless it is listed here."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import Access
from .limits import Limits
from .responses import refusal

_OPEN_PATHS = ("/", "/openapi.json", "/api/health", "/api/session")
_OPEN_BODY_BYTES = 8000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # A browser may keep an answer, but must ask whether it still holds.
    "Cache-Control": "private, no-cache",
}


class Guards:
    """ASGI middleware. Nothing of a body is read until the site, the token and the queue have been checked."""

    def __init__(self, app: ASGIApp, access: Access, limits: Limits) -> None:
        self._app, self._access, self._limits = app, access, limits
        self._admitted: Counter[bool] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, path = Request(scope), scope["path"].removeprefix(scope.get("root_path", ""))
        is_open = path in _OPEN_PATHS or path.startswith("/static/")
        with ExitStack() as held:
            try:
                self._access.check_site(request)
                if not is_open:
                    self._access.check_token(request)
                    held.enter_context(self._place(is_read=request.method in ("GET", "HEAD")))
                receive = self._limited(request, receive, _OPEN_BODY_BYTES if is_open else self._limits.upload_bytes)
                answer = self._app
            except HTTPException as error:
                answer = refusal(error.status_code, error.detail, error.headers)
            await answer(scope, receive, send_with_headers)

    @contextmanager
    def _place(self, is_read: bool) -> Iterator[None]:
        most = self._limits.reading if is_read else self._limits.running + self._limits.waiting
        if self._admitted[is_read] >= most:
            sentence = f"The server is busy with {most:,} requests: try again shortly."
            raise HTTPException(503, sentence, {"Retry-After": "1"})
        self._admitted[is_read] += 1
        try:
            yield
        finally:
            self._admitted[is_read] -= 1

    def _limited(self, request: Request, receive: Receive, most: int) -> Receive:
        """Bytes are counted as they come, since a chunked body declares no length."""
        too_large = f"The request is too large: the limit is {most:,} bytes."
        if (declared := request.headers.get("content-length", "")).isdecimal() and float(declared) > most:
            raise HTTPException(413, too_large)
        seconds, received = self._limits.upload_seconds, 0
        deadline: float | None = asyncio.get_running_loop().time() + seconds

        async def limited() -> Message:
            nonlocal received, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The request did not arrive within {seconds:g} seconds.") from None
            if (received := received + len(message.get("body", b""))) > most:
                raise HTTPException(413, too_large)
            if not message.get("more_body"):
                deadline = None
            return message

        return limited
