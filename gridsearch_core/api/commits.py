"""Telling whether an index has changed, for those who remember a result."""

import weakref
from typing import Any

from .reader import Reader


def commit_of(index: Reader[Any]) -> object:
    """Equal to an earlier one only if nothing was committed since. It keeps no file open."""
    return weakref.ref(index._latest().snapshot)
