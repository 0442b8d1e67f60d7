"""The files in the folders and files that a user names."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from pathlib import Path

from ..base.arguments import MANIFEST, PathSource, listed
from ..base.errors import InputError
from ..base.results import Skipped
from ..base.spelling import on_disk
from ..base.system import is_link
from .locations import Location, Url, is_url, listing, suffix_of
from .refusals import CAMERA_RAW, RAW_SUFFIXES

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff"}
    | {".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm"}
    # Reading these explains what to install.
    | {".heic", ".heif", ".hif"}
)
_OTHER_SUFFIX = "its suffix is not that of a picture, or of a file that holds pictures"
# Hidden names, and the recycle bins, snapshots and thumbnails whose names do not start with a dot.
_PASSED_OVER = re.compile(
    r"""\.(?!\.?$).*
    | (eh)?thumbs\.db | desktop\.ini | \$recycle\.bin | system\ volume\ information  # Windows
    | (?-i:RECYCLE[RD]) | found\.\d{3} | dfsrprivate
    | __macosx | icon\r | network\ trash\ folder | temporary\ items | backups\.backupdb  # macOS, and its shares
    | thevolumesettingsfolder | thefindbycontentfolder
    | lost\+found | lost\.dir  # Linux and Android
    | [#@~]snapshots? | [#@]recycle(\.bin)?  # Synology, QNAP, Asustor, TerraMaster, NetApp and Btrfs
    | @(eadir | tmp | sharebin | sharesnap | syno(resource|eastream|logydrive\w*))  # Synology
    | @(recently-snapshot | __thumb | __qini | transcode) | network\ recycle\ bin(\ \d+)?  # QNAP
    | @gmt[-+][-\d.]+  # Samba's shadow copies
    | trashbox  # Buffalo
    | files_trashbin | files_versions  # Nextcloud
    | .+\.lrdata  # Lightroom's previews
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
EXPORT_MARK = ".gridsearch-export.json"
"""An export holds copies of pictures, so a folder with this file is read only if it is named itself."""


@dataclass(frozen=True)
class Found:
    files: list[Location]
    """Resolved, sorted and without repeats."""
    folders: list[Path]
    """The folders that were named, resolved."""
    skipped: list[Skipped]
    prefixes: list[str]
    """The URLs that were named, each with a slash at its end."""

    @property
    def names(self) -> list[str]:
        """All that metadata may name, the skipped files included."""
        return [*map(str, self.files), *(skipped.path for skipped in self.skipped)]


def find_files(
    sources: PathSource | Iterable[PathSource], *, exclude: Path | None = None, others: Set[str] = frozenset()
) -> Found:
    """Search folders recursively, leaving out hidden files, `exclude` and other indexes.

    Named files always count, and in folders those that have a picture's suffix or one of `others`.
    """
    sources = listed(sources)
    named = list(dict.fromkeys(_resolved(source) for source in sources if not is_url(source)))
    folders = [path for path in named if path.is_dir()]
    files: set[Location] = {*named}
    files -= {*folders}
    skipped: dict[str, str] = {}
    suffixes = PICTURE_SUFFIXES | others
    for _, entry, path in _walk(folders, skipped, exclude):
        if suffix_of(entry.name) in suffixes:
            files.add(path)
        elif path not in files:
            skipped[entry.path] = _why_not(suffix_of(entry.name))
    prefixes = []
    for prefix, urls in (listing(str(source)) for source in sources if is_url(source)):
        prefixes.append(f"{prefix}/")
        for url in (url for url in urls if not is_hidden(url.text.removeprefix(prefix))):
            if url.text == prefix or suffix_of(url) in suffixes:
                files.add(url)
            else:
                skipped[url.text] = _why_not(suffix_of(url))
    in_order = sorted(files, key=lambda file: (isinstance(file, Url), file))
    return Found(in_order, folders, [Skipped(path, reason) for path, reason in sorted(skipped.items())], prefixes)


def _why_not(suffix: str) -> str:
    return CAMERA_RAW if suffix in RAW_SUFFIXES else _OTHER_SUFFIX


def is_hidden(name: str) -> bool:
    """Whether any part of this path is hidden, or is the system's."""
    return any(map(_PASSED_OVER.fullmatch, name.split("/")))


def files_under(folder: Path) -> list[Path]:
    """The files of any kind that `find_files` looks at, sorted. Links are followed but keep their own names."""
    return sorted(parent / entry.name for parent, entry, _ in _walk([folder], {}))


def _walk(
    folders: list[Path], skipped: dict[str, str], exclude: Path | None = None
) -> Iterator[tuple[Path, os.DirEntry[str], Path]]:
    """Each regular file's folder as it was reached, its entry and its resolved path. The rest goes in `skipped`."""
    seen = {Path(os.path.realpath(exclude))} if exclude else set()
    pending = [(folder, Path(os.path.realpath(folder))) for folder in folders]
    while pending:
        reached, folder = pending.pop()
        if folder in seen:
            continue
        seen.add(folder)
        try:
            entries = _visible_entries(folder)
        except OSError as error:
            skipped[str(folder)] = f"the folder cannot be read ({error.strerror})"
            continue
        # Backwards onto the stack, so that a folder with several names is reached by the first.
        for entry in sorted(entries, key=lambda entry: entry.name, reverse=True):
            try:
                path = Path(os.path.realpath(entry, strict=True) if is_link(entry) else entry)
                if entry.is_file():
                    yield reached, entry, path
                elif not entry.is_dir():
                    skipped[entry.path] = "it is not a regular file"
                # A link to a folder above is a loop, and following it would pull in folders that nobody named.
                elif not (folder.is_relative_to(path) or os.path.lexists(path / EXPORT_MARK)):
                    pending.append((reached / entry.name, path))
            except OSError as error:
                skipped[entry.path] = f"the link is broken ({error.strerror})"


def _resolved(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected the path of a file or a folder, not {type(source).__name__}.")
    path = os.fspath(source)
    # pathlib would take an empty name, such as an unset shell variable, for the current folder.
    if not path or "\0" in path:
        raise InputError(f"{path!r} is not the name of a file or a folder.")
    try:
        return Path(os.path.realpath(on_disk(Path(path)), strict=True))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_hidden(entry.name)]
    return [] if any(entry.name == MANIFEST for entry in entries) else entries
