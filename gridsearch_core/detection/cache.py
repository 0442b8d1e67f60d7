"""Arrays that are slow to make, kept on disk under a digest of all that they were made from."""

import io
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.whole_files import write_whole

Arrays = Mapping[str, Array]

_SUFFIX = ".gridsearch.npz"
_SECONDS_KEPT = 90 * 86_400


def key_of(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


class Cache:
    """Whatever is wrong with the folder or a file costs only the time to make the arrays again."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        if folder:
            with suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                for path in folder.glob(f"*{_SUFFIX}"):
                    if path.stat().st_mtime < time.time() - _SECONDS_KEPT:
                        path.unlink()

    def fetch(self, key: str, make: Callable[[], Arrays], prefix: str = "") -> tuple[Arrays, bool]:
        """At least the arrays whose names start with `prefix`, and whether all are on disk now."""
        if self._folder is None:
            return make(), False
        path = self._folder / (key + _SUFFIX)
        # A damaged archive raises all sorts of things. Each member has a checksum.
        with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = {name: stored[name] for name in stored.files if name.startswith(prefix)}
            with suppress(OSError):
                os.utime(path)
            return arrays, True
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **(made := make()))
        try:
            write_whole({path: buffer.getvalue()})
        except InputError:
            return made, False
        return made, True
