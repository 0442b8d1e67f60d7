"""A searcher's side: an index behind `gridsearch serve`, read segment by segment."""

import json
import os
import ssl
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from ..base.arrays import Array, narrowest
from ..base.cache import once
from ..base.errors import InputError, PictureError, QueryError, ShardError
from ..base.results import Box
from ..input.pictures import Picture, checked_box
from ..plugin import Crop
from ..search.stored_pictures import FarSegment
from ..store.entries import Entries
from ..store.manifest import parse_manifest
from ..store.postings import ROW_BITS
from ..store.records import Column
from ..store.segment_reader import Lookup
from ..store.view import View
from .messages import ROUTE, pack, unpack

# Well within a server's queue, which the searchers that share it have to share too.
_CONNECTIONS = 8
# What a server that lacks the route answers.
_NO_ROUTE = (httpx.codes.NOT_FOUND, httpx.codes.METHOD_NOT_ALLOWED, httpx.codes.NOT_IMPLEMENTED)


def _certificates_setting() -> str | None:
    """The variable from which httpx takes the certificates to trust, with its value."""
    return next((f"{name}={os.environ[name]}" for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if os.getenv(name)), None)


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
        return f"answered {status}: {json.loads(body)['error'].removesuffix('.')}"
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
        token = (token or "").strip()  # httpx refuses a header that ends in a space, with an error that quotes it
        if not (token.isascii() and token.isprintable()):
            raise InputError("A token has only printable ASCII characters.")
        try:
            if httpx.URL(url).userinfo:
                raise InputError("A shard's URL cannot hold a password: give the token on its own.")
            self._trust = _trust(httpx.URL(url))
        except httpx.InvalidURL as error:
            raise InputError(f"'{url}' is not a URL: {error}.") from None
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

    def ask(
        self, head: Mapping[str, Any], arrays: Mapping[str, Array | None] | None = None, *, bulk: bool = False
    ) -> tuple[dict[str, Any], dict[str, Array]]:
        """A `bulk` answer may take any time, as long as it keeps coming."""
        deadline, late = time.monotonic() + self._timeout, f"did not answer within {self._timeout:g} seconds"
        try:
            with self._client.stream("POST", ROUTE, content=pack(head, arrays)) as response:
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
        with suppress(ValueError, KeyError, TypeError):
            if response.is_success:
                return unpack(b"".join(pieces))
        raise ShardError(self.name, _refusal(response, b"".join(pieces)))

    def expect(self, is_sound: object) -> None:
        """Kernels do not check bounds, so an answer must be known to fit before they read it."""
        if not is_sound:
            raise ShardError(self.name, "sent an answer that does not fit the request")


class RemoteSegment(FarSegment):
    """It holds the table of its pictures. A segment never changes, so that is fetched once."""

    def __init__(self, link: Link, file: str) -> None:
        self._link, self.file = link, file
        _, arrays = link.ask({"ask": "table", "file": file}, bulk=True)
        self.working_sizes = arrays["sizes"]
        self.blank = set(arrays["blank"].tolist())
        """The pictures that had been removed by then, whose entries are empty."""
        self.starts, entries = (
            {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
            for prefix in ("starts/", "entry/")
        )
        self.entries = Entries(entries)
        link.expect(self.blank <= set(range(len(self))))
        link.expect(all(len(starts) == len(self) + 1 for starts in self.starts.values()))

    def lookup(self, field: str, terms: Array, near: Array | None = None) -> Lookup:
        found = Lookup(**{"payload": None} | self._ask("lookup", field, terms=terms, near=near))  # type: ignore[arg-type]
        starts, stops, postings, *beside = found
        self._link.expect(
            starts.shape == stops.shape == terms.shape
            and ((starts >= 0) & (starts <= stops) & (stops <= len(postings))).all()
            and all(array is None or len(array) == len(postings) for array in beside)
            and postings.max(initial=0) >> ROW_BITS < len(self)
        )
        return found

    def take(self, column: str, number: Array, row: Array) -> Array:
        return self._rows("take", column, column, number, row)

    def payloads(self, field: str, number: Array, row: Array) -> Array:
        return self._rows("payloads", field, Column.PAYLOAD.of(field), number, row)

    def runs(self, column: str, numbers: Array) -> Array:
        values = self._ask("runs", column, number=numbers)["values"]
        self._link.expect(len(values) == self.lengths(column)[numbers].sum())
        return values

    def picture(self, number: int, longest: int, box: Box | None = None, margin: float = 0) -> Picture:
        entry = self.entries[number]
        options = {"longest": longest, "box": None if box is None else checked_box(box, *entry.size), "margin": margin}
        head, arrays = self._link.ask({"ask": "picture", "file": self.file, "number": number, **options})
        if "unreadable" in head:
            raise PictureError(entry.id, head["unreadable"])
        if "refused" in head:
            raise QueryError(head["refused"])
        size, origin, place = (tuple(head[name]) for name in ("size", "origin", "box"))
        return Picture(arrays["pixels"].copy(), arrays.get("mask"), size, head["scale"], origin, place)

    def crops(self, numbers: Array, boxes: Array, longest: int, grey: bool) -> list[Crop | None]:
        request = {"ask": "crops", "file": self.file, "longest": longest, "grey": grey}
        covered, pixels = self._link.ask(request, {"number": numbers, "boxes": boxes})
        return [
            Crop(pixels[n].copy(), tuple(covered[n])) if n in pixels else None for n in map(str, range(len(numbers)))
        ]

    def content(self, number: int) -> str:
        return f"{self.file}/{number}"

    def changed(self, numbers: Array) -> list[bool]:
        values = self._ask("changed", "", number=numbers)["values"]
        self._link.expect(values.shape == numbers.shape)
        return list(map(bool, values))

    def _rows(self, ask: str, name: str, column: str, number: Array, row: Array) -> Array:
        if ((row < 0) | (row >= self.lengths(column)[number])).any():
            raise IndexError("no such row in the picture")
        values = self._ask(ask, name, number=narrowest(number), row=narrowest(row))["values"]
        self._link.expect(len(values) == len(number))
        return values

    def _ask(self, ask: str, name: str, **arrays: Array | None) -> dict[str, Array]:
        return self._link.ask({"ask": ask, "file": self.file, "name": name}, arrays)[1]


class RemoteSnapshot(View[RemoteSegment]):
    def __init__(self, link: Link, text: bytes, earlier: "RemoteSnapshot | None") -> None:
        self._link, self.text = link, text
        manifest = parse_manifest(Path(), text)
        known = {segment.file: segment for segment in (earlier.segments if earlier is not None else ())}
        segments, listed = [], []
        for files in manifest.segments:
            # A restore can bring removed pictures back, and a removal can come between the manifest and the table.
            if (segment := known.get(files.arrays.name)) is None or not segment.blank.issubset(files.deleted):
                segment = RemoteSegment(link, files.arrays.name)
            segments.append(segment)
            listed.append(files.model_copy(update={"deleted": tuple(segment.blank.union(files.deleted))}))
        super().__init__(link.name, manifest.model_copy(update={"segments": tuple(listed)}), segments)

    @classmethod
    def latest(cls, link: Link, earlier: "RemoteSnapshot | None") -> "RemoteSnapshot":
        _, arrays = link.ask({"ask": "manifest"})
        link.expect("text" in arrays)
        text = arrays["text"].tobytes()
        return earlier if earlier is not None and earlier.text == text else cls(link, text, earlier)

    @once
    def trained(self) -> Mapping[str, Array]:
        file = self.manifest.vocabulary.file
        return self._link.ask({"ask": "vocabulary", "file": file.name}, bulk=True)[1] if file else {}
