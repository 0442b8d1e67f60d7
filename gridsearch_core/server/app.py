"""The routes, the page and the guards as one ASGI application."""

import mimetypes
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from gridsearch_core import ConfigError, Detector, GridSearchError, Index, InputError, Shards, StoreError
from gridsearch_core.base.installation import DISTRIBUTION

from . import schemas
from .access import Access
from .guards import Guards
from .limits import Limits
from .responses import Json, refusal
from .routes import batches, catalogue, changes, entrance, exports, groups, objects, overlays, searches, shard, videos
from .service import Service

_STATIC = Path(__file__).with_name("static")

# Windows takes these from its registry, where programs often leave text/plain. A browser runs no module of that type.
for _suffix, _type in {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}.items():
    mimetypes.add_type(_type, _suffix)


def create_app(
    index: Index | Shards | None = None,
    *,
    detector: Detector | None = None,
    token: str | None = None,
    writable: bool = False,
    hosts: Iterable[str] = (),
    limits: Limits | None = None,
) -> FastAPI:
    """`writable` needs a `token` and an `Index`. `hosts` are the server's names, besides localhost and its address."""
    if index is None and (writable or detector is None):
        raise InputError("A writable server needs an index." if writable else "A server needs an index or a detector.")
    if writable and token is None:
        raise InputError("A server that can change the index needs a token.")
    if writable and not isinstance(index, Index):
        raise InputError("Shards cannot be changed together: add to one of them, or remove from it.")
    access, limits = Access(token, hosts), limits or Limits()
    app = FastAPI(
        title="gridsearch",
        version=version(DISTRIBUTION),
        docs_url=None,  # both of FastAPI's viewers load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Only describes the token, which the guards check before any of the body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        form_limits={"max_files": limits.files, "max_fields": limits.fields, "max_part_size": limits.field_bytes},
        responses={
            "4XX": {"model": schemas.Refusal, "description": "The request is at fault."},
            503: {"model": schemas.Refusal, "description": "The server is busy, or the index locked or unreadable."},
        },
        exception_handlers={HTTPException: _refused, RequestValidationError: _invalid, GridSearchError: _failed},
    )
    app.state.access, app.state.service = access, Service(index, detector, limits, writable)
    app.add_middleware(Guards, access=access, limits=limits)
    for routes in (entrance, catalogue, videos, searches, exports, batches, overlays, groups, objects, shard, changes):
        app.include_router(routes.router, prefix="/api")
    app.add_route("/", _page)
    app.mount("/static", StaticFiles(directory=_STATIC, check_dir=False))
    return app


async def _page(_: Request) -> FileResponse:
    return FileResponse(_STATIC / "index.html")


async def _refused(request: Request, error: HTTPException) -> Json:
    sentence = error.detail
    if sentence in ("Not Found", "Method Not Allowed"):
        sentence = f"There is no route {request.method} {request.scope['path']}: /openapi.json lists them."
    return refusal(error.status_code, sentence, error.headers)


async def _invalid(_: Request, error: RequestValidationError) -> Json:
    first = error.errors()[0]
    name = next((f"'{part}'" for part in first["loc"][1:] if isinstance(part, str)), "The body")
    if first["type"] == "missing":
        return refusal(400, f"{name} is missing.")
    if first["type"] == "extra_forbidden":
        return refusal(400, f"{name} is not a field of this form: /openapi.json lists them.")
    if "Expected UploadFile" in first["msg"]:
        return refusal(400, f"{name} must be an uploaded file, not text: the server opens no path or URL.")
    return refusal(400, f"{name} is not valid: {first['msg'].removeprefix('Input ')}.")


async def _failed(_: Request, error: GridSearchError) -> Json:
    if isinstance(error, StoreError):
        return refusal(503, str(error), {"Retry-After": "5"})
    return refusal(400 if isinstance(error, InputError | ConfigError) else 500, str(error))
