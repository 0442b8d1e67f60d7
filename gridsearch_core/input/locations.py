"""A file on this machine or behind a URL, and the few things that are asked of either."""

import errno
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

import xxhash

from ..base.arguments import CREDENTIALS
from ..base.errors import InputError
from ..base.installation import needing_extra
from ..base.system import changed_at, scratch_folder

_URL = re.compile(r"(\w+::)*[a-zA-Z][a-zA-Z0-9+.-]+://")
_MAY_HOLD_CREDENTIALS = re.compile(rf"://{CREDENTIALS}|\?|::(?![\w:]*\])", re.DOTALL)
# Each file system has its own name for what changes with an object's content.
_VERSION_KEYS = (
    "ETag",
    "etag",
    "md5Hash",
    "LastModified",
    "last_modified",
    "Last-Modified",
    "mtime",
    "updated",
    "created",
)


@dataclass(frozen=True, order=True)
class Url:
    text: str
    stamp: tuple[int, ...] | None = field(default=None, compare=False)
    """From the listing that found it, which spares a request for each file."""

    def __str__(self) -> str:
        return self.text


Location = Path | Url


def is_url(name: object) -> bool:
    return isinstance(name, str) and bool(_URL.match(name))


def location_of(name: str) -> Location:
    return Url(name) if is_url(name) else Path(name)


def suffix_of(name: object) -> str:
    """In lower case. That of a compressed file has the one before it too, as in `.tar.gz`."""
    suffixes = PurePath(str(name).lower()).suffixes or [""]
    return "".join(suffixes[-2:]) if suffixes[-1] in (".gz", ".bz2", ".xz") else suffixes[-1]


@contextmanager
def _file_system(url: str) -> Iterator[tuple[Any, str]]:
    """With the path in it. Failures come as OSError."""
    with needing_extra("cloud", "Reading a URL", InputError):
        import fsspec

        if url.startswith(("s3://", "s3a://")):
            import_module("s3fs")  # other packages bring fsspec without it
    try:
        system, path = fsspec.core.url_to_fs(url)
        system.invalidate_cache()
        yield system, path
    except FileNotFoundError:
        raise
    except Exception as error:  # each service's client has errors of its own
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise OSError(errno.EIO, " ".join(cause.split()).rstrip(".")) from None


def _stamp_from(info: Mapping[str, Any]) -> tuple[int, ...]:
    version = next((str(info[key]) for key in _VERSION_KEYS if key in info), "")
    return int(info.get("size") or 0), xxhash.xxh3_64_intdigest(version.encode()) >> 1, 0


def listing(url: str) -> tuple[str, list[Url]]:
    """The URL in its usual spelling, and the file that it names or all those below it."""
    if _MAY_HOLD_CREDENTIALS.search(url):
        scheme = url.partition("://")[0]
        raise InputError(
            f"The {scheme}:// URL has a user name, a query or '::'. URLs are stored as ids, so give a plain one, and "
            "keep credentials in the environment."
        )
    try:
        with _file_system(url) as (system, path):
            # fsspec would download a file on a web server to look for links in it.
            is_download = url.startswith(("http://", "https://")) and system.info(path).get("mimetype") != "text/html"
            found = ({} if is_download else system.find(path, detail=True)) or {path: system.info(path)}
            return system.unstrip_protocol(path).rstrip("/"), [
                Url(system.unstrip_protocol(name), _stamp_from(info) if info.keys() & _VERSION_KEYS else None)
                for name, info in found.items()
                if info.get("type") == "file" and not name.endswith("/")
            ]
    except FileNotFoundError:
        raise InputError(f"{url} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read {url}: {error.strerror or error}.") from None


def stamp_of(location: Location) -> tuple[int, ...]:
    """Three numbers that change when the file does. The first is its size."""
    if isinstance(location, Path):
        status = location.stat()
        return status.st_size, status.st_mtime_ns, changed_at(location, status)
    if location.stamp:
        return location.stamp
    with _file_system(location.text) as (system, path):
        return _stamp_from(system.info(path))


@contextmanager
def scratch_file(name: object) -> Iterator[Path]:
    """A path with the suffix of `name`, in a folder that is deleted afterwards."""
    with scratch_folder() as folder:
        yield Path(folder, "file" + re.sub(r"[^\w.]", "", suffix_of(name), flags=re.ASCII)[:16])


@contextmanager
def local_copy(location: Location) -> Iterator[Path]:
    if isinstance(location, Path):
        yield location
        return
    with scratch_file(location) as copy:
        with _file_system(location.text) as (system, path):
            system.get_file(path, str(copy))
        yield copy


def digest_of(location: Location) -> str:
    with local_copy(location) as path, path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def digest_of_bytes(content: bytes) -> str:
    """That of a file with this content."""
    return hashlib.sha256(content).hexdigest()[:32]


def has_vanished(name: str) -> bool:
    """Not if the file system merely will not say. A file that a link now leads to has another id."""
    try:
        if is_url(name):
            return not stamp_of(Url(name))
        return os.path.realpath(name, strict=True) != name
    except (FileNotFoundError, NotADirectoryError):
        return not os.path.lexists(name)
    except (OSError, InputError):
        return False


def size_of(location: Location) -> int:
    with suppress(OSError):  # reading it will report the cause
        return max(1, stamp_of(location)[0])
    return 1
