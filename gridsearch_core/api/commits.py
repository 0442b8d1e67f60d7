"""Telling whether an index has changed, for those who remember a result."""

import xxhash

from ..search import questions
from .reader import Reader


def commit_of(index: Reader) -> str:
    """Equal to an earlier one, from any process, only if the index holds the same."""
    marks = index._reading(lambda members: members.ask_all(questions.commit_mark))
    return xxhash.xxh3_64_hexdigest("".join(marks.values()).encode())
