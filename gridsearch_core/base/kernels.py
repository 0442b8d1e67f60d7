"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

from .kernel_cache import KernelCache
from .system import at_fork

Function = TypeVar("Function", bound=Callable[..., Any])

# A child that is forked while another thread loads a kernel would wait for that thread for ever.
at_fork(
    before=global_compiler_lock.acquire,
    in_parent=global_compiler_lock.release,
    in_child=global_compiler_lock.release,
)


def kernel(function: Function) -> Function:
    """Compile with numba: serial and without the GIL, which is safe in threads and in forked children.

    There are no bounds checks, and a division by zero gives infinity as in NumPy.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
    # A kernel that another calls is optimized once by itself and once in its caller, and the two round differently.
    # Unless it is inlined, which of them runs depends on whether the caller was compiled or read from the cache.
    compiled = numba.njit(forceinline=True, **options)(function)
    with suppress(RuntimeError, OSError):  # no cache folder is writable
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)
