"""Checks on the arguments of the public API."""

import math
import operator
import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from .errors import InputError
from .results import Box
from .spelling import on_disk

PathSource = str | os.PathLike[str]
ConfigSource = PathSource | Mapping[str, Any]

FRAME_EVERY = 0.5
"""Seconds between the frames that are sampled from a video."""
TOP = 20
"""The hits that a search gives unless it is asked for another number."""

SHARD_TIMEOUT = 30.0
BETWEEN_REPLICAS = " | "
MANIFEST = "gridsearch-manifest.json"
"""The file that makes a folder an index."""
_SCHEME = re.compile(r"\s*[A-Za-z][A-Za-z0-9+]+:[/\\]")  # a `Path` keeps one of the slashes, and a drive has one letter
_HOST_AND_PORT = re.compile(r"[^/]*:\d+/?")
CREDENTIALS = r"[^/]*(@|:(?!\d+/).*@)"
"""After a URL's scheme. A secret may have slashes in it, and a path an @."""
_WITH_CREDENTIALS = re.compile(rf"(.*:[/\\]+|(?!.*:[/\\]))(?!\[[\w:]+\](:\d+)?/){CREDENTIALS}", re.DOTALL)


def listed(names: PathSource | Iterable[PathSource]) -> list[PathSource]:
    """One name, or several."""
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str | bytes) else [names]


class NamedBytes(bytes):
    """The content of an uploaded file, which messages call by that file's name."""

    name = ""


def name_of(source: object, otherwise: str) -> str:
    """What a message calls a file, or something in memory."""
    if isinstance(source, NamedBytes):
        return source.name or otherwise
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def resolved(path: PathSource) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"{path!r} is not a path.")
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on an unknown user)
    return Path(os.path.realpath(on_disk(expanded)))


def is_address(path: PathSource) -> bool:
    """Whether it is no folder, and looks like a URL, with or without its scheme."""
    is_folder = os.path.isdir(resolved(path))  # noqa: PTH112 (pathlib can raise)
    return not is_folder and bool(_SCHEME.match(os.fspath(path)) or _HOST_AND_PORT.fullmatch(os.fspath(path)))


def refuse_credentials(address: PathSource) -> None:
    """Before any message can quote the address."""
    if _WITH_CREDENTIALS.match(os.fspath(address)):
        raise InputError("The URL of an index cannot hold a password or a user name: give the token on its own.")


def index_folder(path: PathSource) -> Path:
    """Refuses a URL, which would otherwise become a new folder here, with a name such as `http:`."""
    folder = resolved(path)
    if _SCHEME.match(os.fspath(path)) and is_address(path):
        refuse_credentials(path)
        raise InputError(
            f"{os.fspath(path)} is a URL, but this needs an index's folder. To change the index of a server, give its "
            "folder on that machine, or use its HTTP API."
        )
    return folder


def at_least_one(name: str, value: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise InputError(f"'{name}' must be a whole number of at least 1, not {value!r}.")
    if most is not None and value > most:
        raise InputError(f"'{name}' may be at most {most}, not {value}.")
    return operator.index(value)


def checked_interval(name: str, seconds: float) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0.001 <= float(seconds) <= 86_400:
        raise InputError(f"'{name}' must be a number of seconds from 0.001 to 86400, not {seconds!r}.")
    return round(float(seconds), 3)


def checked_confidence(least: float | None) -> float | None:
    if least is not None and (isinstance(least, bool) or not isinstance(least, Real) or not 0 <= float(least) <= 1):
        raise InputError(f"'min_confidence' must be a number from 0 to 1, not {least!r}.")
    return least


def thread_count(threads: int | None) -> int | None:
    return None if threads is None else at_least_one("threads", threads)


def parse_box(text: str, option: str = "--box") -> Box:
    try:
        x0, y0, x1, y1 = box = tuple(map(float, text.split(",")))
        if all(map(math.isfinite, box)):
            return x0, y0, x1, y1
    except ValueError:
        pass
    raise InputError(f"{option} takes four numbers, x0,y0,x1,y1, such as 40,60,200,140, and not '{text}'.")


def parse_instances(text: str | None, default_all: bool) -> int | None:
    """A typed number of instances, or None for all."""
    if text is None:
        return None if default_all else 1
    if text.strip().lower() == "all":
        return None
    try:
        return at_least_one("instances", int(text))
    except ValueError:
        raise InputError(f"'instances' must be a whole number of at least 1, or 'all', not {text!r}.") from None
