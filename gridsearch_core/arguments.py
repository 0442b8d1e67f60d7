"""Checks on the arguments of the public API."""

import operator
import os
from pathlib import Path

from .errors import InputError

PathSource = str | os.PathLike[str]


def resolved(path: PathSource) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"{path!r} is not a path.")
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (pathlib raises on an unknown user)


def at_least_one(name: str, value: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise InputError(f"'{name}' must be a whole number of at least 1, not {value!r}.")
    if most is not None and value > most:
        raise InputError(f"'{name}' may be at most {most}, not {value}.")
    return operator.index(value)


def thread_count(threads: int | None) -> int | None:
    return None if threads is None else at_least_one("threads", threads)
