"""Errors that a user can cause. Each message is one sentence that names the cause."""

from collections.abc import Sequence


class GridSearchError(Exception):
    """Base of every error that gridsearch raises on purpose."""


class InputError(GridSearchError):
    """An argument, table or folder cannot be used."""


class PictureError(InputError):
    """A picture cannot be read. `reason` is the cause without the picture's name."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.name}: {self.reason}."


class UnknownFormatError(PictureError):
    """A file is in none of the formats of single pictures. A source may know it."""


class QueryError(InputError):
    """A query cannot be searched for: its box is outside the picture, or it has no features."""


class ConfigError(GridSearchError):
    """A pipeline is not valid."""


class PluginError(GridSearchError):
    """A plugin cannot be loaded, or one of its components broke its contract."""


class StoreError(GridSearchError):
    """An index is missing, in the way, closed or cannot be written."""


class DamagedIndexError(StoreError):
    """A file of an index is missing, cut off or changed."""


class IndexLockedError(StoreError):
    """Another writer holds the index."""


class ShardError(StoreError):
    """A shard is down or late, or does not fit the others. `shard` is its folder or URL."""

    def __init__(self, shard: str, problem: str) -> None:
        super().__init__(shard, problem)
        self.shard = shard
        self.problem = problem

    def __str__(self) -> str:
        return f"The shard {self.shard} {self.problem}."


def some_of(names: Sequence[str], most: int = 5) -> str:
    """For a message, which must stay short."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def unavailable_text(names: Sequence[str]) -> str:
    quoted = some_of([f"'{name}'" for name in names])
    return f"the picture {quoted} is unavailable" if len(names) == 1 else f"the pictures {quoted} are unavailable"
