"""Named arrays in one write-once LMDB file, read without a copy."""

import ctypes
import errno
import json
import mmap
import os
import threading
import weakref
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.cache import once
from ..base.errors import StoreError
from ..base.system import at_fork, identity, name_of_held, patiently
from .blocks import PAGE_HEADER, Blocks, block_checksums, bytes_of, found_in
from .files import OpenFile, StoredFile, changed, seal

_LAYOUT, _CHECKSUMS = b"layout", b"checksums"
_ROOM_PER_ARRAY = 1 << 18
_BLOCK_CHECKSUMS = "blocks/"
# From this size on, an array may be checked as it is read, and not when its file is opened.
_LARGE_BYTES = 1 << 18


def _environment(name: str, **options: Any) -> lmdb.Environment:
    return lmdb.open(name, subdir=False, lock=False, lib_version=0, **options)


def _cause(error: lmdb.Error) -> str:
    return str(error).rpartition(": ")[2]


def _extent(env: lmdb.Environment, name: str) -> tuple[str, int, int]:
    """Of a value longer than a page. It has pages of its own, behind a header that starts with the first's number."""
    with env.begin(buffers=True) as transaction:
        get: Any = transaction.get
        value = np.frombuffer(get(f"array/{name}".encode()), np.uint8)
        page = ctypes.c_size_t.from_address(value.ctypes.data - PAGE_HEADER).value
    start = page * env.stat()["psize"] + PAGE_HEADER
    return name, start, start + len(value)


def _large(arrays: Mapping[str, Array], prefixes: tuple[str, ...]) -> list[str]:
    return [name for name, array in arrays.items() if name.startswith(prefixes) and array.nbytes >= _LARGE_BYTES]


def write_arrays(
    path: Path, arrays: Mapping[str, Array], when_used: tuple[str, ...] = (), in_blocks: tuple[str, ...] = ()
) -> StoredFile:
    """A large array is checked `when_used`, or `in_blocks`, if its name starts with one of those."""
    checksums = {name: xxhash.xxh3_64_hexdigest(bytes_of(arrays[name])) for name in _large(arrays, when_used)}
    arrays = {
        **arrays,
        **{_BLOCK_CHECKSUMS + name: block_checksums(arrays[name]) for name in _large(arrays, in_blocks)},
    }
    large = {*checksums, *_large(arrays, (*in_blocks, _BLOCK_CHECKSUMS) if in_blocks else ())}
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    size = sum(array.nbytes + _ROOM_PER_ARRAY for array in arrays.values()) + _ROOM_PER_ARRAY
    try:
        with _writing, path.open("x+b") as file, _environments.create(name_of_held(file.fileno(), path), size) as env:
            # One transaction an array, because LMDB holds a copy of all that a transaction writes.
            for name, array in arrays.items():
                with env.begin(write=True) as transaction:
                    transaction.put(f"array/{name}".encode(), bytes_of(array))
            with env.begin(write=True) as transaction:
                transaction.put(_LAYOUT, json.dumps(layout).encode())
                if checksums:
                    transaction.put(_CHECKSUMS, json.dumps(checksums).encode())
            used = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
            extents = sorted((_extent(env, name) for name in large), key=lambda extent: extent[1])
    except lmdb.Error as error:
        # LMDB reports a write that was cut short as an input/output error.
        raise OSError(_cause(error) + " (is the disk full?)" * (_cause(error) == os.strerror(errno.EIO))) from error
    if path.stat().st_size > used:  # on Windows, LMDB makes the file as large as its map
        patiently(lambda: os.truncate(path, used))
    return seal(path, extents)


class _Environments:
    """LMDB refuses to open a file twice in one process, so every reader of a file shares one environment."""

    def __init__(self) -> None:
        self._open: dict[Hashable, lmdb.Environment] = {}
        self._owners: Counter[Hashable] = Counter()
        self._released: deque[Hashable] = deque()
        self._lock = threading.Lock()
        # A child must not inherit a file that LMDB knows as open and this table does not.
        at_fork(before=self._lock.acquire, in_parent=self._unlock, in_child=self._unlock)

    def create(self, name: str, size: int) -> lmdb.Environment:
        """Never while another closes. LMDB forgets a file's inode only after it has let go of the file, and a new file
        can be given that inode in between."""
        self._lock.acquire()
        try:
            return _environment(name, map_size=size, sync=False)
        finally:
            self._unlock()

    def acquire(self, file: OpenFile, owner: object) -> lmdb.Environment:
        key = identity(file.status, file.path)
        self._lock.acquire()
        try:
            if key not in self._open:
                self._open[key] = _environment(name_of_held(file.descriptor, file.path), readonly=True)
            self._owners[key] += 1
            weakref.finalize(owner, self._release, key).atexit = False
            return self._open[key]
        except lmdb.Error as error:
            raise StoreError(f"Cannot read the index file {file.path}: {_cause(error)}.") from error
        finally:
            self._unlock()

    def _release(self, key: Hashable) -> None:
        # It never waits, because the garbage collector calls it at any point, under any other lock.
        self._released.append(key)
        if self._lock.acquire(blocking=False):
            self._unlock()

    def _unlock(self) -> None:
        """Close the files that lost their last owner, then release the lock."""
        while True:
            try:
                while self._released:
                    key = self._released.popleft()
                    self._owners[key] -= 1
                    if not self._owners[key]:
                        del self._owners[key]
                        self._open.pop(key).close()
            finally:
                self._lock.release()
            if not (self._released and self._lock.acquire(blocking=False)):
                return


_environments = _Environments()

# A fork waits for a file that is being written: in the child LMDB would count it as open for ever, and refuse to read
# it. Registered last, so taken first, and searches can open files while the fork waits.
_writing = threading.RLock()
at_fork(before=_writing.acquire, in_parent=_writing.release, in_child=_writing.release)


class _Mapping:
    """Keeps a file mapped for as long as any array looks into it."""

    def __init__(self, file: OpenFile) -> None:
        self.transaction = _environments.acquire(file, self).begin(buffers=True)


class _Value:
    """The base of an array, through which it owns its mapping."""

    def __init__(self, mapping: _Mapping, view: Array) -> None:
        self.mapping = mapping
        self.__array_interface__ = view.__array_interface__


class _Contents:
    """All but the large arrays are verified first, because neither LMDB nor the kernels check what they read."""

    def __init__(self, file: OpenFile) -> None:
        file.verify(but=file.stored.extents)
        mapping = _Mapping(file)
        get: Any = mapping.transaction.get
        layout: dict[str, tuple[str, list[int]]] = json.loads(bytes(get(_LAYOUT)))
        self.unchecked: dict[str, str] = json.loads(bytes(get(_CHECKSUMS, b"{}")))
        self.arrays: dict[str, Array] = {}
        self.blocks: dict[str, Blocks] = {}
        extents = {name: slice(*run) for name, *run in file.stored.extents.arrays} if file.stored.extents else {}
        if extents:
            # Mapped without LMDB, whose `get` touches every page of a value.
            with file.reading():
                whole = mmap.mmap(file.descriptor, 0, access=mmap.ACCESS_READ)
        for name, (dtype, shape) in layout.items():
            if name in extents:
                self.arrays[name] = np.frombuffer(whole, np.uint8)[extents[name]].view(dtype).reshape(shape)
                continue
            view = np.frombuffer(get(f"array/{name}".encode()), dtype).reshape(shape)
            # LMDB aligns only values that fill a page or more.
            is_aligned = view.size and view.ctypes.data % 16 == 0
            self.arrays[name] = np.asarray(_Value(mapping, view)) if is_aligned else view.copy()
            self.arrays[name].flags.writeable = False
        for name, extent in extents.items():
            if (checksums := self.arrays.get(_BLOCK_CHECKSUMS + name)) is not None:
                self.blocks[name] = Blocks(file.path, whole, extent.start, self.arrays[name], checksums)


class Arrays(Mapping[str, Array]):
    """Read-only views of a file's arrays. A file that has large ones is not read until it is first used.

    What it hands out is checked, except for the arrays that have `blocks`: check their rows with those.
    """

    def __init__(self, file: OpenFile) -> None:
        self._file, self._is_all_checked = file, False
        if not file.stored.extents:
            self._contents, self._is_all_checked = _Contents(file), True

    @once
    def _contents(self) -> _Contents:
        with found_in(self._file.path.parent):
            return _Contents(self._file)

    @property
    def blocks(self) -> Mapping[str, Blocks]:
        return self._contents.blocks

    def __getitem__(self, name: str) -> Array:
        contents = self._contents
        if expected := contents.unchecked.get(name):
            if xxhash.xxh3_64_hexdigest(bytes_of(contents.arrays[name])) != expected:
                with found_in(self._file.path.parent):
                    raise changed(self._file.path)
            contents.unchecked.pop(name, None)
        return contents.arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._contents.arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents.arrays)

    def __len__(self) -> int:
        return len(self._contents.arrays)

    def check_all(self) -> None:
        """Every byte of the file, unless that has been done."""
        if not self._is_all_checked:
            self._file.verify()
            self._contents.unchecked.clear()
            for blocks in self.blocks.values():
                blocks.trust()
            self._is_all_checked = True
