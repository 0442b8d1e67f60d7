"""Arrays that are slow to make, kept on disk under a digest of all that they were made from."""

import io
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.installation import DISTRIBUTION
from ..base.parsing import saved_array
from ..base.whole_files import write_whole

Arrays = Mapping[str, Array]

_SUFFIX = ".gridsearch.npz"
_NAMES = "#names"
_SECONDS_KEPT = 90 * 86_400


@cache
def _maker() -> tuple[str, int]:
    """The code that lays the arrays out counts too, since a clone changes without a new version."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return version(DISTRIBUTION), xxhash.xxh3_64_intdigest(code)


def key_of(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii((_maker(), parts)).encode())


class Cache:
    """Whatever is wrong with the folder or a file costs only the time to make the arrays again."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        if folder:
            with suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                for path in folder.glob(f"*{_SUFFIX}"):
                    with suppress(OSError):
                        if path.stat().st_mtime < time.time() - _SECONDS_KEPT:
                            path.unlink()

    def fetch(self, key: str, make: Callable[[], Arrays], prefix: str = "") -> tuple[Arrays, bool]:
        """At least the arrays whose names start with `prefix`, and whether all are on disk now."""
        if self._folder is None:
            return make(), False
        path = self._folder / (key + _SUFFIX)
        if (arrays := _read(path, prefix)) is not None:
            with suppress(OSError):
                os.utime(path)
            return arrays, True
        made = make()
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **made, **{_NAMES: np.array([*made])})
        try:
            write_whole({path: buffer.getvalue()})
        except InputError:
            return made, False
        return made, True


def _read(path: Path, prefix: str) -> Arrays | None:
    """A damaged archive raises all sorts of things. Each member has a checksum, but the list of them has none."""
    with suppress(Exception), ZipFile(path) as archive:
        # Read whole, since only then is a member's checksum compared.
        def member(name: str) -> Array:
            return saved_array(archive.read(f"{name}.npy"))

        return {name: member(name) for name in member(_NAMES).tolist() if name.startswith(prefix)}
    return None
