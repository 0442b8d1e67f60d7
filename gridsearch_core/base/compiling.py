"""How far this process is with compiling kernels. A front end can read it without importing numba."""

from dataclasses import dataclass


@dataclass
class Compiling:
    begun: int = 0
    ended: int = 0


COMPILING = Compiling()
"""Written under numba's compiler lock. A kernel that is read from the cache does not count."""
