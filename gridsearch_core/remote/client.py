"""A searcher's side: asking an index behind `gridsearch serve`."""

import json
import os
import ssl
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from ..base import errors
from ..base.arguments import BETWEEN_REPLICAS, refuse_credentials
from ..base.errors import GridSearchError, InputError, ShardError
from ..search import questions
from ..store.manifest import Manifest
from .messages import ROUTE, Answered, Asked, pack, signature_of, typed, unpack

# Their answers grow with the index, and may take any time as long as they keep coming.
_BULK = (questions.vocabulary, questions.picture_ids)
# Well within a server's queue, which the searchers that share it have to share too.
_CONNECTIONS = 8
# What a server that lacks the route answers.
_NO_ROUTE = (httpx.codes.NOT_FOUND, httpx.codes.METHOD_NOT_ALLOWED, httpx.codes.NOT_IMPLEMENTED)
_WRONG_TOKEN = "The token is missing or wrong: give the command GRIDSEARCH_TOKEN, or `Shards.open` its `token`"
_PORTS = range(1, 1 << 16)  # the system would take a larger number modulo 65,536, and so send the token elsewhere


def _certificates_setting() -> str | None:
    """The variable from which httpx takes the certificates to trust, with its value."""
    return next((f"{name}={os.environ[name]}" for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if os.getenv(name)), None)


def _checked(url: str) -> httpx.URL:
    if url.count("://") > 1 or "|" in url:
        raise InputError(
            "A shard's address is not one URL. Give each shard on its own, and its replicas as a list in Python, or as "
            f"'A{BETWEEN_REPLICAS}B' to a command."
        )
    refuse_credentials(url)
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InputError(f"'{url}' is not a URL: {error}.") from None
    if not parsed.host:
        raise InputError(f"'{url}' is not a URL: it names no host.")
    if parsed.port is not None and parsed.port not in _PORTS:
        raise InputError(f"'{url}' is not a URL: a port is a number from 1 to {_PORTS[-1]}.")
    return parsed


def _trust(url: httpx.URL) -> ssl.SSLContext:
    if url.scheme != "https":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, so nothing is loaded into it
    setting = _certificates_setting()
    try:
        # OpenSSL takes a list of folders, and does not say if there is none of them.
        if setting and setting.startswith("SSL_CERT_DIR"):
            folders = os.environ["SSL_CERT_DIR"].split(os.pathsep)
            if not any(Path(folder).is_dir() for folder in folders if folder):
                raise NotADirectoryError("there is no such folder")
        return httpx.create_ssl_context()
    except OSError as error:
        cause = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror or error
        source = f"{setting} ({cause}): correct that variable or unset it" if setting else f"certifi ({cause})"
        raise InputError(f"Cannot load the certificates for {url} from {source}.") from None


def _refusal(response: httpx.Response, body: bytes) -> str:
    """Why an answer is of no use, as the end of a sentence about the shard."""
    status = response.status_code
    if response.is_success or status in _NO_ROUTE:
        return f"is not a gridsearch server that has {ROUTE}: it answered {status}"
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        sentence = json.loads(body)["error"].removesuffix(".")
        return f"answered {status}: {_WRONG_TOKEN if status == httpx.codes.UNAUTHORIZED else sentence}"
    answer = f"answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if response.has_redirect_location:
        return f"{answer}: give the URL that it has moved to, {response.headers['Location'].removesuffix(ROUTE)}"
    return f"{answer}, which comes from a proxy or another program at that address"


def _close_own(clients: Mapping[int, httpx.Client]) -> None:
    if client := clients.get(os.getpid()):
        client.close()


class Link:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        self.name, self._timeout = url, timeout
        self.contents: str | None = None
        """Those of its index, as of the last answer."""
        token = (token or "").strip()  # httpx refuses a header that ends in a space, with an error that quotes it
        if not (token.isascii() and token.isprintable()):
            raise InputError("A token has only printable ASCII characters.")
        self._trust = _trust(_checked(url))
        self._headers = {"Content-Type": "application/octet-stream"} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )
        self._clients: dict[int, httpx.Client] = {}
        # Not on `Shards.close`, which lets running searches finish.
        weakref.finalize(self, _close_own, self._clients)

    @property
    def _client(self) -> httpx.Client:
        """One for each process. A forked child that used its parent's connections could read its parent's answers."""
        if (process := os.getpid()) not in self._clients:
            # With a transport of its own it uses no proxy from the environment, which would see the token.
            transport = httpx.HTTPTransport(verify=self._trust, limits=httpx.Limits(max_connections=_CONNECTIONS))
            client = httpx.Client(base_url=self.name, headers=self._headers, timeout=self._timeout, transport=transport)
            self._clients.setdefault(process, client)
        return self._clients[process]

    def ask(self, question: Callable[..., Any], arguments: Sequence[object]) -> tuple[Manifest, Any]:
        """The shard's manifest, and its answer or the error that the question raised there."""
        response, body = self._post(pack(Asked(question.__name__, list(arguments))), question in _BULK)
        if not response.is_success:
            raise ShardError(self.name, _refusal(response, body))
        try:
            answered = typed(unpack(body), Answered)
            manifest = Manifest.model_validate(json.loads(answered.manifest))
            self.contents = answered.contents
            if answered.error:
                return manifest, self._error(*answered.error)
            return manifest, typed(answered.answer, signature_of(question)[1])
        except (ValueError, TypeError, AttributeError):
            raise ShardError(self.name, _refusal(response, body)) from None

    def _error(self, kind: str, arguments: list[str]) -> GridSearchError:
        error: GridSearchError = getattr(errors, kind, InputError)(*arguments)
        return error if isinstance(error, InputError) else type(error)(f"The shard {self.name} cannot search: {error}")

    def _post(self, message: bytes, bulk: bool) -> tuple[httpx.Response, bytes]:
        deadline, late = time.monotonic() + self._timeout, f"did not answer within {self._timeout:g} seconds"
        try:
            with self._client.stream("POST", ROUTE, content=message) as response:
                pieces = []
                for piece in response.iter_bytes():
                    pieces.append(piece)
                    if not bulk and time.monotonic() > deadline:
                        raise ShardError(self.name, late)
        except httpx.TimeoutException:
            raise ShardError(self.name, late) from None
        except (httpx.HTTPError, UnicodeError) as error:
            cause = str(error).removesuffix(".")
            if "CERTIFICATE_VERIFY_FAILED" in cause and (setting := _certificates_setting()):
                cause += f"; the trusted certificates are those of {setting}"
            raise ShardError(self.name, f"cannot be reached: {cause}") from error
        return response, b"".join(pieces)
