"""Texts and file names that look the same but are spelt with other characters."""

import os
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# Soft hyphens, spaces of no width and marks of direction, which come along when text is pasted.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_SPACES = re.compile(r"[^\S\t\r\n]+")


def composed(text: str) -> str:
    """An accent is one code point when typed, and often two in a file's name."""
    return unicodedata.normalize("NFC", text)


def tidied(text: str) -> str:
    """As it is seen: composed, with no invisible character, and with single plain spaces, none at its ends."""
    return composed(_SPACES.sub(" ", _INVISIBLE.sub("", text)).strip())


def caseless(text: str) -> str:
    return composed(composed(text).casefold())


def on_disk(path: Path) -> Path:
    """`path` with its accents composed as they are on the disk. A part that has no single such spelling is left."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    folder = on_disk(path.parent)
    with suppress(OSError, ValueError):  # whoever opens the path reports the cause
        spellings = _names_in(folder.absolute(), folder.stat().st_mtime_ns).get(composed(path.name), [])
        if len(spellings) == 1:
            return folder / spellings[0]
    return folder / path.name


@lru_cache(64)
def _names_in(folder: Path, _modified: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in (path.name for path in folder.iterdir() if not path.name.isascii()):
        names.setdefault(composed(name), []).append(name)
    return names
