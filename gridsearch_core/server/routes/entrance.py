"""The routes that need no token, and wait for no thread."""

from fastapi import APIRouter, Request, Response

from .. import schemas
from ..access import Access, cookie_name, unauthorized
from ..forms import SessionForm
from ..responses import Json

router = APIRouter()


@router.get("/health", response_model=schemas.Health, openapi_extra={"security": [{}]})
async def health() -> Json:
    """Answers as long as the server runs, however busy it is."""
    return Json({"status": "ok"})


@router.post("/session", status_code=204, openapi_extra={"security": [{}]})
async def session(form: SessionForm, request: Request) -> Response:
    """Trades the token for a cookie, with which a browser can load previews."""
    access: Access = request.app.state.access
    if not access.accepts(form.token):
        raise unauthorized()
    response = Response(status_code=204)
    # Behind a proxy, only the Origin tells that the browser speaks HTTPS.
    secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
    response.set_cookie(cookie_name(request), access.session, httponly=True, samesite="strict", secure=secure)
    return response
