"""Checking and copying all files of one commit, while a writer may go on."""

from contextlib import suppress
from pathlib import Path

from ..errors import StoreError
from .files import explained, flush, write_file
from .lock import HOLDER, LOCK, locked
from .manifest import MANIFEST, NEXT_MANIFEST, write_manifest
from .snapshot import Snapshot
from .writer import DATA_FILE, UNFINISHED_BACKUP, require_vacant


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
    # Written in place, because the target may be a mount point. It is no index until its manifest arrives, last.
    with explained(f"write the backup {target}"):
        if not (target / UNFINISHED_BACKUP).exists():
            require_vacant(target)
        is_new = not target.exists()
        target.mkdir(parents=True, exist_ok=True)
        with locked(target, 0):
            _discard_unfinished(target)
            require_vacant(target)
            try:
                (target / UNFINISHED_BACKUP).touch()
                _copy(snapshot, target)
            finally:
                _discard_unfinished(target)
                if not (target / MANIFEST).exists() and is_new:
                    with suppress(OSError):
                        for name in (LOCK, HOLDER):
                            (target / name).unlink(missing_ok=True)
                        target.rmdir()


def _copy(snapshot: Snapshot, target: Path) -> None:
    for file in snapshot.files():
        if write_file(target / file.stored.name, file.chunks()) != file.stored:
            file.verify()
            raise OSError("the copy differs from the original")
    write_manifest(target, snapshot.manifest)
    flush(target.parent)


def _discard_unfinished(target: Path) -> None:
    if (target / UNFINISHED_BACKUP).exists() and not (target / MANIFEST).exists():
        for path in target.iterdir():
            if path.name == NEXT_MANIFEST or DATA_FILE.fullmatch(path.name):
                path.unlink()
    (target / UNFINISHED_BACKUP).unlink(missing_ok=True)
