"""Reading that other threads cannot upset.

Some releases of Python 3.11 and 3.12 keep one count of depth for all threads that use `ast`. A parse that the garbage
collector interrupts then fails with `SystemError` if another thread parses meanwhile (python/cpython#106905).
`np.load` is such a parse, for each array's header.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np

from .arrays import Array

Parsed = TypeVar("Parsed")

_NPY_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(.\w+)', 'fortran_order': (True|False), 'shape': \(([\d, ]*)\), \} *\n", re.DOTALL
)
_TRIES = 5


def saved_array(saved: bytes) -> Array:
    """What `np.save` wrote for numbers or text. Workers read one for each picture, so it upsets no other parse."""
    if not (header := _NPY_HEADER.match(saved)):
        raise ValueError("These bytes are no saved array of numbers or text.")
    shape = [int(length) for length in header[3].replace(b",", b" ").split()]
    values = np.frombuffer(saved, header[1].decode(), math.prod(shape), header.end()).copy()
    return values.reshape(shape, order="F" if header[2] == b"True" else "C")


def undisturbed(parse: Callable[[], Parsed]) -> Parsed:
    """For what only `ast` can read. A lock would not hold back the host's threads."""
    for _ in range(_TRIES - 1):
        with suppress(SystemError):
            return parse()
    return parse()
