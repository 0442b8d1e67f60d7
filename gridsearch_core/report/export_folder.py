"""A folder that an export owns. It lists its own files, so that replacing it loses nobody's work."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from gridsearch_core import InputError
from gridsearch_core.base.system import patiently
from gridsearch_core.input.files import EXPORT_MARK
from gridsearch_core.input.locations import digest_of

# What trainers and file browsers leave behind, and make again.
_CACHE_SUFFIXES = (".cache", ".cache3")
_CACHE_NAMES = (".DS_Store", "Thumbs.db", "desktop.ini")


def check_export_folder(path: Path, kind: str, inputs: Iterable[Path] = ()) -> dict[str, Any]:
    """Raises InputError unless `path` is new, empty, or an untouched export of this `kind`, whose notes it returns.

    It may neither hold one of the `inputs` nor lie in one.
    """
    folder = Path(os.path.realpath(path))
    given = [Path(os.path.realpath(each)) for each in inputs]
    mark = _mark_of(folder)
    if not os.path.isdir(folder.parent):  # noqa: PTH112 (pathlib raises where permission is denied)
        cause = "the folder above it does not exist"
    elif os.path.lexists(folder) and not folder.is_dir():
        cause = "that is a file"
    elif around := next(filter(folder.is_relative_to, given), None):
        cause = f"that would write into {around}, which is being read"
    elif within := next((each for each in given if each.is_relative_to(folder)), None):
        cause = f"it holds {within}, which is being read"
    elif Path.cwd().is_relative_to(folder) or os.path.ismount(folder):
        cause = "the working folder or a drive cannot be replaced, so name a new folder inside it"
    elif not os.access(folder.parent, os.W_OK) or (folder.exists() and not os.access(folder, os.R_OK | os.W_OK)):
        cause = "permission denied"
    elif mark.get("kind") != kind and folder.exists() and any(not _is_cache(each, {}) for each in folder.iterdir()):
        cause = f"that folder is neither empty nor an earlier {kind}"
    elif work := _foreign_file(folder, mark.get("files", {})):
        cause = f"{work} was added or edited since the last export, and would be lost"
    else:
        return dict(mark.get("notes", {}))
    raise InputError(f"Cannot write the {kind} to {path}: {cause}.")


@contextmanager
def replacing(path: Path, kind: str, notes: Mapping[str, Any] | None = None) -> Iterator[Path]:
    """Yields an empty folder, which takes the place of `path` if the block ends well. A link stays."""
    folder = Path(os.path.realpath(path))
    draft, old = (folder.with_name(f".gridsearch-{os.urandom(8).hex()}.{role}") for role in ("part", "old"))
    try:
        draft.mkdir()
        if folder.exists():
            shutil.copymode(folder, draft)
        yield draft
        files = {name: _fingerprint(draft / name) for name in _files_in(draft)}
        (draft / EXPORT_MARK).write_text(json.dumps({"kind": kind, "notes": notes or {}, "files": files}), "ascii")
        # Writing may have taken long, and someone may have worked in the folder meanwhile.
        check_export_folder(path, kind)
        try:
            if folder.exists():
                patiently(partial(folder.rename, old))
            patiently(partial(draft.rename, folder))
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _mark_of(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(mark := json.loads((folder / EXPORT_MARK).read_bytes()), dict):
            return mark
    return {}


def _files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _fingerprint(file: Path) -> str | int:
    """Labels are corrected digit by digit, whereas an edited picture has another size."""
    return file.stat().st_size if file.suffix in (".jpg", ".png") else digest_of(file)


def _is_cache(file: Path, own: Mapping[str, object]) -> bool:
    decoded = file.suffix == ".npy" and any(file.with_suffix(each).as_posix() in own for each in (".jpg", ".png"))
    return decoded or file.name in _CACHE_NAMES or (bool(own) and file.suffix in _CACHE_SUFFIXES)


def _foreign_file(folder: Path, own: Mapping[str, object]) -> str | None:
    for name in _files_in(folder):
        if name != EXPORT_MARK and not _is_cache(Path(name), own):
            with suppress(OSError):
                if name in own and own[name] == _fingerprint(folder / name):
                    continue
            return name
    return None
