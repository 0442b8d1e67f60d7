"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from .compiling import COMPILING
from .kernel_cache import KernelCache
from .system import at_fork

Function = TypeVar("Function", bound=Callable[..., Any])

# A child that is forked while another thread loads a kernel would wait for that thread for ever.
at_fork(
    before=global_compiler_lock.acquire,
    in_parent=global_compiler_lock.release,
    in_child=global_compiler_lock.release,
)


class _Counter(event.Listener):  # type: ignore[misc]
    """numba also reports the parts of NumPy that it compiles for a kernel, and the host program's own functions."""

    def on_start(self, compilation: Any) -> None:
        COMPILING.begun += hasattr(compilation.data["dispatcher"], "is_gridsearch_kernel")

    def on_end(self, compilation: Any) -> None:
        COMPILING.ended += hasattr(compilation.data["dispatcher"], "is_gridsearch_kernel")


event.register("numba:compile", _Counter())


class _Compiler(Compiler):  # type: ignore[misc]
    """Takes the short cuts if it can, and numba's ordinary way if not."""

    def compile_extra(self, function: Any) -> Any:
        with suppress(Exception):  # a fault in the kernel is met again below, and numba explains it
            from .kernel_compiler import compiled_quickly

            return compiled_quickly(self.state, function)
        return super().compile_extra(function)


def kernel(function: Function) -> Function:
    """Compile with numba: serial and without the GIL, which is safe in threads and in forked children.

    There are no bounds checks, and a division by zero gives infinity as in NumPy.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
    # A kernel that another calls is optimized once by itself and once in its caller, and the two round differently.
    # Unless it is inlined, which of them runs depends on whether the caller was compiled or read from the cache.
    compiled = numba.njit(forceinline=True, pipeline_class=_Compiler, **options)(function)
    compiled.is_gridsearch_kernel = True
    with suppress(RuntimeError, OSError):  # no cache folder is writable
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)
