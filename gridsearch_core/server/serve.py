"""From an application to a server that answers."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from gridsearch_core import Detector, Index, InputError, Shards, Stored

_WARM_UP_TRIES = 20


def listen(host: str, port: int, *, has_token: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise InputError(f"Cannot listen on '{host}': it is not a known name or address.") from None
    if not (has_token or ip_address(address[0]).is_loopback):
        raise InputError(f"Other machines can reach {host}, so it needs a token: set GRIDSEARCH_TOKEN or --token-file.")
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}; try another --port or --host.") from None
    # Connections inherit it. Without it, a body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def warm_up(index: Index | Shards | None, detector: Detector | None = None) -> None:
    """Load or compile the kernels. A picture of the index finds itself, and so passes through every stage."""
    if detector and detector.names and (icon := detector.icon(detector.names[0])):
        detector.detect(icon.pixels)
    if index is None:
        return
    index.presets()
    for picture in index.pictures(0, _WARM_UP_TRIES).pictures:
        with suppress(InputError):  # it has no pixels to be read, or no features
            index.search([Stored(picture.id)], score_maps=True)
            return


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until interrupted. Requests that are under way get some time to finish."""
    config = uvicorn.Config(
        app, log_level="warning", ws="none", server_header=False, timeout_keep_alive=75, timeout_graceful_shutdown=10
    )
    uvicorn.Server(config).run([listener])
