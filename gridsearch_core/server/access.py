"""Who may ask: by which name, from which page, and with which token."""

import hmac
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from fastapi import HTTPException, Request

from gridsearch_core import InputError

_SHORTEST_TOKEN = 16
_AUTHORITY = re.compile(r"(?:([a-z0-9_.-]+)|\[([0-9a-f:.]+)\])(?::[0-9]{1,5})?")


def _name_in(authority: str) -> str | None:
    """Without the port, or the brackets of an IPv6 address."""
    found = _AUTHORITY.fullmatch(authority)
    return (found[1] or found[2]) if found else None


class Access:
    def __init__(self, token: str | None, hosts: Iterable[str]) -> None:
        if token is not None and not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},1000}}", token):
            raise InputError(
                f"A token must have {_SHORTEST_TOKEN} to 1,000 ASCII characters and no spaces: "
                "`openssl rand -hex 16` makes one."
            )
        self._token = token
        # Browsers send a cookie to every port of a host, so it is not the token, and dies with this server.
        self.session = secrets.token_urlsafe()
        self._hosts = {host.lower() for host in hosts}
        for host in self._hosts:
            if _name_in(host) is None:
                raise InputError(f"An allowed host is a name such as search.example.org, and not '{host}'.")
        self._names = {"localhost", "127.0.0.1", "::1", *map(_name_in, self._hosts)}

    def check_site(self, request: Request) -> None:
        """A foreign page reaches a private server through a name that it controls, or by posting a form to it."""
        host = ",".join(request.headers.getlist("host")).lower()
        if (name := _name_in(host)) not in self._names and not _is_own_address(name, request):
            raise HTTPException(403, f"The Host '{host}' is not a name of this server: see --allow-host.")
        for origin in request.headers.getlist("origin"):
            scheme, _, authority = origin.lower().partition("://")
            if scheme not in ("http", "https") or (authority != host and authority not in self._hosts):
                raise HTTPException(403, f"The Origin '{origin}' is not this server, and other sites may not use it.")

    def check_token(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_session = _same(request.cookies.get(cookie_name(request), ""), self.session)
        if not (has_session or self.accepts(given.strip() if scheme.lower() == "bearer" else "")):
            raise unauthorized()

    def accepts(self, token: str) -> bool:
        return self._token is None or _same(token, self._token)


def unauthorized() -> HTTPException:
    sentence = "The token is missing or wrong: send it as 'Authorization: Bearer TOKEN'."
    return HTTPException(401, sentence, {"WWW-Authenticate": "Bearer"})


def cookie_name(request: Request) -> str:
    """By port, so that two servers on one machine keep their sessions."""
    return f"gridsearch-{(request.scope.get('server') or (None, 0))[1]}"


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode()) and given.isascii()


def _is_own_address(name: str | None, request: Request) -> bool:
    """Whether it is the address that the connection came in on, which no one else's DNS can claim."""
    with suppress(ValueError):
        return ip_address(name or "") == ip_address((request.scope.get("server") or [""])[0])
    return False
