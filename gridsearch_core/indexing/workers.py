"""The threads that indexing runs on. Decoding, OpenCV and the kernels all release the GIL."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Semaphore
from typing import Self, TypeVar

from ..base.cores import usable_cores

In = TypeVar("In")
Out = TypeVar("Out")

# Far enough ahead to keep the threads busy while a commit is written, and near enough to bound memory.
_AHEAD_PER_THREAD, _BULKY_AHEAD = 24, 3
_BYTES_AHEAD_PER_THREAD = 32 << 20
# Each takes up to about a gigabyte.
_HEAVY_AT_ONCE = 2


class Workers:
    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads or usable_cores()
        self._pool = ThreadPoolExecutor(self._threads, "gridsearch")
        self.heavy_decoding = Semaphore(_HEAVY_AT_ONCE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(
        self,
        function: Callable[[In], Out],
        items: Iterable[In],
        *,
        bulky: bool = False,
        weight: Callable[[In], int] = lambda _: 0,
    ) -> Iterator[Out]:
        """In order, and lazily. Few `bulky` items wait at a time, and few with a large `weight` in bytes."""
        running: deque[Future[Out]] = deque()
        weights: deque[int] = deque()
        most = min(_AHEAD_PER_THREAD, _BULKY_AHEAD if bulky else math.inf) * self._threads
        for item in items:
            running.append(self._pool.submit(function, item))
            weights.append(weight(item))
            while len(running) >= most or (
                len(running) > self._threads and sum(weights) > _BYTES_AHEAD_PER_THREAD * self._threads
            ):
                weights.popleft()
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
