"""Checking and copying all files of one commit, while a writer may go on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..base.arguments import MANIFEST
from ..base.errors import StoreError
from ..base.system import delete_unless_held, flush
from .files import OpenFile, StoredFile, explained, write_file
from .lock import HOLDER, LOCK, locked
from .manifest import NEXT_MANIFEST, Manifest, write_manifest
from .snapshot import Snapshot
from .writer import DATA_FILE, UNFINISHED_BACKUP, require_vacant


def verify(folder: Path) -> int:
    """Returns the number of bytes checked."""
    # Opened anew, which checks the files as they are on disk now.
    snapshot = Snapshot.latest(folder)
    snapshot.check_new()
    for file in filter(None, (snapshot.absent_file, *(segment.blob_file for segment in snapshot.segments))):
        file.verify()
    return len(snapshot.text) + sum(file.size for file in snapshot.manifest.files())


def require_outside(target: Path, index: Path) -> None:
    if target.is_relative_to(index):
        raise StoreError(f"{target} is the index {index} or lies inside it: choose another folder.")


def copy_file(file: OpenFile, path: Path) -> StoredFile:
    copy = write_file(path, file.chunks())
    if (copy.size, copy.checksum) != (file.stored.size, file.stored.checksum):
        file.verify()
        raise OSError("the copy differs from the original")
    return copy.model_copy(update={"extents": file.stored.extents})


@contextmanager
def new_indexes(targets: Sequence[Path], noun: str = "index") -> Iterator[list[Manifest]]:
    """Claims new or empty folders. Write their files, and append each one's manifest to the list that is yielded.

    They are written in place, because a target may be a mount point. None is an index until all are written.
    """
    for target in targets:
        with explained(f"write the {noun} {target}"):
            if (target / MANIFEST).exists() or not (target / UNFINISHED_BACKUP).exists():
                require_vacant(target)
    manifests: list[Manifest] = []
    with ExitStack() as claims:
        for target in targets:
            with explained(f"write the {noun} {target}"):
                claims.enter_context(_claimed(target))
        yield manifests
        for target, manifest in zip(targets, manifests, strict=True):
            with explained(f"write the {noun} {target}"):
                write_manifest(target, manifest)
                flush(target.parent)


@contextmanager
def _claimed(target: Path) -> Iterator[None]:
    is_new = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    with ExitStack() as afterwards, locked(target, 0):
        _discard_unfinished(target)
        require_vacant(target)
        try:
            (target / UNFINISHED_BACKUP).touch()
            yield
        finally:
            with suppress(OSError):  # it would hide why the work ended, and the next attempt tries again
                _discard_unfinished(target)
                if not (target / MANIFEST).exists() and is_new:
                    (target / HOLDER).unlink(missing_ok=True)
                    if delete_unless_held(target / LOCK):
                        target.rmdir()
                    else:
                        afterwards.callback(_delete_unlocked, target)


def _delete_unlocked(target: Path) -> None:
    """For Windows, which keeps the lock's file while we hold it, and likewise if another writer has come."""
    with suppress(OSError):
        delete_unless_held(target / LOCK)
        target.rmdir()


def _discard_unfinished(target: Path) -> None:
    if (target / UNFINISHED_BACKUP).exists() and not (target / MANIFEST).exists():
        for path in target.iterdir():
            if path.name == NEXT_MANIFEST or DATA_FILE.fullmatch(path.name):
                path.unlink()
    (target / UNFINISHED_BACKUP).unlink(missing_ok=True)
