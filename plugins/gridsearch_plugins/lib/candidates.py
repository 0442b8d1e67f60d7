"""For rerankers that change hundreds of candidates."""

from typing import Any

from gridsearch_core.plugin import Candidate


def changed(candidate: Candidate, **changes: Any) -> Candidate:
    """`dataclasses.replace` in a fifth of the time. It does not check the names."""
    copy = object.__new__(type(candidate))
    object.__setattr__(copy, "__dict__", candidate.__dict__ | changes)
    return copy
