"""Spares Python's garbage collector the imported libraries, which are most of a process's objects and never garbage."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_is_ours = False


def own_the_collector() -> None:
    """For a process that is all ours. A host program's collector is left alone."""
    global _is_ours
    _is_ours = True
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 10 * old)
    gc.freeze()


@contextmanager
def importing() -> Iterator[None]:
    """Nothing is collected in the block. If it imports a module, no later collection looks at what exists by then."""
    if not (_is_ours and gc.isenabled()):
        yield
        return
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()
