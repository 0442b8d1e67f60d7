"""The bytes between a searcher and a shard: a line of JSON, then the arrays that it mentions."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from functools import cache
from typing import Any, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from ..base.arrays import Array

ROUTE = "api/shard/v2"
"""A change that either side of an earlier release would misread needs a new version."""

_TYPES = {
    name: np.dtype(f"<{name}") for name in ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
}


@dataclass(frozen=True)
class Asked:
    question: str
    arguments: list[Any]


@dataclass(frozen=True)
class Answered:
    manifest: str
    """The shard's, as JSON and without its segments, so that every answer shows whether it still fits."""
    contents: str | None
    """The digest of those segments."""
    answer: Any = None
    error: tuple[str, list[str]] | None = None
    """The name of its class, and its arguments."""


def pack(value: object) -> bytes:
    """Of dataclasses, arrays, times and what JSON has."""
    arrays: list[bytes] = []

    def plain(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            arrays.append(part.astype(_TYPES[name := part.dtype.str[1:]], copy=False).tobytes())
            # No value of a user's metadata is a mapping, so none can pass for this.
            return {"array": {"type": name, "shape": part.shape}}
        if is_dataclass(part):
            return {field.name: getattr(part, field.name) for field in fields(part)}
        if isinstance(part, BaseModel):
            return part.model_dump(mode="json")
        if isinstance(part, datetime):
            return part.isoformat()
        return part.item() if isinstance(part, np.generic) else dict(part)

    return b"".join([json.dumps(value, default=plain, separators=(",", ":")).encode(), b"\n", *arrays])


def unpack(message: bytes) -> Any:
    """Dataclasses come back as dicts, for `typed`. Raises ValueError."""
    at = start = message.index(b"\n") + 1

    def restored(part: dict[str, Any]) -> Any:
        nonlocal at
        if not (len(part) == 1 and isinstance(form := part.get("array"), dict) and form.keys() == {"type", "shape"}):
            return part
        if min(form["shape"], default=0) < 0:
            raise ValueError("an array has a negative length")
        array: Array = np.frombuffer(message, _TYPES[form["type"]], math.prod(form["shape"]), at)
        at += array.nbytes
        return array.reshape(form["shape"]).astype(array.dtype.newbyteorder("="))

    try:
        return json.loads(message[:start], object_hook=restored)
    except (TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"it is malformed ({error})") from error


def typed(value: Any, kind: Any) -> Any:
    """What was unpacked, checked and with its classes. Raises ValueError."""
    return _adapter(kind).validate_python((value,))[0]


@cache
def signature_of(question: Callable[..., Any]) -> tuple[Any, Any]:
    """The type of its arguments as a tuple, but for the first, which is whoever is asked. Then that of its answer."""
    hints, names = get_type_hints(question), question.__code__.co_varnames[1 : question.__code__.co_argcount]
    return tuple[*(hints[name] for name in names)], hints["return"]  # type: ignore[misc]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))
