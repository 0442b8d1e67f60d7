"""Whether a picture's file still holds what was indexed."""

from functools import lru_cache
from pathlib import Path

from ..input.locations import digest_of, is_url, stamp_of
from ..store.entries import Entry, Stamp

# A new owner or permissions are no reason to read a whole film.
_LARGEST_CHECKED_FOR_STATUS = 64_000_000
_path = lru_cache(1 << 12)(Path)  # making one takes longer than asking for its file's status


def has_changed(entry: Entry) -> bool:
    """Not for a file that is away or behind a URL. One is read only if it has its old size and other times."""
    if not ((file := entry.file) and entry.stamp) or is_url(file):
        return False
    try:
        stamp = stamp_of(_path(file))
        if stamp[0] != entry.stamp[0]:
            return True
        compared = 3 if stamp[0] <= _LARGEST_CHECKED_FOR_STATUS else 2
        return stamp[:compared] != entry.stamp[:compared] and _digest(file, stamp) != entry.digest
    except (OSError, ValueError):  # the second is for a name that this locale cannot spell
        return False


@lru_cache(1 << 14)
def _digest(file: str, _stamp: Stamp) -> str:
    return digest_of(Path(file))
