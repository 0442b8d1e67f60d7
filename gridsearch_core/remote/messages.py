"""The bytes between a searcher and a shard: a line of JSON, then the arrays that it lists."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.arrays import Array

ROUTE = "api/shard/v2"
"""A change that either side of an earlier release would misread needs a new version."""

_ALIGNMENT = 64


def pack(head: Mapping[str, Any], arrays: Mapping[str, Array | None] | None = None) -> bytes:
    given = {name: np.ascontiguousarray(array) for name, array in (arrays or {}).items() if array is not None}
    forms = {name: [array.dtype.str, array.shape] for name, array in given.items()}
    pieces: list[Any] = []
    for piece in (json.dumps([head, forms]).encode() + b"\n", *(a.reshape(-1).view(np.uint8) for a in given.values())):
        pieces += piece, bytes(-len(piece) % _ALIGNMENT)
    return b"".join(pieces)


def unpack(message: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    """The arrays are views of the message. Raises ValueError."""
    try:
        at = message.index(b"\n") + 1
        head, forms = json.loads(message[:at])
        arrays = {}
        for name, (kind, shape) in forms.items():
            if np.dtype(kind).kind not in "biuf" or min(shape) < 0:
                raise ValueError(f"'{name}' is not an array of numbers")
            at += -at % _ALIGNMENT
            arrays[name] = np.frombuffer(message, kind, math.prod(shape), at).reshape(shape)
            at += arrays[name].nbytes
        return dict(head), arrays
    except (TypeError, AttributeError, OverflowError, RecursionError, SyntaxError) as error:
        raise ValueError(str(error)) from error
