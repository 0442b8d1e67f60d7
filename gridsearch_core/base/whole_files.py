"""Writing an output so that it is either the old file or the whole of the new one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from .errors import InputError
from .system import flush, give_access, patiently


def write_whole(outputs: Mapping[Path, str | bytes]) -> None:
    """Text is written as UTF-8. No file is replaced until all are on the disk. Raises InputError with the file's name.

    A link stays, and the file that it leads to is replaced. That file keeps its permissions.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, text in outputs.items():
            content = text.encode() if isinstance(text, str) else text
            with _naming(path):
                if path.exists() and not path.is_file():  # a pipe or a device, which has nothing to lose
                    path.write_bytes(content)
                    continue
                drafts[path] = Path(os.path.realpath(path)).with_name(f".gridsearch-{os.urandom(8).hex()}.part")
                _write_draft(drafts[path], content, path.stat() if path.exists() else None)
        for path, draft in drafts.items():
            with _naming(path):
                patiently(partial(draft.replace, os.path.realpath(path)))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _write_draft(draft: Path, content: bytes, old: os.stat_result | None) -> None:
    # Nobody else may open the draft of a private file before it has that file's permissions.
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)) as file:
        file.write(content)
    flush(draft)
    if old:
        give_access(draft, old)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
