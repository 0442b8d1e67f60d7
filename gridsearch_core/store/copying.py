"""Checking and copying all files of one commit, while a writer may go on."""

import os
import shutil
from pathlib import Path

from ..errors import StoreError
from .files import flush, write_file
from .manifest import write_manifest
from .snapshot import Snapshot
from .writer import require_vacant


def verify(folder: Path) -> int:
    """Returns the number of bytes checked."""
    # Opened anew, which checks the manifest and every mapped file as they are on disk now.
    snapshot = Snapshot.latest(folder)
    for segment in snapshot.segments:
        if segment.blob_file:
            segment.blob_file.verify()
    return len(snapshot.text) + sum(file.size for file in snapshot.manifest.files())


def backup(snapshot: Snapshot, target: Path) -> None:
    if target.is_relative_to(snapshot.folder):
        raise StoreError(f"{target} is the index or lies inside it: choose another folder.")
    # Built beside the target and then renamed, so that a backup that was cut short cannot pass for one.
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        require_vacant(target)
        draft.mkdir(parents=True)
        blob_files = [segment.blob_file for segment in snapshot.segments if segment.blob_file]
        for file in snapshot.mapped_files() + blob_files:
            if write_file(draft / file.stored.name, file.chunks()) != file.stored:
                file.verify()
                raise OSError("the copy differs from the original")
        write_manifest(draft, snapshot.manifest)
        draft.rename(target)
        flush(target.parent)
    except OSError as error:
        raise StoreError(f"Cannot write the backup {target}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
