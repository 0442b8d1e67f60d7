"""The threshold for a match, where the user sets one."""

from dataclasses import replace
from typing import Protocol, TypeVar


class _Found(Protocol):
    @property
    def confidence(self) -> float: ...
    @property
    def match(self) -> bool: ...


Found = TypeVar("Found", bound=_Found)


def at_threshold(found: Found, least: float | None) -> Found:
    """A hit or a candidate that is a match if it is at least so sure. With None, the pipeline's verdict stands."""
    if least is None or found.match == (found.confidence >= least):
        return found
    return replace(found, match=not found.match)  # type: ignore[type-var]
