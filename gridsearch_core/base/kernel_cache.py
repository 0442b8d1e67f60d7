"""Compiled kernels on disk. Whatever is wrong with the cache costs a compilation, and nothing more."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
import xxhash
from llvmlite import binding as llvm
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 8
_NO_BITCODE = llvm.parse_assembly("").as_bitcode()


def _without_idle_environments(compiled: tuple[Any, ...]) -> tuple[Any, ...]:
    """Each function that went into a kernel has an environment of Python objects, and loading it imports its module.

    Machine code that uses one first checks that it is there, and so holds a message with its name.
    """
    (_, _, (machine_code, _)), about, *_, environments = compiled

    def is_used(environment: Any) -> bool:
        return f"missing Environment: {environment.env_name}".encode() in machine_code

    # The kernel's own is always used, which proves that numba still words it so.
    return (*compiled[:-1], tuple(filter(is_used, environments))) if is_used(about) else compiled


class _CheckedFiles:
    """One file for each signature, which proves that it is whole and up to date.

    numba's own files have no checksum, so it would run damaged machine code. It also lists a file before it writes
    it, so after a full disk it would run the code of an earlier source.
    """

    def __init__(self, stem: Path, module: str, source_stamp: object) -> None:
        self._stem, self._module = stem, module
        self._origin = repr((numba.__version__, source_stamp)).encode()

    def load(self, key: object) -> Any:
        content = self._path(key).read_bytes()
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(pickled):
            return None
        import_module("numba.cpython.hashing")  # gives LLVM the secrets by which compiled code hashes text
        its_key, compiled = pickle.loads(pickled)
        return compiled if its_key == key else None

    def save(self, key: object, compiled: Any) -> None:
        path, pickled = self._path(key), dumps((key, _without_idle_environments(compiled)))
        path.unlink(missing_ok=True)  # it may be another user's
        path.write_bytes(self._checksum(pickled) + pickled)

    def flush(self) -> None:
        for path in list(self._stem.parent.iterdir()):
            if path.name.startswith(f"{self._stem.name}."):
                path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        # Compiled code imports its module by name, and a plugin's file has one name imported and another as a file.
        return Path(f"{self._stem}.{xxhash.xxh3_64_hexdigest(repr((self._module, key)).encode())}.nbc")

    def _checksum(self, pickled: bytes) -> bytes:
        return xxhash.xxh3_64_digest(self._origin + pickled)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """numba chooses the folder, and raises RuntimeError if none is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _CheckedFiles(stem, function.__module__, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: object, context: object) -> Any:
        # numba's own method first loads all that its compiler knows, though machine code needs only the runtime.
        with suppress(Exception):
            rtsys.initialize(context)
            return self._loaded(signature, context)
        return None

    def _loaded(self, signature: object, context: Any) -> Any:
        """A file also has the kernel's LLVM code, for callers to inline. numba would parse it just for its names."""
        codegen = context.codegen()
        (name, kind, (machine_code, bitcode)), about, *rest = self._cache_file.load(self._index_key(signature, codegen))
        names = about.llvm_func_name, about.llvm_cpython_wrapper_name, about.llvm_cfunc_wrapper_name
        codegen._engine._defined_symbols.update(names)
        compiled = self._impl.rebuild(context, ((name, kind, (machine_code, _NO_BITCODE)), about, *rest))
        library, linkable = compiled.library, compiled.library._get_module_for_linking

        def parsed() -> Any:
            del library._get_module_for_linking
            library._shared_module = llvm.parse_bitcode(bitcode)
            return linkable()

        library._get_module_for_linking = parsed
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
