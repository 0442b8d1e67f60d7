"""What the shards of one search tell one another, since each sees only its own pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..base.arrays import Array


@dataclass(frozen=True)
class Shared:
    """Some items, such as hits. Those that are among the `most` best of all shards reach the other shards."""

    merit: Array
    """(items,): higher is better. It must mean the same in every shard."""
    most: int
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Finite numbers, with a row for each item. A column has the same type and width in every shard."""
    lengths: Array | None = None
    """(items,): how many rows each item has, if not one."""


@dataclass(frozen=True)
class Pooled:
    """The best items of all shards: first this shard's, in the order in which it gave them, and then the others'."""

    own: Array
    """The numbers of those of this shard's items that are here."""
    merit: Array
    columns: Mapping[str, Array]
    lengths: Array
