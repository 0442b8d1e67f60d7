"""Workers can only be checked against an index that exists, so a run that fails may have made one for nothing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..base.arguments import MANIFEST
from ..base.errors import GridSearchError
from ..store.lock import HOLDER, LOCK, locked
from ..store.manifest import parse_manifest, read_manifest
from .connection import ClusterError


@contextmanager
def leaving_no_empty_index(folder: Path) -> Iterator[None]:
    """On a `ClusterError`, take back an index that was made meanwhile and holds nothing."""
    is_new = not (folder / MANIFEST).exists()
    absent = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        yield
    except ClusterError:
        with suppress(GridSearchError, OSError):  # it would hide why the run failed
            if is_new:
                with locked(folder, 0):
                    if not parse_manifest(folder, read_manifest(folder)).files():
                        for name in (MANIFEST, HOLDER, LOCK):
                            (folder / name).unlink(missing_ok=True)
                for path in absent:
                    path.rmdir()
        raise
