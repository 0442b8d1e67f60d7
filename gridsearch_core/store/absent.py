"""The metadata of files that have left an index without being removed, kept for the day that they come back."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ..base.results import Metadata
from .entries import Stamp
from .files import OpenFile, StoredFile, new_path, write_file


class Absent(NamedTuple):
    stamp: Stamp
    labels: Mapping[str, Metadata]
    """By place, and under "" of all other pictures of the file."""
    is_passed_on: bool
    """Whether a file with its bytes has taken these labels too, because it looked like a move."""


AbsentFiles = Mapping[tuple[str, str], Absent]
"""By the file's name and digest."""


def read_absent(file: OpenFile | None) -> AbsentFiles:
    if file is None:
        return {}
    file.verify()
    rows = json.loads(b"".join(file.chunks()))
    return {(name, digest): Absent(tuple(stamp), labels, passed) for name, digest, stamp, labels, passed in rows}


def write_absent(folder: Path, absent: AbsentFiles) -> StoredFile | None:
    rows = [(*key, *row) for key, row in absent.items()]
    return write_file(new_path(folder, "labels"), [json.dumps(rows).encode()]) if rows else None


def for_copy(absent: AbsentFiles, digests: Iterable[str | None]) -> AbsentFiles:
    """For an index of the files with these digests. The rest would tell of pictures that moved and were removed."""
    held = {digest for (_, digest), row in absent.items() if not row.is_passed_on}.union(digests if absent else ())
    return {key: row for key, row in absent.items() if key[1] in held}
