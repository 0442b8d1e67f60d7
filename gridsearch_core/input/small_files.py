"""A whole file's bytes, up to a limit."""

from pathlib import Path

from ..base.errors import GridSearchError
from ..base.spelling import on_disk


def read_limited(path: Path, limit: int, error_type: type[GridSearchError]) -> bytes:
    try:
        with (spelt := on_disk(path)).open("rb") as file:
            # A pipe has no size to ask for, so the read is limited as well.
            too_large = spelt.stat().st_size > limit or len(content := file.read(limit + 1)) > limit
    except OSError as error:
        raise error_type(f"Cannot read {path}: {error.strerror}.") from error
    if too_large:
        raise error_type(f"{path} is too large: the limit is {limit / 1e6:g} MB.")
    return content
