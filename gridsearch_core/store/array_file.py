"""Named arrays in one write-once LMDB file, read without a copy."""

import json
import os
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lmdb
import numpy as np

from ..arrays import Array
from .files import OpenFile, StoredFile, seal

_LAYOUT = b"layout"
_ROOM_PER_ARRAY = 1 << 18


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> StoredFile:
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    size = sum(array.nbytes + _ROOM_PER_ARRAY for array in arrays.values()) + _ROOM_PER_ARRAY
    try:
        with lmdb.open(
            str(path), map_size=size, subdir=False, lock=False, sync=False, mode=0o666, lib_version=0
        ) as env:
            # One transaction an array, because LMDB holds a copy of all that a transaction writes.
            for name, array in arrays.items():
                with env.begin(write=True) as transaction:
                    transaction.put(f"array/{name}".encode(), np.ascontiguousarray(array).reshape(-1).view("u1").data)
            with env.begin(write=True) as transaction:
                transaction.put(_LAYOUT, json.dumps(layout).encode())
    except lmdb.Error as error:
        raise OSError(f"{error} (is the disk full?)") from error
    return seal(path)


class _Environments:
    """LMDB refuses to open a file twice in one process, so every reader of a file shares one environment."""

    def __init__(self) -> None:
        self._open: dict[tuple[int, int], tuple[lmdb.Environment, set[int]]] = {}
        self._new_lock()
        os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.RLock()  # re-entrant, because the garbage collector may release while it is held

    def acquire(self, file: OpenFile, owner: object) -> lmdb.Environment:
        status = os.fstat(file.descriptor)
        key = (status.st_dev, status.st_ino)
        with self._lock:
            if (shared := self._open.get(key)) is not None:
                shared[1].add(id(owner))
            if shared is None or self._open.get(key) is not shared:
                try:
                    env = lmdb.open(str(file.path), subdir=False, readonly=True, lock=False, lib_version=0)
                except lmdb.Error as error:
                    file.path.stat()  # FileNotFoundError, if a writer has just deleted it
                    raise OSError(str(error)) from error
                shared = self._open[key] = (env, {id(owner)})
        weakref.finalize(owner, self._release, key, id(owner)).atexit = False
        return shared[0]

    def _release(self, key: tuple[int, int], owner: int) -> None:
        with self._lock:
            env, owners = self._open[key]
            owners.discard(owner)
            if not owners:
                del self._open[key]
                env.close()


_environments = _Environments()


class _Mapping:
    """Keeps a file mapped for as long as any array looks into it."""

    def __init__(self, file: OpenFile) -> None:
        self.transaction = _environments.acquire(file, self).begin(buffers=True)


class _Value:
    """The base of an array, through which it owns its mapping."""

    def __init__(self, mapping: _Mapping, view: Array) -> None:
        self.mapping = mapping
        self.__array_interface__ = view.__array_interface__


def read_arrays(file: OpenFile) -> dict[str, Array]:
    """Read-only views. The file is verified first, because neither LMDB nor the kernels check what they read."""
    file.verify()
    mapping = _Mapping(file)
    get: Any = mapping.transaction.get
    arrays = {}
    for name, (dtype, shape) in json.loads(bytes(get(_LAYOUT))).items():
        view = np.frombuffer(get(f"array/{name}".encode()), dtype).reshape(shape)
        # LMDB aligns only values that fill a page or more.
        array = np.asarray(_Value(mapping, view)) if view.size and view.ctypes.data % 16 == 0 else view.copy()
        array.flags.writeable = False
        arrays[name] = array
    return arrays
