"""Asking all shards at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

_MOST_THREADS = 512


def at_once(function: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
    if len(items := list(items)) < 2:
        return list(map(function, items))
    pool = ThreadPoolExecutor(min(len(items), _MOST_THREADS), "gridsearch-searcher")
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
